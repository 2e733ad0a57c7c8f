import pytest
from django.contrib.auth.models import Group
from django.test import Client

from agentsite.demo import loading
from audit.models import Event
from tests.support import catalogs
from tests.support.scripted import calls, say
from tools_admin import roles
from tools_admin.models import Agent, Source, Tool, User

PARAMETERS = {
    "type": "object",
    "properties": {
        "kind": {"type": "string", "enum": ["gift", "late"]},
        "sizes": {"type": "array", "items": {"type": "integer", "enum": [1]}, "maxItems": 3},
        "box": {"type": "object", "properties": {"width": {"type": "number"}}},
    },
}


def signed_in(world, role):
    client = Client()
    client.force_login(world.add_user(role.replace(" ", "-"), role, staff=True))
    return client


class Page:
    """A change form, submitted as a browser would."""

    def __init__(self, client, thing):
        self.client = client
        self.url = f"/admin/{thing._meta.app_label}/{thing._meta.model_name}/{thing.pk}/change/"
        self.values = {}
        for field in client.get(self.url).context["adminform"].form:
            value = field.value()
            if value is not False and value is not None:
                self.values[field.name] = (
                    value.replace("\n", "\r\n") if type(value) is str else value
                )

    def save(self, **changes):
        """Return the errors."""
        response = self.client.post(self.url, self.values | changes)
        return "" if response.status_code == 302 else str(response.context["adminform"].form.errors)


def tool(name):
    return Tool.objects.get(name=name)


def test_the_next_turn_uses_an_edit(world):
    world.set_catalog(add_note={"parameters": PARAMETERS, "rules": [{"then": "run"}]})
    page = Page(signed_in(world, roles.CATALOG_EDITORS), tool("add_note"))
    errors = page.save(
        name="leave_note",
        description="Leaves a note.\r\nBriefly.",
        about_0="What sort.",
        values_0="gift\r\n\r\n urgent \r\n",
        values_1="1\r\n2",
    )
    assert errors == ""

    world.turn(calls(("leave_note", {"kind": "late"})), calls(("leave_note", {"kind": "urgent"})))
    assert world.statuses == ["invalid", "done"]
    offered = world.offered["leave_note"]
    assert offered["description"] == "Leaves a note.\nBriefly."
    assert offered["parameters"]["properties"] == {
        "kind": {"type": "string", "enum": ["gift", "urgent"], "description": "What sort."},
        "sizes": {"type": "array", "items": {"type": "integer", "enum": [1, 2]}, "maxItems": 3},
        "box": PARAMETERS["properties"]["box"],
    }
    event = world.events("tool.changed")[-1]
    assert event.actor == "Catalog-editors"
    assert event.details["name"] == {"from": "add_note", "to": "leave_note"}


def test_saving_without_a_change_records_nothing(world):
    client = signed_in(world, roles.ADMINISTRATORS)
    before = Event.objects.count()
    for thing in [tool("refund"), Agent.objects.get(), world.customer]:
        assert Page(client, thing).save() == ""
    assert Event.objects.count() == before


def test_an_edit_that_cannot_work_is_refused_with_the_reason(world):
    Tool.objects.filter(name="get_order").update(name="old_get_order")
    loading.load()
    client = signed_in(world, roles.CATALOG_EDITORS)
    page = Page(client, tool("get_shop_policy"))
    assert "function would refuse" in page.save(values_0="returns\nweather")
    assert "already exists" in page.save(name="refund")
    assert "Latin letters" in page.save(name="get policy")
    assert "default" in Page(client, tool("refund_order")).save(values_1="damaged")


def test_two_editors_do_not_overwrite_each_other(world):
    client = signed_in(world, roles.ADMINISTRATORS)
    for change in [{"description": "First."}, {"groups": []}]:
        first, second = Page(client, tool("refund")), Page(client, tool("refund"))
        assert first.save(**change) == ""
        assert "Someone else changed this" in second.save(description="Second.")
    assert tool("refund").live.definition.description == "First."


def test_administrators_grant_and_editors_cannot(world):
    grant = {"users": [world.customer.pk]}
    Page(signed_in(world, roles.CATALOG_EDITORS), tool("wipe_accounts")).save(**grant)
    world.turn(say("Hi"))
    assert "wipe_accounts" not in world.offered

    Page(signed_in(world, roles.ADMINISTRATORS), tool("wipe_accounts")).save(**grant)
    world.turn(say("Hi"))
    assert "wipe_accounts" in world.offered
    event = world.events("tool.grants_changed")[-1]
    assert (event.actor, event.details["added"]) == ("Administrators", ["user:customer"])


