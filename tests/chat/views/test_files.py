"""Who is shown a conversation's files, and how they are served."""

import re

from django.db import connection
from django.test import Client

from chat.actions import approvals, conversations, handoffs
from chat.models import inbox
from tests.support import attaching, catalogs
from tests.support.caller import Caller
from tests.support.forms import Page, signed_in
from tests.support.scripted import say
from tools_admin.models import Agent


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


def address_of(file):
    return f"/chat/{file.conversation_id}/files/{file.pk}/"


def fetchable(client, *files):
    return [one.ref for one in files if client.get(address_of(one)).status_code == 200]


def test_the_console_turns_attachments_on_and_off_and_off_is_not_stored(world):
    admin, agent = signed_in(world), Agent.objects.get()
    before = agent.live.text
    assert "attachments" not in before
    for is_on in [True, False]:
        page = Page(admin, f"/admin/catalog/agent/{agent.pk}/")
        page.press("publish", attachments="on" if is_on else None)
        assert Agent.objects.get().working.definition.attachments is is_on
    assert Agent.objects.get().working.text == before


def test_no_file_is_served_so_that_it_could_run(world):
    attaching.allow_receipts(world)
    page, photo = attaching.add(world, "page.html", b"<h1>Hello</h1>"), attaching.photo(world)
    attaching.send(world, page, photo, steps=[attaching.RECEIPT, say("Here")])
    receipt = world.conversation.attachments.last()
    addresses = [*map(address_of, [page, photo, receipt]), f"{address_of(photo)}preview/"]
    answers = list(map(browser_of(world.customer).get, addresses))
    assert [(one["Content-Type"], one.get("Content-Disposition", "")[:10]) for one in answers] == [
        ("text/plain", "attachment"),
        ("image/jpeg", "attachment"),
        ("application/octet-stream", "attachment"),
        ("image/jpeg", ""),
    ]
    for one in answers:
        assert one["Content-Security-Policy"].startswith("sandbox; default-src 'none'")
        assert one["X-Content-Type-Options"] == "nosniff"
        assert one["Cache-Control"] == "private, no-store"
    assert not world.events("file.fetched")


def test_approvers_see_the_files_of_a_request_and_nobody_else_does(world):
    only_them = {"approvers": ["user:approver"]}
    world.set_catalog(refund=attaching.WITH_A_PHOTO | only_them, support=attaching.ALLOWED)
    photo = attaching.photo(world)
    files = [photo, *(attaching.add(world, name, b"Text") for name in ["<b>.txt", "unsent.txt"])]
    approver, customer = browser_of(world.approver), browser_of(world.customer)
    attaching.send(world, *files[:2], text="")
    assert fetchable(approver, *files) == []
    world.turn(attaching.REFUND)

    card = approver.get("/admin/approvals/").text
    listed = re.findall(r'<li class="(file[^"]*)".*?<bdi>(.*?)</bdi>', card, re.DOTALL)
    assert listed == [("file marked", "damage.jpg"), ("file", "&lt;b&gt;.txt")]
    assert "Goes with this request" in customer.get(f"/chat/{world.conversation.pk}/").text
    [item] = Caller(world.approver).get("/approvals").json()["items"]
    assert (len(item["attachments"]), item["sends"]) == (2, [str(photo.pk)])
    assert fetchable(approver, *files) == ["file_1", "file_2"]
    logged = [(one.actor, one.details["sha256"]) for one in world.events("file.fetched")]
    assert logged == [("approver", one.sha256) for one in files[:2]]
    stranger = browser_of(world.add_user("stranger", "customers"))
    for other in [Client(), stranger, signed_in(world)]:
        assert fetchable(other, *files) == []

    world.model.script(say("Declined."))
    approvals.reject(world.approver, world.waiting_call().pk, "")
    world.work()
    attaching.send(world, files[2], text="Now for something else")
    assert fetchable(approver, *files) == ["file_1", "file_2"]
    conversations.delete(world.customer, world.conversation.pk)
    assert (fetchable(customer, *files), fetchable(approver, *files)) == ([], ["file_1"])


def test_the_inbox_shows_files_but_none_from_the_customers_own_account(world):
    staff = world.add_user("ann", "support", staff=True)
    attaching.allow_receipts(world, **catalogs.HANDOFF)
    steps = [attaching.RECEIPT, say("Here")]
    attaching.send(world, attaching.photo(world), steps=steps)
    ann, files = browser_of(staff), list(world.conversation.attachments.all())
    assert fetchable(ann, *files) == []
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    handoffs.take(staff, world.conversation.pk)
    handoffs.reply(staff, world.conversation.pk, "Is there a bill?")
    assert inbox.count_needing(staff) == 0
    attaching.send(world, bill := attaching.add(world, "bill.txt", b"Two plates"), text="")
    assert inbox.count_needing(staff) == 1

    def shown():
        return re.findall('download="(.*?)"', ann.get(f"/admin/inbox/{bill.conversation_id}/").text)

    assert shown() == ["damage.jpg", "receipt.bin", "bill.txt"]
    assert fetchable(ann, *files, bill) == ["file_1", "file_2", "file_3"]
    [source] = catalogs.shop(world.service.url)["sources"]
    world.import_catalog({"sources": [source | {"user_headers": {"Sudo": "user.username"}}]})
    assert (shown(), fetchable(ann, *files)) == (["damage.jpg", "bill.txt"], ["file_1"])
    [call] = Caller(staff).get(f"/conversations/{bill.conversation_id}").json()["calls"]
    assert "attachments" not in call


def test_a_conversation_without_files_is_shown_without_looking_for_any(world):
    attaching.allow_receipts(world)
    world.turn(attaching.REFUND, say("No."))
    customer, caller = browser_of(world.customer), Caller(world.customer)
    made = []
    with connection.execute_wrapper(lambda run, sql, *rest: made.append(sql) or run(sql, *rest)):
        assert 'id="tray"' in customer.get(f"/chat/{world.conversation.pk}/").text
        assert caller.get(f"/conversations/{world.conversation.pk}").json()["calls"]
    assert made
    assert [sql for sql in made if "chat_attachment" in sql] == []


def test_no_conversation_is_begun_for_files_that_its_agent_would_refuse(world):
    customer = browser_of(world.customer)
    assert 'id="tray"' not in customer.get("/").text
    assert customer.post("/chat/for-files/", {"agent": "support"}).status_code == 403
    assert world.customer.conversations.count() == 1
