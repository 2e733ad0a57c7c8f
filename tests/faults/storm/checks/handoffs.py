"""Hand-offs: one holder, a silent assistant, and nothing that staff wrote lost or doubled."""

from collections import Counter

from tests.faults.storm.retail import ASK_FOR_A_PERSON

JOINED, HANDED_BACK = " has joined the conversation.", "You are talking to the assistant again."


def breaches(checker):
    return {
        "hand-off lost or doubled": [
            f"{visit.conversation}: {what}"
            for visit in checker.visits
            for what in lost_or_doubled(visit, checker.logged[visit.conversation])
        ],
        "the assistant went on while staff had it": [
            f"{visit.conversation}: {what}"
            for visit in checker.visits
            for what in made_while_taken(visit.state)
        ],
    }


def has_asked(visit):
    made = {(call["tool"], call["status"]) for call in visit.state["calls"]}
    return (ASK_FOR_A_PERSON, "done") in made


def lost_or_doubled(visit, events):
    messages = visit.state["messages"]
    notices = [one["text"] for one in messages if one["role"] == "notice"]
    written = [(one["author"], one["text"]) for one in messages if one["role"] == "staff"]
    if has_asked(visit) and not any(JOINED in notice for notice in notices):
        yield "the model asked for a person, and it never reached staff"
    comings_and_goings = [one for one in notices if JOINED in one or one == HANDED_BACK]
    if comings_and_goings and comings_and_goings[-1] != HANDED_BACK:
        yield f"staff joined, and no notice says that they left: {notices}"
    if len(written) > len(set(written)) or not set(visit.replies) <= set(written):
        yield f"it holds {written}, and accepted {visit.replies}"
    for taking in visit.takings:
        if len(taking.winners) > 1 or any(one + JOINED not in notices for one in taking.winners):
            yield f"{taking}, and its notices are {notices}"

    wanted = {("handoff.taken", one) for taking in visit.takings for one in taking.winners}
    wanted |= {("handoff.closed", person) for person, _ in visit.replies}
    found = {(event["kind"], event["actor"]) for event in events}
    sent = {(e["actor"], e["details"]["text"]) for e in events if e["kind"] == "message.sent"}
    if missing := (wanted - found) | (set(visit.replies) - sent):
        yield f"the audit log lacks {sorted(missing)}"


def made_while_taken(state):
    """A reply that only makes calls is not listed, so its calls stand for it."""
    replies = {one["id"] for one in state["messages"] if one["role"] == "assistant"}
    replies |= {call["message"] for call in state["calls"] if "message" in call}
    taken_at = None
    for notice in (one for one in state["messages"] if one["role"] == "notice"):
        if JOINED in notice["text"]:
            taken_at = taken_at or notice["id"]
        elif notice["text"] == HANDED_BACK and taken_at:
            yield from (f"reply {one}" for one in sorted(replies) if taken_at < one < notice["id"])
            taken_at = None


def counts(checker):
    visits = checker.visits
    takings = [taking for visit in visits for taking in visit.takings]
    return {
        "hand-offs that the model asked for": len({v.conversation for v in visits if has_asked(v)}),
        "hand-offs taken": Counter(
            "two pressed at once" if len(taking.people) > 1 else "one pressed" for taking in takings
        ),
        "turns that staff cut short": sum(
            event["kind"] == "turn.stopped" for event in checker.events[None]
        ),
        "replies by staff": sum(len(visit.replies) for visit in visits),
    }
