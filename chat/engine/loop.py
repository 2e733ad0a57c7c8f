"""Given a turn's state, the next step. Nothing here reads or writes anything."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from chat.models import Call


@dataclass(frozen=True)
class Step:
    """`reason` says why to give up. `blocker` is the call whose fate cancels `calls`."""

    do: Literal["ask", "run", "wait", "cancel", "give up"]
    calls: Sequence["Call"] = ()
    blocker: "Call | None" = None
    reason: str = ""


def next_step(replies: Sequence[Sequence["Call"]], steps_left: int, max_tries: int) -> Step:
    """`replies` holds the calls of each reply in this turn, oldest first."""
    rest = replies[-1] if replies else []

    earlier = Counter(f for reply in replies[:-1] for f in {c.asked_fingerprint for c in reply})
    if any(c.status == c.Status.QUEUED and earlier[c.asked_fingerprint] >= max_tries for c in rest):
        return Step("give up", reason="repeats")

    while rest:
        # Neighbouring reads go together. Anything else goes alone and holds back the rest.
        group = list(takewhile(lambda call: call.is_read, rest)) or [rest[0]]
        rest = rest[len(group) :]
        if due := [call for call in group if call.is_due]:
            return Step("run", due)
        # One that is still running has asked its user a question.
        if any(call.status in {call.Status.WAITING, call.Status.RUNNING} for call in group):
            return Step("wait")
        held_back = [call for call in rest if call.is_due]
        if held_back and not group[0].is_read and group[0].status != group[0].Status.DONE:
            return Step("cancel", held_back, blocker=group[0])

    mistakes = Counter(m for reply in replies for m in {c.mistake for c in reply} if m)
    if any(count >= max_tries for count in mistakes.values()):
        return Step("give up", reason="mistakes")
    if steps_left <= 0:
        return Step("give up", reason="steps")
    return Step("ask")
