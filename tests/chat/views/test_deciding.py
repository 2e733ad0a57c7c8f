"""What an approver and the user are each told of a decision, and what a click can never mean."""

import json

import pytest

from chat.actions import approvals
from chat.api import content
from chat.exceptions import Conflict
from chat.models import Call
from chat.rendering.fragments import fragment
from chat.views import export
from tests.support.forms import words
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin.access import roles

REFUND = ("refund", {"order_id": "A-1", "amount": 90})
NOTE = ("add_note", {"text": "Refunded."})
SMALL_ONES = {"rules": [{"when": {"amount": {"maximum": 20}}, "then": "user"}]}


@pytest.fixture
def staff(world, client):
    client.force_login(world.approver)
    return client


def press(staff, call, verb, amount="90", **form):
    """With all that a card's form holds, as a browser sends it."""
    typed = {"argument.order_id": "A-1", "argument.amount": amount, "digest": call.digest}
    return words(staff.post(f"/calls/{call.pk}/{verb}/", typed | form))


def recent(staff):
    return words(staff.get("/admin/approvals/")).partition("Your recent decisions")[2]


def card(call):
    return fragment("call", call=Call.objects.get(pk=call.pk))


@pytest.mark.parametrize("has_written_since", [False, True])
def test_an_edit_that_the_user_must_confirm_is_explained_and_outlasts_thanks(
    world, staff, has_written_since
):
    world.set_catalog(refund=SMALL_ONES)
    world.turn(calls(REFUND))
    call = world.waiting_call()
    if has_written_since:
        world.turn(say("Soon."), text="When?")
    press(staff, call, "approve-edited", "18", comment="Only the lid.")
    notice = world.last_text
    world.turn(say("You are welcome."), text="thanks")
    assert world.statuses == ["waiting"]
    assert "Amount: 90 → 18" in notice
    assert "waits for the user to confirm" in recent(staff)
    for part in ["Staff changed this request", "<bdi>90</bdi> → <bdi>18</bdi>", "Only the lid."]:
        assert part in card(call)
    assert has_written_since or "the user to confirm" in world.told[0]["error"]

    world.model.script(say("Refunded."))
    world.approve(world.customer)
    world.work()
    assert [request.body["amount"] for request in world.service.ledger] == [18]
    assert "It succeeded" in recent(staff)


@pytest.mark.parametrize(
    ("amount", "told"),
    [
        ("18", "the user has to confirm"),
        ("50", "runs as soon as you approve"),
        ("600", "a second member of staff"),
        ("5000", "Ask finance."),
        ("many", "must be of type number"),
    ],
)
def test_an_approver_is_told_where_an_edit_leads_before_making_it(world, staff, amount, told):
    rules = [
        {"when": {"amount": {"minimum": 2000}}, "then": "deny", "message": "Ask finance."},
        {"when": {"amount": {"minimum": 500}}, "then": "two_staff"},
    ]
    world.set_catalog(refund={"rules": rules + SMALL_ONES["rules"]})
    world.turn(calls(REFUND))
    url = f"/admin/approvals/{world.waiting_call().pk}/outlook/"
    assert told in words(staff.post(url, {"argument.amount": amount}))
    assert world.waiting_call().arguments == REFUND[1]
    assert world.events("approval.edited") == []


def test_the_notice_of_an_edit_has_no_sensitive_value_since_the_inbox_shows_it(world):
    world.set_catalog(refund=SMALL_ONES | {"sensitive": ["amount"]})
    world.turn(calls(REFUND))
    world.approve(edited={"order_id": "A-2", "amount": 18})
    assert ("A-1 → A-2" in world.last_text, "18" in world.last_text) == (True, False)
    assert "<bdi>90</bdi> → <bdi>18</bdi>" in card(world.waiting_call())


def test_a_confirmation_that_an_approval_let_through_outlasts_thanks(world):
    world.turn(calls(REFUND, NOTE))
    world.approve()
    world.work()
    world.turn(say("You are welcome."), text="thanks")
    assert world.statuses == ["done", "waiting"]


