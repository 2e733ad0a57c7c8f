"""Files as tools take and return them. In a schema, one is `{type: string, format: file}`."""

import hashlib
import mimetypes
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from pydantic_core import core_schema

FORMAT = "file"
SCHEMA = {"type": "string", "format": FORMAT}
BYTES = "application/octet-stream"
HINT = "Refer to a file of this conversation by its id, such as file_1."


class File:
    """A file for a Python tool to take or return. The `media_type` follows the name if not given.

    The name of one that a user attached is theirs to choose, so never use it as a path.
    """

    def __init__(self, name: str, content: bytes | str, media_type: str = "") -> None:
        self.name = name
        self.content = content.encode() if isinstance(content, str) else bytes(content)
        self.media_type = media_type or mimetypes.guess_type(name)[0] or BYTES

    def __repr__(self) -> str:
        return f"<File {self.name!r}, {len(self.content):,} bytes of {self.media_type}>"

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.is_instance_schema(cls)

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> dict[str, Any]:
        return dict(SCHEMA)


def takes_files(schema: Any) -> bool:
    """Whether an argument is a file or a list of them, which it may be as one of its choices."""
    if not isinstance(schema, dict):
        return False
    inner = [schema.get("items"), *schema.get("anyOf", []), *schema.get("oneOf", [])]
    return schema.get("format") == FORMAT or any(map(takes_files, inner))


def with_hint(schema: dict[str, Any]) -> dict[str, Any]:
    return schema | {"description": f"{schema.get('description', '')} {HINT}".lstrip()}


def replaced(
    arguments: dict[str, Any], names: Iterable[str], change: Callable[[str], Any]
) -> dict[str, Any]:
    """The arguments, with each file's id in those of these `names` passed through `change`."""

    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(changed, value))
        return change(value) if isinstance(value, str) else value

    return arguments | {name: changed(arguments[name]) for name in names if name in arguments}


def ids_in(arguments: dict[str, Any], names: Iterable[str]) -> list[str]:
    found: list[str] = []
    replaced(arguments, names, found.append)
    return list(dict.fromkeys(found))
