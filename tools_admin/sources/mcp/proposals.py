"""From an MCP server's description of its tools to definitions that a person can review."""

import re
from typing import Any

from django.utils.translation import gettext

from audit.lib.text import map_strings, storable, to_json
from tools_admin.definitions import checks
from tools_admin.definitions.proposal import Proposal
from tools_admin.definitions.tool_and_agent import OWN_TOOLS, Definition, Effect, Schema, digest
from tools_admin.exceptions import CatalogError
from tools_admin.lib import json_input
from tools_admin.sources import credentials

NAME_LENGTH = 64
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
    names = legal_names(list(named))
    return [proposal(key, names[key], tool, secrets) for key, tool in named.items()] + nameless


def legal_names(remotes: list[str]) -> dict[str, str]:
    """A name that is legal stays. No name depends on the order of the server's list."""
    names = {
        one: one for one in remotes if checks.TOOL_NAME.fullmatch(one) and one not in OWN_TOOLS
    }
    taken = {*OWN_TOOLS, *names}
    for remote in sorted(set(remotes) - names.keys()):
        stem = re.sub(r"[^A-Za-z0-9_-]+", "_", remote).strip("_-")
        name = (stem if stem[:1].isalpha() else f"tool_{stem}")[:NAME_LENGTH]
        while name in taken or name == "tool_":
            suffix = f"_{digest([remote, name])[:6]}"
            name = name[: NAME_LENGTH - len(suffix)].rstrip("_") + suffix
        names[remote] = name
        taken.add(name)
    return names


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
