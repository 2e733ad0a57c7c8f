"""From the result of an MCP call to the JSON data that the model is given."""

from typing import Any

from audit.text import as_text, to_json
from tools_admin.backends import credentials
from tools_admin.backends.answers import EXCERPT_LENGTH, parsed, quoted
from tools_admin.definition import Definition
from tools_admin.errors import InDoubt, TryAgain

NOTHING = "(The tool returned nothing.)"


def answer_in(result: dict[str, Any], definition: Definition, secrets: list[str]) -> Any:
    if result.get("resultType") == "input_required":
        raise InDoubt("The tool stopped to ask for input, which this application does not give.")
    content, structure = result.get("content"), result.get("structuredContent")
    failed = result.get("isError")
    if not isinstance(content, list) and structure is None and not failed:
        raise InDoubt("The MCP server's answer is not the result of a tool.")
    parts = [shown(block) for block in content] if isinstance(content, list) else []
    # Beside a structure, text is a copy for older clients; in a failure, it is the reason.
    if structure is not None and not (failed and parts):
        parts = [parsed(to_json(structure))]
    answer = credentials.hide(parts[0] if len(parts) == 1 else parts or NOTHING, secrets)
    if not failed:
        return answer
    reason = as_text(answer) if parts else ""
    if definition.errors_change_nothing:
        raise TryAgain(f"The tool reported a failure.{quoted(reason)}")
    # Servers report whatever a tool raises in this way, however far it had got.
    raise InDoubt(
        "The tool reported a failure, but may have made its change first.", reason[:EXCERPT_LENGTH]
    )


def shown(block: Any) -> Any:
    match block:
        # Not by `type`, which may come after the point where a long result was cut.
        case {"text": str(text)} | {"resource": {"text": str(text)}}:
            return parsed(text)
        case {"type": "resource_link"}:
            return {key: str(block[key]) for key in ("uri", "name", "description") if key in block}
        case {"mimeType": str(kind)} | {"resource": {"mimeType": str(kind)}}:
            return f"(content of type {kind}, which cannot be shown as text)"
    return "(content that cannot be shown as text)"