def test_so_does_one_that_a_click_found_to_be_due_under_new_rules(world, staff):
    world.turn(calls(REFUND))
    world.set_catalog(
        refund={"rules": [{"then": "user"}], "request": {"method": "PUT", "path": "/r"}}
    )
    with pytest.raises(Conflict):
        world.approve()
    world.turn(say("You are welcome."), text="thanks")
    assert world.waiting_call().awaiting == "user"
    assert "needs your confirmation" in card(world.waiting_call())


@pytest.mark.parametrize(
    ("status", "told"), [(200, "It succeeded"), (409, "It failed"), (500, "in doubt")]
)
def test_both_approvers_learn_how_it_went(world, staff, status, told):
    world.set_catalog(refund={"rules": [{"then": "two_staff"}], "sensitive": ["order_id"]})
    world.turn(calls(REFUND), say("So it went."))
    world.service.answer = lambda request: Answer({}, status)
    press(staff, world.waiting_call(), "approve")
    assert "first of two" in recent(staff)
    second = world.add_user("second", roles.APPROVERS, staff=True)
    world.approve(second)
    world.work()
    for person in [world.approver, second]:
        staff.force_login(person)
        assert told in recent(staff)
        assert "A-1" not in recent(staff)
    world.set_catalog(refund={"approvers": ["group:finance"]})
    assert told not in recent(staff)


def test_the_user_and_the_model_get_the_change_and_the_comment(world, staff):
    world.turn(calls(REFUND), say("Refunded."))
    world.service.answer = lambda request: {"refunded": True}
    call = world.waiting_call()
    press(staff, call, "approve-edited", "18", comment="Only the <lid>.")
    world.work()
    call.refresh_from_db()
    assert "<bdi>90</bdi> → <bdi>18</bdi>" in card(call)
    assert "Only the &lt;lid&gt;." in card(call)
    assert "these." not in card(call)
    assert world.told[0]["staff_comments"] == ["Only the <lid>."]
    facts = {"changes": [{"name": "amount", "before": 90, "after": 18}]}
    facts["comment"] = "Only the <lid>."
    assert content.of_call(call).items() >= (facts | {"result": {"refunded": True}}).items()
    exported = json.loads(export.as_json(world.conversation))["messages"][1]["calls"][0]
    assert exported.items() >= facts.items()
    assert "> Amount: 90 → 18\n> Comment from staff: Only the <lid>." in export.as_markdown(
        world.conversation
    )


def test_a_rejection_is_exported_with_its_comment(world):
    world.turn(calls(REFUND), say("Sorry."))
    approvals.reject(world.approver, world.waiting_call().pk, "Too late.")
    assert "Too late." in export.as_json(world.conversation)
    assert card(Call.objects.get()).count("Too late.") == 1


def test_an_approvals_comment_from_before_users_were_shown_them_stays_with_staff(world):
    world.set_catalog(refund={"rules": [{"then": "two_staff"}]})
    world.turn(calls(REFUND), say("Refunded."))
    call = world.waiting_call()
    first = world.add_user("first", roles.APPROVERS, staff=True)
    call.decisions.create(actor=first, role="staff", approved=True, comment="A known cheat")
    world.approve()
    world.work()
    call.refresh_from_db()
    shown = [card(call), content.of_call(call), export.as_json(call.conversation), world.told]
    assert call.status == "done"
    assert "cheat" not in str(shown)


@pytest.mark.parametrize(
    ("verb", "typed", "told"),
    [
        ("approve", {"amount": "18"}, "You have changed the details"),
        ("approve", {"question": "Which lid?"}, "has not been sent"),
        ("approve-edited", {"amount": "18", "question": "Which lid?"}, "has not been sent"),
        ("reject", {"question": "Which lid?"}, "has not been sent"),
    ],
)
def test_what_was_typed_is_never_passed_over(world, staff, verb, typed, told):
    world.turn(calls(REFUND))
    assert told in press(staff, world.waiting_call(), verb, **typed)
    assert (world.statuses, world.waiting_call().arguments) == (["waiting"], REFUND[1])
    press(staff, world.waiting_call(), "approve", question=" ")
    assert world.statuses == ["approved"]
