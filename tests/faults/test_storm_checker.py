"""The storm's checker, fed a clean story and then that story with one thing wrong."""

from dataclasses import replace

import pytest

from tests.faults.storm.checker import Checker
from tests.faults.storm.model import CLOSING_WORDS
from tests.faults.storm.record import Click, Entry, Record, Visit
from tests.faults.storm.retail import TWO_STAFF_REASON, TWO_STAFF_TOOL

ARGUMENTS = {"order_id": "#1", "reason": TWO_STAFF_REASON, "ticket": "0.0"}


def event(kind, actor="(system)", call="c1", status="", **details):
    where = {"conversation": "v1", "turn": 1, "call": call, "subject": TWO_STAFF_TOOL}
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


def test_a_repeat_under_a_new_key(story):
    story.record.ledger.append(replace(story.entry, call="c2"))
    assert "sent twice" in story.breaches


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
        ("unknown", True, set()),
        ("unknown", False, set()),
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
