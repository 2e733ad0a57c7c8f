"""An administrator invites someone in the console."""

import pytest
from django.contrib.auth.models import Group
from django.test import Client

from tests.support.accounts import actors_of, is_signed_in, link_in, use_link
from tools_admin.models import User

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("with_roles")]
# Before mailing an invitation, which cannot be done inside the transaction of a test.
gives_connection_back = pytest.mark.django_db(transaction=True)


@gives_connection_back
def test_an_invitation_carries_groups_and_attributes(client, boss, outbox):
    group = Group.objects.create(name="clients")
    form = {"username": "new", "email": "new@example.com", "groups": group.pk, "attributes": "a=1"}
    link = link_in(boss.post("/admin/people/invite/", form).text)
    assert (outbox[0].to, link_in(outbox[0].body)) == (["new@example.com"], link)
    use_link(client, link)
    user = User.objects.get(username="new")
    assert (user.attributes, list(user.groups.all()), user.is_staff) == ({"a": "1"}, [group], False)
    assert is_signed_in(client)
    assert actors_of("user.invited") == ["admin"]
    assert "no longer works" in Client().get(link, follow=True).text
    assert "already a user" in boss.post("/admin/people/invite/", form | {"username": "NEW"}).text


def test_an_invitation_warns_of_an_attribute_that_their_tools_need(world, boss):
    form = {"username": "anna", "groups": Group.objects.get(name="customers").pk}
    shown = boss.post("/admin/people/invite/", form).text
    assert "anna has no customer_id" in shown
    assert 'target="_blank">Add it' in shown  # The password link is shown only on this page.
    form |= {"username": "ben", "attributes": "customer_id=C-2"}
    assert "ben has no" not in boss.post("/admin/people/invite/", form).text


@gives_connection_back
def test_an_invitation_survives_a_broken_mail_server(boss, outbox, monkeypatch):
    def refuse(*_):
        raise ConnectionRefusedError

    monkeypatch.setattr("agentsite.accounts.mail.send_mail", refuse)
    page = boss.post("/admin/people/invite/", {"username": "new", "email": "new@example.com"})
    assert "could not be sent" in page.text
    assert "/accounts/password/" in page.text


def test_a_name_that_differs_only_in_case_is_not_invited(boss):
    User.objects.create_user("Анна")
    assert "already a user" in boss.post("/admin/people/invite/", {"username": "анна"}).text
