import pytest

from agentsite.accounts import tokens
from audit import log
from tests.support import catalogs
from tests.support.forms import words
from tests.support.scripted import calls, say
from tests.support.statements import statements_made
from tools_admin.access import roles
from tools_admin.exceptions import CatalogError

REFUND = ("refund", {"order_id": "A-1", "amount": 20})


@pytest.fixture
def staff(world, client):
    client.force_login(world.approver)
    return client


def test_a_card_says_why_it_is_here_and_flags_a_repeat(world, staff):
    world.set_catalog(refund={"rules": [{"when": {"amount": {"minimum": 10}}, "then": "staff"}]})
    world.turn(calls(REFUND), say("Refunded."), text="Refund A-1")
    assert "This is a repeat" not in words(staff.get("/admin/approvals/"))
    world.approve()
    world.work()
    world.turn(calls(REFUND), text="Do it again")
    card = words(staff.get("/admin/approvals/"))
    for fact in [
        "Approvals 1",
        "A-1typed by the user",
        "20appears nowhere",
        "C-1set by the server",
        "Rule 1: amount is at least 10 → one member of staff approves",
        "customer Do it again",
        "This is a repeat",
        "Order id: A-1 · Amount: 20",
    ]:
        assert fact in card


@pytest.mark.parametrize(("url", "each"), [("/admin/approvals/", 1), ("/api/approvals", 0)])
def test_a_users_first_request_adds_at_most_one_statement_to_the_list(world, staff, url, each):
    source = {"name": "shop", "base_url": world.service.url}
    world.import_catalog({"sources": [source | {"user_headers": {"X-User": "user.username"}}]})
    headers = {"Authorization": f"Bearer {tokens.issue(log.COMMAND_LINE, world.approver)}"}
    counts = []
    for name in ["anna", "boris", "chen"]:
        world.new_conversation(world.add_user(name, "customers", customer_id="C-2"))
        world.turn(calls(REFUND))
        staff.get(url, headers=headers)  # Where its arguments came from is worked out once.
        with statements_made() as made:
            assert f"X-User: {name}" in staff.get(url, headers=headers).text
        counts.append(len(made))
    assert counts == [counts[0], counts[0] + each, counts[0] + 2 * each]


def test_a_waiting_card_shows_the_rule_that_its_click_will_meet(world, staff):
    def card_under(then, **more):
        world.set_catalog(refund={"rules": [{"then": then}], **more})
        return words(staff.get("/admin/approvals/"))

    card_under("staff")
    world.turn(calls(REFUND))
    assert "have changed" not in card_under("staff", description="Pays back.")
    assert "The rules no longer allow this" in card_under("deny")
    card = card_under("two_staff")
    assert "Why it is here Rule 1: always → two" in card
    assert "Before: Rule 1: always → one member of staff" in card
    assert "yours would be the first" in card
    world.approve()
    assert world.waiting_call().then == "two_staff"


def test_filters(world, staff):
    world.turn(calls(REFUND))
    world.turn(calls(("send_mail", {"text": "x"})))
    for query, count in [("", 2), ("tool=refund", 1), ("user=nobody", 0), ("kind=unknown", 0)]:
        assert staff.get(f"/admin/approvals/?{query}").text.count('class="card request') == count


def test_a_link_opens_its_card_and_decides_nothing(world, staff, client):
    world.turn(calls(REFUND))
    call = world.waiting_call()
    assert "Needs approval" in words(staff.get(f"/admin/approvals/{call.pk}/"))
    for verb in [
        "approve",
        "approve-edited",
        "reject",
        "ask",
        "withdraw",
        "done",
        "not-done",
        "send-again",
    ]:
        assert staff.get(f"/calls/{call.pk}/{verb}/?digest={call.digest}").status_code == 405
    assert world.statuses == ["waiting"]

    world.approve(world.add_user("second", roles.APPROVERS, staff=True))
    assert "Approved by second" in words(staff.get(f"/admin/approvals/{call.pk}/"))
    world.set_catalog(refund={"approvers": ["group:finance"]})
    assert staff.get(f"/admin/approvals/{call.pk}/").status_code == 404


def test_a_preview_runs_as_the_user_who_asked(world, staff, client):
    world.set_catalog(refund={"preview": "get_order"})
    world.turn(calls(REFUND))
    url = f"/admin/approvals/{world.waiting_call().pk}/preview/"
    world.service.answer = lambda request: {"paid_total": "<b>49</b>"}
    assert "Paid total&lt;b&gt;49" in words(staff.post(url))
    (request,) = world.service.ledger
    assert (request.path, request.query) == ("/orders/A-1", {"customer": ["C-1"]})
    assert world.events("approval.previewed")[0].actor == "approver"

    world.import_catalog({"tools": [catalogs.shop("")["tools"][0] | {"effect": "write"}]})
    assert "must be a read" in words(staff.post(url))
    client.force_login(world.add_user("auditor", roles.AUDITORS, staff=True))
    assert client.post(url).status_code == 404
    assert len(world.service.ledger) == 1


def test_an_edit_changes_only_what_was_touched(world, staff):
    properties = {
        "text": {"type": "string"},
        "copies": {"type": "integer"},
        "cc": {"type": "string"},
    }
    world.set_catalog(send_mail={"parameters": {"properties": properties}})
    world.turn(calls(("send_mail", {"text": " a\nb\n", "copies": 9, "cc": "x"})), say("Sent."))
    call = world.waiting_call()
    form = {"digest": call.digest, "argument.text": " a\r\nb\r\n", "argument.cc": ""}
    url = f"/calls/{call.pk}/approve-edited/"
    assert "must be of type integer" in staff.post(url, form | {"argument.copies": "two"}).text
    staff.post(url, form | {"argument.copies": "2", "argument.customer": "C-2"})
    world.work()
    assert world.service.ledger[0].body == {"text": " a\nb\n", "copies": 2, "customer": "C-1"}


def test_denied_attempts_are_recorded_but_cannot_flood_the_log(world, client):
    world.turn(calls(REFUND))
    call = world.waiting_call()
    client.force_login(world.customer)
    client.post(f"/calls/{call.pk}/approve/", {"digest": call.digest})
    client.force_login(world.approver)
    client.get("/admin/audit/")
    client.get(f"/chat/{call.conversation_id}/")
    for _ in range(40):
        client.get("/api/approvals")
    denied = [(event.actor, event.subject.split()[0]) for event in world.events("access.denied")]
    assert denied == [
        ("customer", "request"),
        ("approver", "/admin/audit/"),
        ("approver", "conversation"),
        *[("(not signed in)", "/api/approvals")] * 30,
    ]


def test_a_read_that_sends_data_out_is_no_preview(world):
    with pytest.raises(CatalogError, match="sends nothing out"):
        world.set_catalog(refund={"preview": "get_order"}, get_order={"sends_out": True})
