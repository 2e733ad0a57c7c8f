"""From a document's bytes to plain data."""

import re
from typing import Any

from django.utils.translation import gettext

from tools_admin.files import reader, schema_typos, unquoted
from tools_admin.files.yaml_loader import Unquoted, Unreadable, comma_in_number

FLAGS = {"required", "nullable", "readOnly", "deprecated", "explode", "uniqueItems"}
# As YAML 1.1 reads them, which many documents are written for.
FLAG_WORDS = {"yes": True, "on": True, "no": False, "off": False}
NUMBER_WITH_COMMA = re.compile(r"-?[0-9]+,[0-9,.]+")


def meant(root: Any) -> Any:
    unquoted.settle_schemas(root, root)
    return tidied(root, "", is_needed=True)


def tidied(value: Any, above: str, *, is_needed: bool) -> Any:
    """An example or an extension that cannot be read is left out, and does not refuse the rest."""
    if isinstance(value, list):
        return [tidied(item, above, is_needed=is_needed) for item in value]
    if not isinstance(value, dict):
        value = value.likeliest if isinstance(value, Unquoted) else value
        return None if isinstance(value, Unreadable) and not is_needed else value
    for key, item in value.items():
        is_spare = above != "properties" and (key in {"example", "examples"} or key[:2] == "x-")
        if isinstance(item, str) and not is_spare and is_needed:
            if key in FLAGS:
                item = FLAG_WORDS.get(item.lower(), item)
            elif key in schema_typos.NUMBERS and NUMBER_WITH_COMMA.fullmatch(item):
                raise ValueError(schema_typos.located(value, key, comma_in_number(item)))
        value[key] = tidied(item, key, is_needed=is_needed and not is_spare)
    return value


def parsed(content: bytes) -> Any:
    # Past any byte order mark, and the zeros of UTF-16.
    first = content[:1000].lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n")[:1]
    if first == b"<":
        raise ValueError(
            gettext("it is a web page or XML; use the JSON or YAML file that the page shows")
        )
    if first == b"/":
        raise ValueError(gettext("it starts with a comment, which JSON does not allow"))
    if first == b"`":
        raise ValueError(gettext("it starts with a Markdown fence; remove the ``` lines"))
    return reader.parse(content, as_json=first in {b"{", b"["}, meant=meant)
