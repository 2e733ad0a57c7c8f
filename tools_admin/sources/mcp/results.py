"""From the result of an MCP call to the JSON data that the model is given."""

import base64
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from django.utils.translation import gettext_noop

from audit.lib.text import as_text, to_json
from tools_admin.definitions.result_fields import Note
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.definitions.tool_files import BYTES, File
from tools_admin.exceptions import InDoubt, TryAgain
from tools_admin.lib import text_data
from tools_admin.sources import answers, returned_files

NOTHING = Note("(The tool returned nothing.)")


@dataclass(frozen=True)
class TakenOut:
    """A block that held a file."""

    stand_in: Any


def without_files(
    result: dict[str, Any],
    definition: Definition,
    secrets: list[str],
    returned: returned_files.Returned,
) -> dict[str, Any]:
    """Move images, sounds and blobs to `returned`."""
    if not isinstance(content := result.get("content"), list):
        return result
    blocks = [
        TakenOut(returned.add(file, secrets)) if (file := file_in(block, definition)) else block
        for block in content
    ]
    return result | {"content": blocks}


def file_in(block: Any, definition: Definition) -> File | None:
    match block:
        case {"type": "image" | "audio", "data": str(encoded)}:
            facts = block
        case {"resource": {"blob": str(encoded)} as facts}:
            pass
        case _:
            return None
    try:
        content = base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        return None
    kind = as_text(facts.get("mimeType") or BYTES)
    name = returned_files.name_for(unquote(as_text(facts.get("uri"))), definition.name, kind)
    return File(name, content, kind) if content else None


def answer_in(result: dict[str, Any], definition: Definition, secrets: list[str]) -> Any:
    content, structure = result.get("content"), result.get("structuredContent")
    failed = result.get("isError")
    if not isinstance(content, list) and structure is None and not failed:
        raise InDoubt(gettext_noop("The MCP server's answer is not the result of a tool."))
    parts = [shown(block) for block in content] if isinstance(content, list) else []
    if structure is not None:
        parts = with_structure(structure, parts)
    answer = parts[0] if len(parts) == 1 else parts
    if not failed:
        return answer if parts else NOTHING
    reason = answer if parts else ""
    if definition.errors_change_nothing:
        said = answers.quoted(reason, definition.keep, secrets)
        raise TryAgain(gettext_noop("The tool reported a failure.") + said)
    # Servers report whatever a tool raises in this way, however far it had got.
    raise InDoubt(
        gettext_noop("The tool reported a failure, but may have made its change first."),
        answers.excerpt(reason, secrets),
    )


def with_structure(structure: Any, parts: list[Any]) -> list[Any]:
    """The structure, and then each part that is not a copy of it for older clients."""
    if isinstance(structure, dict | list):
        # The SDK lets through NaN and any depth.
        structure = text_data.from_json(to_json(structure))
    if isinstance(structure, dict) and list(structure) == ["result"]:
        # Servers wrap a plain value or a list like this, and may copy each item into a part.
        wrapped = structure["result"]
        if parts == [as_part(wrapped)] or (
            isinstance(wrapped, list) and parts == [as_part(item) for item in wrapped]
        ):
            return [structure]
    copy = as_part(structure)
    return [structure, *(part for part in parts if part != copy)]


def as_part(value: Any) -> Any:
    """What `shown` makes of a text that is a copy of this value."""
    return value if isinstance(value, dict | list) else text_data.from_json(as_text(value))


def shown(block: Any) -> Any:
    match block:
        case TakenOut(stand_in):
            return stand_in
        # Not by `type`, which may come after the point where a long result was cut.
        case {"text": str(text)} | {"resource": {"text": str(text)}}:
            return text_data.from_json(text)
        case {"type": "resource_link"}:
            return {key: str(block[key]) for key in ("uri", "name", "description") if key in block}
        case {"mimeType": str(kind)} | {"resource": {"mimeType": str(kind)}}:
            return Note(f"(content of type {kind}, which cannot be shown as text)")
    return Note("(content that cannot be shown as text)")
