"""What someone who may only reword a tool or an agent can change."""

from typing import Any

from tools_admin.definitions import schemas
from tools_admin.definitions.tool_and_agent import AgentDefinition, Definition

TOOL_FIELDS = {"name", "description", "examples", "labels"}
AGENT_FIELDS = {"name", "title", "instructions", "starters"}


def is_only_rewording(old: Any, new: Definition | AgentDefinition) -> bool:
    if isinstance(new, AgentDefinition):
        return old.without(AGENT_FIELDS) == new.without(AGENT_FIELDS)
    (old_rest, old_values), (new_rest, new_values) = apart(old), apart(new)
    if old_rest != new_rest or old_values.keys() - new_values.keys():
        return False
    return all(
        value in old_values[name]
        for name in old_values.keys() & guarded(new)
        for value in new_values[name]
    )


def added_values(old: Any, new: Definition | AgentDefinition) -> dict[str, list[Any]]:
    """By parameter, the allowed values that it did not have: a call can now do more with them."""
    if isinstance(new, AgentDefinition):
        return {}
    before, after = apart(old)[1], apart(new)[1]
    shared = (name for name in after if name in before)
    added = {name: [one for one in after[name] if one not in before[name]] for name in shared}
    return {name: values for name, values in added.items() if values}


def narrowed_values(old: Any, new: Definition | AgentDefinition) -> dict[str, list[Any]]:
    """By parameter that could be more before, the values that are left to it.

    Scenarios that use only those still pass, so the gate alone would not show it.
    """
    if isinstance(new, AgentDefinition):
        return {}
    before, after = apart(old)[1], apart(new)[1]
    return {
        name: values
        for name, values in after.items()
        if name in old.parameters["properties"]
        if name not in before or any(one not in values for one in before[name])
    }


def apart(definition: Definition) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """All but the wording and the parameters' allowed values, and then those values."""
    parameters = schemas.without(schemas.WORDING, definition.parameters)
    holders = {
        name: schemas.holder_of_values(part) for name, part in parameters["properties"].items()
    }
    values = {name: holder.pop("enum") for name, holder in holders.items() if "enum" in holder}
    return definition.model_dump(exclude=TOOL_FIELDS) | {"parameters": parameters}, values


def guarded(definition: Definition) -> set[str]:
    """A new value for one of these would reach another endpoint, or slip past a rule."""
    if definition.target:  # Any argument may choose what it reaches.
        return set(definition.parameters["properties"])
    request = definition.request
    addressing = [*request.placeholders, *request.headers] if request else []
    return {*addressing, *(name for rule in definition.rules for name in rule.arguments)}
