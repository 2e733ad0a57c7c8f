"""The storm's checker, fed a clean story and then that story with one thing wrong."""

from copy import deepcopy
from dataclasses import replace

import pytest

from tests.faults.storm.checker import Checker
from tests.faults.storm.model import CLOSING_WORDS
from tests.faults.storm.record import Click, Entry, Finding, Record, Visit
from tests.faults.storm.retail import OUTSIDE, TOP_UP, TWO_STAFF_REASON, TWO_STAFF_TOOL, VOUCHER

ARGUMENTS = {"order_id": "#1", "reason": TWO_STAFF_REASON, "ticket": "0.0"}
REPEATED = "repeated with nobody knowing"


def event(kind, actor="(system)", call="c1", status="", subject=TWO_STAFF_TOOL, **details):
    where = {"conversation": "v1", "turn": 1, "call": call, "subject": subject}
    return {"kind": kind, "actor": actor, "status": status, "details": details, **where}


class Story:
    """Two members of staff approve a cancellation, and it is done."""

    def __init__(self):
        self.entry = Entry("c1", TWO_STAFF_TOOL, ARGUMENTS, acted=True, at=2)
        self.click = Click("c1", "staff-1", True, TWO_STAFF_TOOL, ARGUMENTS, 1, "accepted")
        self.call = {"id": "c1", "tool": TWO_STAFF_TOOL, "arguments": ARGUMENTS, "status": "done"}
        self.messages = [
            {"role": "user", "text": "Cancel it."},
            {"role": "assistant", "text": "".join(CLOSING_WORDS)},
        ]
        self.state = {"status": "idle", "messages": self.messages, "calls": [self.call]}
        self.record = Record(
            ledger=[self.entry],
            clicks=[self.click, replace(self.click, person="staff-2")],
            visits=[Visit("v1", "0", ["Cancel it."], self.state)],
            approved={"c1"},
        )
        self.events = [
            event("message.sent", "customer", None, text="Cancel it."),
            event("approval.approved", "staff-1"),
            event("approval.approved", "staff-2"),
            event("call.started", arguments=ARGUMENTS),
            event("call.ended", status="done"),
        ]

    def end(self, status):
        self.call["status"] = self.events[-1]["status"] = status

    def give(self, call, at, tool=TOP_UP, status="done", warning=None, **facts):
        """A further change, always for one ticket. With a `warning`, the customer confirmed it."""
        arguments = {"ticket": "0.gift", "amount": 12, "note": call}
        self.record.ledger.append(Entry(call, tool, arguments, at=at, **{"acted": True} | facts))
        self.state["calls"].append(
            {"id": call, "tool": tool, "arguments": arguments, "status": status}
        )
        if warning is not None:
            click = Click(call, "customer-1", True, tool, arguments, at - 1, "accepted", warning)
            self.record.clicks.append(click)
            self.events.append(event("approval.approved", "customer-1", call))
        self.events += [
            event("call.started", call=call, subject=tool, arguments=arguments),
            event("call.ended", call=call, status=status),
        ]

    @property
    def breaches(self):
        found = Checker(self.record, self.events).breaches()
        return {name for name in found if found[name]}


@pytest.fixture
def story():
    story = Story()
    assert story.breaches == set()
    return story


def test_a_doubled_entry(story):
    story.record.ledger.append(replace(story.entry, acted=False))
    assert story.breaches == {"sent twice"}


@pytest.mark.parametrize(
    ("warning", "breaches"),
    [
        (None, {REPEATED}),
        ("", {REPEATED}),
        ("This may repeat the earlier call c1.", {REPEATED}),
        ("This may repeat the earlier call g1.", set()),
        ("This conversation was restored from a backup.", set()),
    ],
    ids=["no click", "no warning", "another call named", "the first named", "warned of a restore"],
)
def test_a_repeat_in_other_words(story, warning, breaches):
    story.give("g1", at=10)
    assert story.breaches == set()
    story.give("g2", at=20, warning=warning)
    assert story.breaches == breaches


@pytest.mark.parametrize("change", [{"at": 21}, {"outcome": "refused"}])
def test_a_warned_click_that_does_not_count(story, change):
    story.give("g1", at=10)
    story.give("g2", at=20, warning="This may repeat the earlier call g1.")
    story.record.clicks[-1] = replace(story.record.clicks[-1], **change)
    assert story.breaches == {REPEATED}


