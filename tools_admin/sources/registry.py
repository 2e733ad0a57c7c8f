"""The kinds of source."""

from tools_admin.exceptions import COMPLAINTS, CatalogError
from tools_admin.models import Source
from tools_admin.sources.base import Kind
from tools_admin.sources.documents.backend import Documents
from tools_admin.sources.http.backend import Http
from tools_admin.sources.mcp.backend import Mcp
from tools_admin.sources.python.backend import Python

KINDS: list[Kind] = [Http(), Mcp(), Documents()]
# Python tools have no stored source, so nobody can choose this kind for one.
PYTHON = Python()


def named(name: str) -> Kind:
    for kind in KINDS:
        if kind.name == name:
            return kind
    expected = " or ".join(repr(kind.name) for kind in KINDS)
    raise CatalogError(f"kind: {COMPLAINTS['literal_error'] % {'expected': expected}}")


def kind_of(source: Source | None) -> Kind:
    return named(source.config["kind"]) if source else PYTHON
