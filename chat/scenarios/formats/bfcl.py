"""Cases of the Berkeley Function Calling Leaderboard, as scenarios with their own tools."""

from pathlib import Path
from typing import Any

from chat.llm.transcript import legal_name
from tools_admin.definitions import schemas
from tools_admin.exceptions import CatalogError
from tools_admin.files import reader

TYPES = {"dict": "object", "float": "number", "tuple": "array"}
# Among an argument's accepted values, this one means that it may be left out.
LEFT_OUT = ""


def read(path: Path, answers: Path | None) -> dict[str, Any]:
    """Convert a file of cases to a scenario file's data. Cases of irrelevance expect no call."""
    answers = answers or path.parent / "possible_answer" / path.name
    cases, entries = lines_of(path), []
    has_answers = not all("irrelevance" in str(case.get("id")) for case in cases)
    truths: dict[Any, Any] = (
        {one.get("id"): one.get("ground_truth") for one in lines_of(answers)} if has_answers else {}
    )
    for number, case in enumerate(cases, 1):
        try:
            entries.append(
                as_scenario(case, [] if "irrelevance" in case["id"] else truths[case["id"]])
            )
        except (KeyError, TypeError, ValueError, AttributeError):
            raise CatalogError(
                f"Case {number} of {path} is not a BFCL case of one turn with an answer."
            ) from None
    return {"scenarios": entries}


def lines_of(path: Path) -> list[dict[str, Any]]:
    content = reader.content_of(path)
    if len(content) > reader.MAX_BYTES:
        raise CatalogError(f"Cannot read {path}: it is larger than {reader.MAX_BYTES:,} bytes.")
    found = []
    for number, line in enumerate(content.splitlines(), 1):
        try:
            if line.strip():
                found.append(dict(reader.parse(line, as_json=True)))
        except (ValueError, TypeError):
            raise CatalogError(
                f"Cannot read {path}: line {number} is not a JSON object in UTF-8."
            ) from None
    return found


def as_scenario(case: dict[str, Any], truth: list[dict[str, Any]]) -> dict[str, Any]:
    (messages,) = case["question"]

    def said_by(role: str) -> str:
        return "\n\n".join(one["content"] for one in messages if one["role"] == role)

    return {
        "name": case["id"],
        "note": "From the Berkeley Function Calling Leaderboard.",
        "instructions": said_by("system"),
        "say": said_by("user"),
        "tools": [
            {
                "name": legal_name(tool["name"]),
                "description": tool["description"],
                "parameters": as_schema(tool["parameters"]),
            }
            for tool in case["function"]
        ],
        "expect": [
            {
                "tool": legal_name(name),
                "arguments": {key: one_of(values) for key, values in arguments.items()},
            }
            for call in truth
            for name, arguments in call.items()
        ],
        "any_order": True,
        "until": "calls",
    }


def as_schema(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    schema = schemas.map_parts(
        {key: one for key, one in part.items() if key != "optional"}, as_schema
    )
    if schema.get("type") == "any":
        del schema["type"]
    elif "type" in schema:
        schema["type"] = TYPES.get(schema["type"], schema["type"])
    return schema


def one_of(accepted: Any) -> Any:
    accepted = accepted if isinstance(accepted, list) else [accepted]
    optional = (
        {"$optional": True} if LEFT_OUT in accepted or None in accepted or not accepted else {}
    )
    return {"$any_of": [as_matcher(one) for one in accepted], **optional}


def as_matcher(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: one_of(accepted) for key, accepted in value.items()}
    if isinstance(value, list):
        return [as_matcher(item) for item in value]
    return {"$like": value} if isinstance(value, str) else value
