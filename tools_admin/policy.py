"""A tool's rules and a call's arguments, to run, ask or deny, with the reason."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from tools_admin import schemas, totals
from tools_admin.definition import Definition, Rule, Then, digest
from tools_admin.models import ToolVersion

BY_EFFECT: dict[str, Then] = {"read": "run", "write": "user", "irreversible": "staff"}
CLICKS: dict[str, list[str]] = {
    "run": [],
    "user": ["user"],
    "staff": ["staff"],
    "user_then_staff": ["user", "staff"],
    "two_staff": ["staff", "staff"],
}


@dataclass(frozen=True)
class Ruling:
    """`basis` is "effect", "untrusted", "repeat" or "rule N". `pool` names the total it joins."""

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
    for number, rule in enumerate(definition.rules, 1):
        if any(schemas.violations(schema, arguments[name]) for name, schema in rule.when.items()):
            continue
        if not rule.up_to:
            return Ruling(rule.then, f"rule {number}", rule.message)
        if totals.has_room(rule.up_to, used(rule), arguments):
            return Ruling(rule.then, f"rule {number}", rule.message, totals.pool_of(rule))
    return Ruling(BY_EFFECT[definition.effect], "effect")


def execution_digest(version: ToolVersion, arguments: dict[str, Any], bound: dict[str, Any]) -> str:
    """What an approval binds to. Rewording the tool keeps it; any other change does not."""
    definition = version.definition
    return digest(
        {
            "tool": version.tool_id,
            "address": version.source and version.source.address_digest,
            "target": definition.model_dump(include={"request", "function", "remote", "effect"}),
            "schema": schemas.without(schemas.WORDING, definition.parameters),
            "arguments": arguments,
            "bound": bound,
        }
    )
