import pytest
from django.core.exceptions import ImproperlyConfigured

from agentsite import keys
from agentsite.accounts import first_admin, links
from audit import log
from audit.models import Event
from tools_admin import roles
from tools_admin.models import User

pytestmark = pytest.mark.django_db
PASSWORD = "a long enough phrase"


@pytest.fixture(autouse=True)
def with_roles():
    roles.ensure_roles()


def test_the_first_admin_sets_a_password_once(client):
    admin = first_admin.admin_without_password()
    assert first_admin.admin_without_password() == admin
    link = links.password_link(admin)
    form = client.get(link).url
    response = client.post(
        form, {"new_password1": PASSWORD, "new_password2": PASSWORD}, follow=True
    )
    assert response.resolver_match.view_name == "admin:index"
    assert first_admin.admin_without_password() is None
    assert "no longer works" in client.get(link, follow=True).text


def test_someone_already_called_admin_is_not_promoted():
    User.objects.create_user("admin")
    assert first_admin.admin_without_password().username == "admin2"
    assert not User.objects.get(username="admin").is_staff


def test_guessing_is_recorded_and_throttled(client):
    User.objects.create_user("customer", password=PASSWORD)
    client.post("/accounts/login/", {"username": PASSWORD, "password": "typed in the wrong box"})
    for _ in range(10):
        client.post("/accounts/login/", {"username": "customer", "password": "guess"})
    response = client.post("/accounts/login/", {"username": "customer", "password": PASSWORD})
    assert "Too many wrong passwords" in response.text
    assert Event.objects.filter(kind="sign_in.failed").count() == 11
    assert PASSWORD not in str(list(Event.objects.values()))


def test_changing_ones_own_password_is_recorded(client):
    client.force_login(User.objects.create_user("staff", password="old", is_staff=True))
    form = {"old_password": "old", "new_password1": PASSWORD, "new_password2": PASSWORD}
    client.post("/admin/password_change/", form)
    assert Event.objects.get(kind="user.password_set").actor == "staff"


def test_a_process_with_other_keys_is_refused_until_they_are_accepted(settings):
    keys.check()
    settings.AGENTSITE_AUDIT_KEY = "another"
    with pytest.raises(ImproperlyConfigured, match=r"another audit\.key"):
        keys.check()
    assert keys.accept(log.COMMAND_LINE) == ["audit.key"]
    keys.check()
