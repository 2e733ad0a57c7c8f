import pytest
from django.test import Client

from chat.actions import handoffs
from tests.support.forms import words
from tools_admin.access import roles


class Staff:
    """A signed-in member of staff, at the world's present conversation."""

    def __init__(self, world, user):
        self.world, self.user, self.client = world, user, Client()
        self.client.force_login(user)

    @property
    def address(self):
        return f"/admin/inbox/{self.world.conversation.pk}/"

    def html(self):
        return self.client.get(self.address).text

    def reads(self, address=""):
        return words(self.client.get(address or self.address))

    def press(self, name, **form):
        """Return why not, or nothing."""
        response = self.client.post(f"{self.address}{name}/", form)
        assert response.status_code == 200
        assert ("HX-Trigger" in response) != bool(response.text)
        return words(response)


@pytest.fixture
def ann(world):
    """She takes conversations over, and approves too."""
    user = world.add_user("ann@shop.example", "support", roles.APPROVERS, staff=True)
    world.set_agent(handoff=["group:support"])
    return Staff(world, user)


@pytest.fixture
def bob(world, ann):
    return Staff(world, world.add_user("bob", "support", staff=True))


@pytest.fixture
def taken(world, ann):
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    assert ann.press("take") == ""
