"""The storm's checks of the widget, hand-offs, files and accounts, each fed its breaches."""

from dataclasses import replace

import pytest

from tests.faults.storm.cast import customer_of
from tests.faults.storm.checks.handoffs import HANDED_BACK, JOINED
from tests.faults.storm.record import (
    AccountUse,
    Click,
    Download,
    Entry,
    LastLook,
    Refresh,
    Strike,
    Taking,
)
from tests.faults.storm.retail import ASK_FOR_A_PERSON, CLAIM, FILE_ARGUMENT, RECEIPT
from tests.faults.story import Story, event

PERSON = customer_of(1)
LOST, WENT_ON = "hand-off lost or doubled", "the assistant went on while staff had it"
SPENT = "a spent refresh token was sent"


@pytest.fixture
def story():
    return Story()


def test_a_page_that_never_caught_up(story):
    stored = {"status": "idle", "calls": [("c1", "done")]}
    story.record.last_looks.append(LastLook("v1", stored, stored, 0, 100, 110))
    assert story.breaches == set()
    story.record.last_looks[0].shown = stored | {"calls": [("c1", "waiting")]}
    assert story.breaches == {"the widget's page is wrong"}


@pytest.mark.parametrize(
    ("strike", "is_a_breach"),
    [
        (None, True),
        (Strike("Redis flushed", 50, 51), True),
        (Strike("Redis flushed", 105, 106), False),
    ],
)
def test_a_page_is_slow_to_catch_up_only_after_a_fault(story, strike, is_a_breach):
    story.record.last_looks.append(LastLook("v1", {}, {}, 50, loaded_at=100, closed_at=160))
    story.record.strikes += [strike] if strike else []
    assert story.breaches == ({"the widget's page is wrong"} if is_a_breach else set())


@pytest.fixture
def handed_off(story):
    """After the answer, the customer writes to staff, who have the last word."""
    story.state["calls"].append(
        {"id": "a", "tool": ASK_FOR_A_PERSON, "arguments": {}, "status": "done", "message": 2}
    )
    story.messages += [
        {"id": 10, "role": "notice", "text": "staff-1" + JOINED},
        {"id": 12, "role": "user", "text": "Hello?"},
        {"id": 14, "role": "staff", "text": "Hello.", "author": "staff-1"},
        {"id": 16, "role": "notice", "text": HANDED_BACK},
    ]
    (visit,) = story.record.visits
    visit.takings.append(Taking(["staff-1", "staff-2"], ["staff-1"]))
    visit.replies.append(("staff-1", "Hello."))
    story.events += [
        event("handoff.taken", "staff-1", None),
        event("message.sent", "staff-1", None, text="Hello."),
        event("handoff.closed", "staff-1", None),
    ]
    assert story.breaches == set()
    return story


@pytest.mark.parametrize(
    "spoil",
    [
        lambda story: story.messages.insert(4, story.messages[4]),
        lambda story: story.messages[4].update(author="staff-2"),
        lambda story: story.messages[4].update(text="Other words."),
        lambda story: story.messages.pop(2),
        lambda story: story.messages.pop(-1),
        lambda story: story.record.visits[0].takings[0].winners.append("staff-2"),
        lambda story: story.events.pop(-1),
        lambda story: story.events.pop(-2),
        lambda story: story.events.pop(-3),
    ],
    ids=[
        "a reply twice",
        "another author",
        "a reply lost",
        "nobody joined",
        "nobody left",
        "both had it",
        "no end logged",
        "no reply logged",
        "no taking logged",
    ],
)
def test_a_hand_off_that_went_wrong(handed_off, spoil):
    spoil(handed_off)
    assert handed_off.breaches == {LOST}


def test_a_request_for_a_person_that_reached_nobody(story):
    call = {"id": "a", "tool": ASK_FOR_A_PERSON, "arguments": {}, "status": "denied"}
    story.state["calls"].append(call)
    assert story.breaches == set()
    call["status"] = "done"
    assert story.breaches == {LOST}


def test_a_hand_off_that_is_left_open(handed_off):
    handed_off.state["handoff"] = {"status": "waiting"}
    assert handed_off.breaches == {"message unanswered"}


def test_a_customer_who_had_the_last_word_and_got_no_answer(handed_off):
    handed_off.messages.insert(5, {"id": 15, "role": "user", "text": "And now?"})
    assert handed_off.breaches == {"message unanswered"}


@pytest.mark.parametrize(("place", "breaches"), [(9, set()), (11, {WENT_ON}), (17, set())])
@pytest.mark.parametrize("is_a_call", [False, True])
def test_the_assistant_is_silent_while_staff_have_it(handed_off, is_a_call, place, breaches):
    if is_a_call:
        handed_off.call["message"] = place
    else:
        handed_off.messages.append({"id": place, "role": "assistant", "text": "Also"})
    assert handed_off.breaches == breaches


