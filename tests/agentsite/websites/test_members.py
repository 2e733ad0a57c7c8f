"""A website's people and the site's own accounts stay apart."""

import pytest
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from agentsite.accounts import erase_person, password_links
from agentsite.accounts.views import passwords, sign_up
from agentsite.backups import revoke_access
from agentsite.websites import sessions
from audit import log
from audit.models import Event, Payload
from chat.runtime import publisher
from tests.support.accounts import NEW_PASSWORD
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import say
from tests.support.websites import Session, set_website, signed
from tools_admin.access import people, roles
from tools_admin.lib import threads
from tools_admin.models import Tool, User, Website

EMAIL = "ann@example.com"


@pytest.fixture
def ann(world):
    set_website(world)
    return Session(signed(sub="ann-7731", name="Ann Leighton", email=EMAIL))


def test_there_is_no_other_way_into_their_account(world, ann, client):
    person = ann.user
    passwords.mail_reset_links(EMAIL)
    assert not world.events("user.reset_requested")
    assert not sign_up.is_taken(EMAIL)
    link = password_links.password_link(person)
    assert "no longer works" in client.post(link, NEW_PASSWORD, follow=True).text

    for options in [["--staff"], ["--group", roles.ADMINISTRATORS], ["--attr", "customer_id=C-1"]]:
        with pytest.raises(ValidationError, match="website"):
            call_command("adduser", person.username, *options)
    with pytest.raises(CommandError, match="only sessions"):
        call_command("adduser", person.username, "--token")
    with pytest.raises(ValidationError, match="valid username"):
        people.save_user(log.COMMAND_LINE, "shop:43")
    person.groups.add(Group.objects.get(name=roles.ADMINISTRATORS))
    assert not person.has_perm("tools_admin.change_user")

    call_command("adduser", person.username, "--deactivate")
    assert not ann.is_open


def test_the_console_changes_only_their_rights(world, ann):
    admin, address = signed_in(world), f"/admin/tools_admin/user/{ann.user.pk}"
    page = Page(admin, f"{address}/change/")
    assert "customer_id=C-42" in words(page.response)
    assert "or have a role" in page.press(groups=Group.objects.get(name=roles.AUDITORS).pk)
    vip = Group.objects.create(name="vip")
    page.press(groups=vip.pk, is_staff="on", username="ann", attributes="customer_id=C-1")
    person = User.objects.get(groups=vip, is_staff=False, username="shop:ann-7731")
    assert person.attributes["customer_id"] == "C-42"
    assert admin.post(f"{address}/password/", {"password1": "x"}).status_code == 403

    rights = Page(admin, f"/admin/tools_admin/tool/{Tool.objects.get(name='refund').pk}/change/")
    assert "cannot approve" in rights.press(approver_groups=Group.objects.get(name="customers").pk)


def test_they_are_listed_only_when_looked_for(world, ann):
    admin = signed_in(world)
    picker = "/admin/autocomplete/?app_label=tools_admin&model_name=tool&field_name=users&term="
    listed = {
        "/admin/tools_admin/user/": False,
        "/admin/tools_admin/user/?website=shop": True,
        f"/admin/tools_admin/user/?q={EMAIL}": True,
        f"{picker}ann": False,
        f"{picker}shop:ann": True,
        "/admin/catalog/rights/?who=user": False,
        "/admin/catalog/rights/?who=user&name=shop:": True,
    }
    for address, is_listed in listed.items():
        response = admin.get(address)
        assert (response.status_code, "shop:ann-7731" in response.text) == (200, is_listed), address


def test_erasing_leaves_nothing_that_the_website_said(world, ann):
    world.new_conversation(ann.user)
    world.turn(say("Hello."))
    erase_person.erase(log.COMMAND_LINE, ann.user)
    left = str([*User.objects.values(), *Event.objects.values(), *Payload.objects.values()])
    assert [text for text in ["ann-7731", "Leighton", EMAIL, "C-42"] if text in left] == []
    assert not ann.user.tokens.exists()
    assert not User.objects.get(pk=ann.user.pk).is_visitor
    assert Session(signed(sub="ann-7731")).body["person"] != ann.body["person"]


def test_a_restore_ends_sessions(ann):
    counts = revoke_access.end_all()
    assert (counts["sessions"], counts["tokens"]) == (1, 0)
    assert not ann.is_open


def test_switching_off_tells_everyones_sockets_with_one_callback(world, ann, monkeypatch):
    everyone, sent, callbacks = [ann, Session(signed()), Session(signed(sub="43"))], [], []
    monkeypatch.setattr(publisher, "send", sent.extend)
    monkeypatch.setattr(transaction, "on_commit", callbacks.append)
    website = Website.objects.get()
    website.enabled = False
    website.save()
    assert (sent, len(callbacks)) == ([], 1)
    callbacks[0]()
    assert dict(sent) == {f"user.{one.user.pk}": {"type": "access_changed"} for one in everyone}


def test_first_sights_at_once_make_one_person(world):
    set_website(world)
    website = Website.objects.get()
    racing = [threads.in_background(sessions.sign_in, website, signed()) for _ in range(4)]
    assert len({one.result(30).person for one in racing}) == 1
    assert User.objects.get(website=website).tokens.count() == 4


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL scans a small table anyway")
def test_a_first_sight_reads_no_table_of_people_whole(world):
    set_website(world, visitors=True)
    with CaptureQueriesContext(connection) as queries:
        Session(signed(), visitor=Session().token)
    reads = [one["sql"] for one in queries if one["sql"].startswith("SELECT")]
    with connection.cursor() as cursor:
        plans = [row[3] for sql in reads for row in cursor.execute(f"EXPLAIN QUERY PLAN {sql}")]
    assert [one for one in plans if "SCAN" in one and "toolversion" not in one] == []
    assert [one for one in plans if "tools_admin_user " in one and "website" in one] == []
