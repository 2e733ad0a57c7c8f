"""From a document's bytes to plain data."""

from typing import Any

from django.utils.translation import gettext
from ruamel.yaml.nodes import ScalarNode, SequenceNode

from tools_admin import catalog_file

VALUE_KEYWORDS = ("enum", "const", "default", "example")
NUMBER_TAGS = {"tag:yaml.org,2002:int", "tag:yaml.org,2002:float"}


class CodesAsText(catalog_file.DatesAsText):
    """Beside `type: string`, an unquoted 007 or 1.10 means those characters, not 7 or 1.1."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        if any(key.value == "type" and value.value == "string" for key, value in node.value):
            for key, value in node.value:
                if key.value in VALUE_KEYWORDS:
                    keep_as_text(value.value if isinstance(value, SequenceNode) else [value])
        return super().construct_mapping(node, deep)


def keep_as_text(nodes: list[Any]) -> None:
    for node in nodes:
        if isinstance(node, ScalarNode) and node.tag in NUMBER_TAGS:
            node.tag = "tag:yaml.org,2002:str"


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
    return catalog_file.parse(content, as_json=first in {b"{", b"["}, constructor=CodesAsText)
