"""A tool's rules and a call's arguments, to run, ask or deny, with the reason."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from django.utils.translation import gettext_noop

from tools_admin.access import totals
from tools_admin.definitions import schemas, validator
from tools_admin.definitions.tool_and_agent import Definition, Rule, Then, digest
from tools_admin.lib import patterns
from tools_admin.models import ToolVersion

UNDECIDED = gettext_noop("The rules could not be checked in time for these values.")
BY_EFFECT: dict[str, Then] = {"read": "run", "write": "user", "irreversible": "staff"}
CLICKS: dict[str, list[str]] = {
    "run": [],
    "user": ["user"],
    "staff": ["staff"],
    "user_then_staff": ["user", "staff"],
    "two_staff": ["staff", "staff"],
}
# An approval is bound to every key of a definition but these, so also to any that is added later.
NOT_IN_TARGET = {
    *("name", "description", "examples", "labels", "source", "parameters", "bound", "sensitive"),
    *("idempotent", "untrusted", "sends_out", "clean_errors", "timeout", "rules", "keep"),
    "lookup",
}


@dataclass(frozen=True)
class Ruling:
    """`basis` is "effect", "untrusted", "repeat", "own_account" or "rule N".

    `pool` names the total that it joins.
    """

    then: Then
    basis: str
    message: str = ""
    pool: str = ""


def rule_on(
    definition: Definition,
    arguments: dict[str, Any],
    *,
    used: Callable[[Rule], Fraction],
    saw_untrusted: Callable[[], bool],
    may_repeat: Callable[[], bool],
) -> Ruling:
    """`used` gives how much of a rule's limit other calls have taken."""
    ruling = first_match(definition, arguments, used)
    if ruling.then != "run":
        return ruling
    if (not definition.is_read or definition.sends_out) and saw_untrusted():
        return Ruling("user", "untrusted", pool=ruling.pool)
    if not definition.is_read and may_repeat():
        return Ruling("user", "repeat", pool=ruling.pool)
    return ruling


def first_match(
    definition: Definition, arguments: dict[str, Any], used: Callable[[Rule], Fraction]
) -> Ruling:
    for number, rule, is_decided in rules_met(definition, arguments):
        if not is_decided:
            return Ruling("deny", f"rule {number}", UNDECIDED)
        if not rule.up_to:
            return Ruling(rule.then, f"rule {number}", rule.message)
        if totals.has_room(rule.up_to, used(rule), arguments):
            return Ruling(rule.then, f"rule {number}", rule.message, totals.pool_of(rule))
    return Ruling(BY_EFFECT[definition.effect], "effect")


def rules_met(definition: Definition, arguments: dict[str, Any]) -> list[tuple[int, Rule, bool]]:
    """Up to the first that is sure to apply, or that cannot be decided and so may be the one."""
    met: list[tuple[int, Rule, bool]] = []
    with validator.time_limit():
        for number, rule in enumerate(definition.rules, 1):
            try:
                if not all(schemas.fits(one, arguments[name]) for name, one in rule.when.items()):
                    continue
            except patterns.Undecided:
                return [*met, (number, rule, False)]
            met.append((number, rule, True))
            if not rule.up_to:
                break
    return met


def execution_digest(
    version: ToolVersion,
    arguments: dict[str, Any],
    bound: dict[str, Any],
    runs_as: dict[str, Any] | None = None,
    files: dict[str, str] | None = None,
) -> str:
    """Return what an approval binds to: what is sent, where, and as whom. Rewording keeps it."""
    definition, source = version.definition, version.source
    target = definition.model_dump(exclude=NOT_IN_TARGET)
    if source and definition.target:  # Several kinds share this key, and each reads it its own way.
        target["kind"] = source.connection.kind
    return digest(
        {
            "tool": version.tool_id,
            "address": source and source.address_digest,
            "target": target,
            "schema": schemas.without(schemas.WORDING, definition.parameters),
            "arguments": arguments,
            "bound": bound,
            **({"runs_as": runs_as} if runs_as else {}),
            **({"files": files} if files else {}),
        }
    )
