"""A tool's rules and a call's arguments, to run, ask or deny, with the reason."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from tools_admin import schemas
from tools_admin.definition import Definition, Limit, Rule, Then, digest
from tools_admin.models import ToolVersion

FAMILY_LENGTH = 16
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
    """`basis` is "effect", "untrusted" or "rule N". `pool` names the sum that `share` joins."""

    then: Then
    basis: str
    message: str = ""
    pool: str = ""
    share: float = 0


@dataclass(frozen=True)
class Pool:
    """The reservations that count against a limit.

    They are the rule's own, and those on the same argument whose rule has since been edited or
    removed. Otherwise tightening a rule would hand everyone a new allowance.
    """

    limit: Limit
    family: str
    of_other_rules: frozenset[str]

    def holds(self, key: str) -> bool:
        return key.startswith(self.family) and key not in self.of_other_rules


def pool_key(rule: Rule, limit: Limit) -> str:
    return (
        digest(limit.sum)[:FAMILY_LENGTH]
        + digest([rule.when, rule.then, limit.per])[FAMILY_LENGTH:]
    )


def rule_on(
    definition: Definition,
    arguments: dict[str, Any],
    *,
    reserved: Callable[[Pool], Fraction],
    saw_untrusted: Callable[[], bool],
) -> Ruling:
    """`reserved` gives what other calls already hold of a limit's pool."""
    ruling = first_match(definition, arguments, reserved)
    acts = not definition.is_read or definition.sends_out
    if ruling.then == "run" and acts and saw_untrusted():
        return Ruling("user", "untrusted", pool=ruling.pool, share=ruling.share)
    return ruling


def first_match(
    definition: Definition, arguments: dict[str, Any], reserved: Callable[[Pool], Fraction]
) -> Ruling:
    for number, rule in enumerate(definition.rules, 1):
        if any(schemas.violations(schema, arguments[name]) for name, schema in rule.when.items()):
            continue
        if not (limit := rule.up_to):
            return Ruling(rule.then, f"rule {number}", rule.message)
        key = pool_key(rule, limit)
        keys = {pool_key(one, one.up_to) for one in definition.rules if one.up_to}
        pool = Pool(limit, key[:FAMILY_LENGTH], frozenset(keys - {key}))
        share = max(arguments[limit.sum], 0)
        if reserved(pool) + Fraction(str(share)) <= Fraction(str(limit.total)):
            return Ruling(rule.then, f"rule {number}", rule.message, key, share)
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
