"""Finding things in a document that may be sloppy, and following its references."""

from typing import Any
from urllib.parse import unquote

from django.utils.translation import gettext

from tools_admin.exceptions import CatalogError

Node = dict[str, Any]
MAX_HOPS = 32


def mapping(value: Any) -> Node:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


class Spec:
    def __init__(self, root: Node) -> None:
        self.root = root
        self.is_swagger = "openapi" not in root

    def target(self, reference: Any) -> Any:
        if not string(reference).startswith("#/"):
            raise CatalogError(
                gettext("it refers to %s, and other files are not fetched") % reference
            )
        found: Any = self.root
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            try:
                found = found[int(key) if isinstance(found, list) else key]
            except (LookupError, TypeError, ValueError):
                raise CatalogError(
                    gettext("it refers to %s, which is not in the document") % reference
                ) from None
        return found

    def followed(self, value: Any) -> Node:
        """What a `$ref` leads to, under any keys that stand beside it."""
        node = mapping(value)
        for _ in range(MAX_HOPS):
            if "$ref" not in node:
                return node
            beside = {key: item for key, item in node.items() if key != "$ref"}
            node = mapping(self.target(node["$ref"])) | beside
        raise CatalogError(gettext("its references lead in a circle"))
