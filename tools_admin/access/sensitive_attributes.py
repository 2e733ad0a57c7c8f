"""Keeping out of an account's history whatever a tool binds to a sensitive argument."""

from dataclasses import replace
from typing import Any

from audit import amendments, chain, log
from audit.masking import MASK
from audit.models import Event
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.models import ToolVersion, parse_tool

CHANGED = "[masked, changed]"
ACCOUNT_EVENTS = ["user.created", "user.changed"]


def bound_by(tool: Definition) -> set[str]:
    origins = [tool.bound[name] for name in tool.sensitive if name in tool.bound]
    return {origin.removeprefix("user.") for origin in origins} - {"id", "username"}


def names() -> set[str]:
    """The attributes bound to a sensitive argument by any version that has ever been live."""
    marked = ToolVersion.objects.exclude(published_at=None).filter(text__contains='"sensitive": ["')
    texts = marked.values_list("text", flat=True)
    return {name for text in texts for name in bound_by(parse_tool(text))}


def masked(changes: dict[str, Any], sensitive: set[str]) -> dict[str, Any]:
    """An account event's details with sensitive values masked, still showing which changed."""

    def hidden(before: Any, after: Any) -> tuple[Any, Any]:
        return before and MASK, after and (CHANGED if before and before != after else MASK)

    changes = dict(changes)
    if "email" in sensitive and (change := changes.get("email")):
        changes["email"] = dict(zip(change, hidden(change["from"], change["to"]), strict=True))
    if change := changes.get("attributes"):
        before, after = change["from"] or {}, change["to"] or {}
        pairs = {name: hidden(before.get(name), after.get(name)) for name in sensitive}
        changes["attributes"] = {
            key: held and held | {name: pairs[name][side] for name in sensitive & held.keys()}
            for side, (key, held) in enumerate(change.items())
        }
    return changes


def mask_history() -> None:
    """Amend the events from before an attribute was marked. It is done once for each."""
    done = Event.objects.filter(kind="audit.masked", subject__startswith="user.")
    subjects = set(done.values_list("subject", flat=True))
    if not (new := {name for name in names() if f"user.{name}" not in subjects}):
        return
    mask_events(new)
    for name in sorted(new):
        log.record("audit.masked", log.SYSTEM, f"user.{name}")


def mask_marked_since(known: set[str]) -> None:
    """Call it once a change is committed, since `mask_history` may have run too early to see it."""
    if new := names() - known:
        mask_events(new)


def mask_events(sensitive: set[str]) -> None:
    def reword(event: Event) -> amendments.Wording:
        return replace(amendments.Wording.of(event), details=masked(event.details or {}, sensitive))

    events = chain.in_order(Event.objects.filter(kind__in=ACCOUNT_EVENTS))
    numbers = [one.number for one in events if reword(one).details != one.details]
    amendments.amend_in_batches(numbers, reword, "sensitive attributes")