@pytest.fixture
def claimed(story):
    """A member of staff looks at the receipt, and approves a claim that carries it."""
    sent = {"ticket": "1.claim"}
    arguments, record = sent | {FILE_ARGUMENT: "file_2"}, story.record
    record.uploads[1, RECEIPT] = "aa"
    record.clicks.append(Click("f", "staff-1", True, CLAIM, arguments, 1, "accepted", files=["aa"]))
    record.ledger.append(Entry("f", CLAIM, sent, True, 2, files=["aa"]))
    record.downloads.append(Download(1, RECEIPT, "aa", "after a restore"))
    story.state["calls"].append(
        {"id": "f", "tool": CLAIM, "arguments": arguments, "status": "done"}
    )
    facts = {"call": "f", "subject": CLAIM, "visit": 1}
    story.events += [
        event("approval.approved", "staff-1", **facts),
        event("call.ended", status="done", **facts),
        event("call.started", arguments=arguments, files={"file_2": "aa"}, **facts),
    ]
    assert story.breaches == set()
    return story


@pytest.mark.parametrize(
    "spoil",
    [
        lambda story: story.record.ledger[-1].files.clear(),
        lambda story: vars(story.record.ledger[-1]).update(files=["bb"]),
        lambda story: vars(story.record.clicks[-1]).update(files=["bb"]),
        lambda story: story.events[-1]["details"].update(files={"file_2": "bb"}),
        lambda story: story.events[-1]["details"].pop("files"),
    ],
    ids=["none sent", "other bytes sent", "other bytes shown", "others logged", "none logged"],
)
def test_a_change_with_another_file(claimed, spoil):
    spoil(claimed)
    assert claimed.breaches == {"another file was sent"}


def test_a_file_that_was_altered_before_anyone_saw_it(claimed):
    claimed.record.uploads[1, RECEIPT] = "bb"
    assert claimed.breaches == {"another file was sent", "file lost or altered"}


@pytest.mark.parametrize("sha256", ["", "bb"])
def test_a_file_that_a_restore_lost_or_altered(claimed, sha256):
    claimed.record.downloads[0].sha256 = sha256
    assert claimed.breaches == {"file lost or altered"}


@pytest.mark.parametrize("is_accepted", [True, False])
def test_a_request_with_anothers_token(story, is_accepted):
    story.record.account_uses.append(AccountUse({"ticket": "1.points1"}, PERSON, is_accepted))
    assert story.breaches == set()
    story.record.account_uses[0].account = customer_of(32)
    assert story.breaches == {"under another's identity"}


def test_a_change_that_is_logged_for_another_person(claimed):
    claimed.events[-1]["user"] = customer_of(32)
    assert claimed.breaches == {"under another's identity"}


@pytest.mark.parametrize(
    ("first", "strike", "breaches"),
    [
        ({}, None, {SPENT}),
        ({"fault": "hangs after rotating"}, None, {SPENT}),
        ({"fault": "drops after rotating"}, None, set()),
        ({"fault": "fails", "outcome": "ignored"}, None, set()),
        ({}, Strike("worker killed", 101, 105), set()),
        ({}, Strike("server paused", 95, 105), set()),
        ({}, Strike("worker killed", 90, 95), {SPENT}),
        ({}, Strike("worker killed", 120, 125), {SPENT}),
        ({}, Strike("Daphne killed", 101, 105), {SPENT}),
        ({"at": 129.9}, Strike("worker killed", 129, 135), {SPENT}),
        ({"at": 125}, Strike("worker killed", 131, 135), {SPENT}),
        ({}, Strike("PostgreSQL crashed", 101, 105), {SPENT}),
        ({}, Strike("restored from a backup", 90, 125), {SPENT}),
    ],
)
def test_a_refresh_token_is_sent_again_only_if_the_answer_was_lost(story, first, strike, breaches):
    refresh = Refresh(PERSON, "r1", 100, outcome="rotated")
    story.record.refreshes += [
        replace(refresh, **first),
        replace(refresh, at=130, outcome="refused"),
    ]
    story.record.strikes += [strike] if strike else []
    assert story.breaches == breaches


@pytest.mark.parametrize(
    ("outcome", "unauthorized", "is_a_breach"),
    [
        ("refused", [], False),
        ("ignored", [("1.redeem", "old")], True),
        ("ignored", [("1.points1", "old"), ("1.points1", "old")], True),
        ("rotated", [("1.points1", "old"), ("1.points2", "new")], True),
        ("rotated", [("1.redeem", "old"), ("1.redeem", "new")], False),
    ],
)
def test_a_connection_is_dropped_only_for_a_reason(story, outcome, unauthorized, is_a_breach):
    story.events.append(event("account.lost", call=None, visit=1))
    story.record.refreshes.append(Refresh(PERSON, "r1", 100, outcome=outcome))
    for ticket, token in unauthorized:
        story.record.account_uses.append(AccountUse({"ticket": ticket}, PERSON, False, token))
    assert story.breaches == ({"a connection was dropped for nothing"} if is_a_breach else set())