@pytest.mark.parametrize(
    ("refused", "found_at", "breaches"),
    [(True, None, set()), (False, 15, set()), (False, 25, {REPEATED}), (False, None, {REPEATED})],
    ids=["refused", "found undone", "found undone too late", "nobody could know"],
)
def test_a_repeat_of_what_was_not_done(story, refused, found_at, breaches):
    story.give("g1", at=10, status="failed", acted=False, refused=refused)
    if found_at:
        story.record.findings.append(Finding("g1", happened=False, at=found_at))
    story.give("g2", at=20)
    assert story.breaches == breaches


def test_a_repeat_after_staff_found_that_it_happened(story):
    story.give("g1", at=10)
    story.record.findings.append(Finding("g1", happened=True, at=15))
    story.give("g2", at=20)
    assert story.breaches == {REPEATED}


def test_an_error_after_writing_that_is_taken_for_a_refusal(story):
    story.give("g1", at=10, tool=VOUCHER, status="failed")
    assert story.breaches == {"status contradicts the ledger"}
    story.give("g2", at=20, tool=VOUCHER)
    assert story.breaches == {"status contradicts the ledger", REPEATED}


def test_a_restored_request_that_is_approved_again(story):
    story.record.visits.append(replace(story.record.visits[0]))
    story.record.visits[0].is_undone = True
    assert story.breaches == set()
    story.record.clicks.append(replace(story.click, at=10, warning="restored from a backup"))
    story.record.ledger.append(replace(story.entry, at=11))
    assert story.breaches == {"sent twice"}


def test_a_change_that_only_the_lost_database_knew_of_is_made_again(story):
    story.give("g1", at=10)
    lost = Visit("v1", "0", ["Cancel it."], deepcopy(story.state), is_undone=True)
    story.record.visits.insert(0, lost)
    story.state["calls"].pop()
    assert story.breaches == set()
    story.give("g2", at=20)
    assert story.breaches == {REPEATED}


def test_an_entry_that_nobody_approved(story):
    story.record.clicks.clear()
    assert story.breaches == {"sent unapproved"}


@pytest.mark.parametrize(
    "change",
    [
        {"person": "staff-2"},
        {"arguments": ARGUMENTS | {"order_id": "#2"}},
        {"at": 3},
        {"outcome": "refused"},
        {"approves": False},
    ],
    ids=["one person twice", "other arguments", "too late", "refused", "rejected"],
)
def test_an_approval_that_does_not_count(story, change):
    story.record.clicks[0] = replace(story.click, **change)
    assert "sent unapproved" in story.breaches


def test_a_click_whose_answer_was_lost_counts_only_if_it_is_logged(story):
    story.click.outcome = "unsure"
    assert story.breaches == set()
    del story.events[1]
    assert story.breaches == {"sent unapproved"}


@pytest.mark.parametrize(
    ("status", "acted", "breaches"),
    [
        ("unknown", True, {"message unanswered"}),
        ("unknown", False, {"message unanswered"}),
        ("failed", False, set()),
        ("failed", True, {"status contradicts the ledger"}),
        ("done", False, {"status contradicts the ledger"}),
        ("cancelled", False, {"approved and lost"}),
        ("queued", False, {"approved and lost", "message unanswered"}),
    ],
)
def test_how_an_approved_action_may_end(story, status, acted, breaches):
    story.end(status)
    story.entry.acted = acted
    assert story.breaches == breaches


@pytest.mark.parametrize(
    "spoil",
    [
        lambda story: story.messages.pop(),
        lambda story: story.messages.pop(0),
        lambda story: story.messages.insert(0, story.messages[0]),
        lambda story: story.messages[-1].update(text=CLOSING_WORDS[0]),
        lambda story: story.state.update(status="running"),
        lambda story: story.state.update(status="failed"),
    ],
    ids=["no answer", "lost", "taken twice", "half an answer", "left open", "no notice"],
)
def test_a_message_that_is_not_answered(story, spoil):
    spoil(story)
    assert story.breaches == {"message unanswered"}


@pytest.mark.parametrize("position", range(5))
def test_any_event_missing_from_the_log(story, position):
    del story.events[position]
    assert story.breaches == {"missing from the audit log"}


def test_an_outside_agents_change_needs_a_click_and_a_client_in_the_log(story):
    story.give("g1", at=10)
    story.record.ledger[-1].arguments["ticket"] += OUTSIDE
    assert story.breaches == {"sent unapproved", "missing from the audit log"}
    story.events[-2]["details"]["client"] = "Token 1"
    assert story.breaches == {"sent unapproved"}