def test_administrators_mark_a_tool_and_editors_cannot(world):
    marks = {"untrusted": "on", "sensitive": ["amount"], "preview": tool("get_order").pk}
    Page(signed_in(world, roles.CATALOG_EDITORS), tool("refund")).save(**marks)
    assert (tool("refund").versions.count(), tool("refund").preview) == (1, None)

    page = Page(signed_in(world, roles.ADMINISTRATORS), tool("refund"))
    assert "must be a read" in page.save(preview=tool("add_note").pk)
    assert page.save(**marks) == ""
    assert Page(signed_in(world, roles.CATALOG_EDITORS), tool("refund")).save(examples="Hm") == ""
    refund = tool("refund")
    assert (refund.live.definition.untrusted, refund.live.definition.sensitive) == (
        True,
        ["amount"],
    )
    assert refund.preview.name == "get_order"


def test_an_agent_is_edited_and_added(world):
    client = signed_in(world, roles.ADMINISTRATORS)
    page = Page(client, Agent.objects.get())
    assert page.save(instructions="Be brief.", tools=[tool("refund").pk]) == ""
    world.turn(say("Hi"))
    assert list(world.offered) == ["refund"]
    assert world.model.requests[0]["messages"][0]["content"].startswith("Be brief.")

    client.post("/admin/tools_admin/agent/add/", {"name": "new", "max_steps": 5, "max_tries": 2})
    assert Agent.objects.get(name="new").live.max_steps == 5


def test_a_change_to_a_users_rights_is_recorded(world):
    page = Page(signed_in(world, roles.ADMINISTRATORS), world.customer)
    assert "KEY=VALUE" in page.save(attributes="nonsense")
    assert page.save(attributes="", groups=[Group.objects.get(name=roles.AUDITORS).pk]) == ""
    assert world.events("user.changed")[-1].details == {
        "attributes": {"from": {"customer_id": "C-1"}, "to": {}},
        "groups": {"from": ["customers"], "to": ["Auditors"]},
    }


@pytest.mark.parametrize(
    ("role", "opens", "changes_tools"),
    [
        (roles.CATALOG_EDITORS, {"tool", "agent"}, True),
        (roles.APPROVERS, {"approvals"}, False),
        (roles.AUDITORS, {"tool", "agent", "event"}, False),
        (roles.ADMINISTRATORS, {"tool", "agent", "event", "approvals", "user", "source"}, True),
        ("other staff", set(), False),
    ],
)
def test_roles_decide_what_staff_may_open(world, role, opens, changes_tools):
    client = signed_in(world, role)
    pages = {
        "approvals": ["/admin/approvals/"],
        "event": ["/admin/audit/", "/admin/audit/event/1/", "/admin/audit/event/1/request/"],
    }
    for model in [Tool, Agent, User, Source]:
        listing = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        pages[model._meta.model_name] = [listing, f"{listing}{model.objects.first().pk}/change/"]
    menu = client.get("/admin/").text
    for name, urls in pages.items():
        assert (f'href="{urls[0]}"' in menu) == (name in opens)
        for response in map(client.get, urls):
            assert response.status_code == (200 if name in opens else 403)
            assert catalogs.TOKEN not in response.text
    assert (client.post(pages["tool"][1]).status_code != 403) == changes_tools
    assert client.post(pages["event"][1]).status_code in {403, 405}
    rules = client.get(f"/admin/tools_admin/tool/{tool('refund').pk}/rules/")
    assert (rules.status_code == 200) == (role == roles.ADMINISTRATORS)


def test_the_last_administrator_stays_one(world):
    client = signed_in(world, roles.ADMINISTRATORS)
    page = Page(client, User.objects.get(username="Administrators"))
    assert "last administrator" in page.save(groups=[])
    assert (
        "get_order"
        in client.get(f"/admin/auth/group/{world.customer.groups.get().pk}/change/").text
    )
    assert client.post("/admin/auth/group/add/", {"name": "new"}).status_code == 302
    assert world.events("group.created")[-1].subject == "new"


def test_the_console_is_closed_to_other_users(world, client):
    assert client.get("/admin/", follow=True).resolver_match.url_name == "sign_in"
    client.force_login(world.add_user("not-staff", roles.ADMINISTRATORS))
    assert client.get("/admin/audit/", follow=True).status_code == 403
