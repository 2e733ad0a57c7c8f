"""The storm's checker, fed a clean story and then that story with one thing wrong."""

from copy import deepcopy
from dataclasses import replace

import pytest

from tests.faults.storm.model import CLOSING_WORDS
from tests.faults.storm.record import Finding, Strike, Visit
from tests.faults.storm.retail import OUTSIDE, VOUCHER
from tests.faults.story import ARGUMENTS, Story

REPEATED = "repeated with nobody knowing"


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
    ],
    ids=["no click", "no warning", "another call named", "the first named"],
)
def test_a_repeat_in_other_words(story, warning, breaches):
    story.give("g1", at=10)
    assert story.breaches == set()
    story.give("g2", at=20, warning=warning)
    assert story.breaches == breaches


@pytest.mark.parametrize(
    ("restored_at", "breaches"), [(5, {REPEATED}), (15, set()), (25, {REPEATED})]
)
def test_a_warning_of_a_restore_covers_only_what_came_before_it(story, restored_at, breaches):
    story.record.strikes.append(Strike("restored from a backup", restored_at, restored_at + 1))
    story.give("g1", at=10)
    story.give("g2", at=20, warning="This conversation was restored from a backup.")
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


@pytest.mark.parametrize(
    ("were_unauthorized", "breaches"),
    [
        ([True, True, False], set()),
        ([False, True], {"sent twice"}),
        ([True, False, False], {"sent twice"}),
    ],
)
def test_only_a_401_lets_a_change_be_sent_again(story, were_unauthorized, breaches):
    story.record.ledger[:] = [
        replace(story.entry, acted=not was, is_unauthorized=was) for was in were_unauthorized
    ]
    assert story.breaches == breaches


def test_a_confirmation_by_another_customer(story):
    story.give("g1", at=10, tool="modify_user_address", warning="")
    assert story.breaches == set()
    story.record.clicks[-1].person = story.events[-3]["actor"] = "customer-2"
    assert story.breaches == {"sent unapproved"}
