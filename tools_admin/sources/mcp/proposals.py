"""From an MCP server's description of its tools to definitions that a person can review."""

import re
from typing import Any

from django.utils.translation import gettext

from audit.lib.text import map_strings, storable, to_json
from tools_admin.definitions import checks, names
from tools_admin.definitions.proposal import Proposal
from tools_admin.definitions.tool_and_agent import OWN_TOOLS, Definition, Effect, Schema
from tools_admin.exceptions import CatalogError
from tools_admin.lib import json_input
from tools_admin.sources import credentials

REMOTE_NAME_LENGTH = 200
DESCRIPTION_LENGTH = 10_000


def proposals(tools: list[Any], secrets: list[str]) -> list[Proposal]:
    named: dict[str, dict[str, Any]] = {}
    nameless = []
    for number, tool in enumerate(tools, 1):
        match tool:
            case {"name": str(name)} if name.isprintable() and 0 < len(name) <= REMOTE_NAME_LENGTH:
                named.setdefault(name, tool)
            case _:
                problem = (
                    gettext("name: expected 1 to %s printable characters") % REMOTE_NAME_LENGTH
                )
                nameless.append(Proposal(f"(tool {number})", problem=problem))
    new = names.replacements(named, "tool", OWN_TOOLS)
    found = [proposal(key, new.get(key, key), tool, secrets) for key, tool in named.items()]
    return found + nameless


def proposal(remote: str, name: str, tool: dict[str, Any], secrets: list[str]) -> Proposal:
    hinted = effect(hints_of(tool))
    try:
        tool = map_strings(credentials.hide(json_input.parse(to_json(tool)), secrets), storable)
        # `idempotentHint` is about equal arguments, and is no promise to honour a key.
        definition = Definition(
            name=name,
            remote=remote,
            description=description(tool, hints_of(tool)),
            parameters=parameters(tool.get("inputSchema") or {}),
            effect=hinted,
            untrusted=True,
            sends_out=True,
        )
        return Proposal(remote, checks.checked(definition))
    except (CatalogError, ValueError) as error:
        return Proposal(remote, problem=str(error), effect=hinted)
    except Exception as error:
        # A schema can trip the validator in many ways, and must not cost the other tools.
        problem = gettext("parameters: cannot be read (%s)") % type(error).__name__
        return Proposal(remote, problem=problem, effect=hinted)


def hints_of(tool: dict[str, Any]) -> dict[str, Any]:
    return tool["annotations"] if isinstance(tool.get("annotations"), dict) else {}


def description(tool: dict[str, Any], hints: dict[str, Any]) -> str:
    for text in (tool.get("description"), tool.get("title"), hints.get("title")):
        if isinstance(text, str) and text.strip():
            return text.strip()[:DESCRIPTION_LENGTH]
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", tool["name"]).strip()
    return f"{words.capitalize() or tool['name']}."


def parameters(schema: Any) -> Schema:
    if not isinstance(schema, dict):
        raise CatalogError(gettext("parameters: expected a JSON Schema object"))
    if isinstance(fields := schema.get("properties"), dict):  # `true` stands for any value.
        schema = schema | {"properties": {k: {} if v is True else v for k, v in fields.items()}}
    # Arguments are validated in one dialect, whichever the server names.
    return {
        keyword: part
        for keyword, part in schema.items()
        if keyword not in {"$schema", "$id"} and part is not None
    }


def effect(hints: dict[str, Any]) -> Effect:
    if hints.get("readOnlyHint") is True:
        return "read"
    return "write" if hints.get("destructiveHint") is False else "irreversible"
