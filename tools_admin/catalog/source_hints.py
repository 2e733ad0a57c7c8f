"""What a source says of a tool's risks. Stricter hints apply at once; laxer ones never do."""

from typing import Any

from audit import log
from tools_admin.access import policy
from tools_admin.catalog import plans, versions
from tools_admin.definitions.tool_and_agent import Definition, Rule
from tools_admin.exceptions import CatalogError
from tools_admin.models import Tool

Hints = dict[str, Any]

# For each hint, its values from the laxest to the strictest.
SCALES: dict[str, list[Any]] = {
    "effect": ["read", "write", "irreversible"],
    "idempotent": [True, False],
}
NOTE = "Made stricter by its source"


def stricter(new: dict[str, Any], old: dict[str, Any]) -> Hints:
    """Those hints of `new` that are stricter than `old` has them."""
    return {
        key: new[key]
        for key, scale in SCALES.items()
        if key in new and key in old and scale.index(new[key]) > scale.index(old[key])
    }


def tightened(definition: Definition, hints: Hints) -> Definition:
    """No laxer than the hints. Rules written for a milder effect ask for what the new one does."""
    changes = stricter(hints, definition.model_dump())
    if effect := changes.get("effect"):
        changes["rules"] = [at_least(rule, effect) for rule in definition.rules]
    return definition.model_copy(update=changes)


def at_least(rule: Rule, effect: str) -> Rule:
    usual = policy.BY_EFFECT[effect]
    return rule.model_copy(update={"then": usual}) if rule.then in {"run", "user"} else rule


def in_force(tool: Tool) -> Hints:
    """Those that its source imposed, and that no administrator has eased since."""
    return {key: hint for key, hint in tool.imposed.items() if tool.live.content[key] == hint}


def impose(tool: Tool, hints: Hints) -> Hints:
    """Make the live tool this strict, with no draft and no scenarios. Return what that changed."""
    live = tool.live.definition
    if not (changes := stricter(hints, live.model_dump())):
        return {}
    plan = plans.current()
    plan.update(tool, imposed=in_force(tool) | changes)
    try:
        definition = versions.checked(tool, tightened(live, changes))
    except CatalogError:
        # It was saved under other checks, and must not go on running as it is.
        plan.switch(log.SYSTEM, tool, enabled=False)
    else:
        versions.publish_untried(log.SYSTEM, tool, definition, NOTE)
    if tool.reviewed:
        plan.flag(tool, Tool.Flag.STRICTER)
    return changes
