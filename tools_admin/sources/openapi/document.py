"""A whole document: whether it can be read, how its service is signed in to, and its operations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext, gettext_lazy
from pydantic import ValidationError

from audit.lib.text import storable
from tools_admin.definitions import names
from tools_admin.definitions.proposal import Proposal
from tools_admin.definitions.tool_and_agent import OWN_TOOLS
from tools_admin.exceptions import CatalogError, reason_for
from tools_admin.lib import patterns
from tools_admin.sources.openapi import naming, security
from tools_admin.sources.openapi.all_of import Merger
from tools_admin.sources.openapi.operation import definition_of
from tools_admin.sources.openapi.parse import parsed
from tools_admin.sources.openapi.refs import Node, Spec, mapping, string

METHODS = {"get", "head", "options", "post", "put", "patch", "delete", "trace"}
MAX_OPERATIONS = 5000
# For trying all of a document's defaults and examples on its patterns.
MATCHING_SECONDS = 10
SUPPORTED = gettext_lazy("Swagger 2.0, OpenAPI 3.0 and OpenAPI 3.1")


@dataclass(frozen=True)
class Document:
    auth_hint: str
    proposals: list[Proposal]


def read(content: bytes) -> Document:
    try:
        root = parsed(content)
        check_kind(root)
    except ValueError as error:
        raise CatalogError(gettext("Cannot read the document: %s.") % error) from None
    spec = Spec(root)
    with patterns.time_limit(MATCHING_SECONDS):
        return Document(security.auth_hint(spec), list(proposals(spec)))


def check_kind(root: Any) -> None:
    if root is None:
        raise ValueError(gettext("it is empty"))
    version = mapping(root).get("openapi", mapping(root).get("swagger"))
    if version is None:
        raise ValueError(
            gettext("it has no openapi or swagger key at the top; %s can be read") % SUPPORTED
        )
    if not re.fullmatch(r"3(\.[01](\..*)?)?" if "openapi" in root else r"2(\.0)*", str(version)):
        raise ValueError(
            gettext("its version is %(version)s; %(supported)s can be read")
            % {"version": str(version)[:20], "supported": SUPPORTED}
        )
    items = [mapping(item) for item in mapping(root.get("paths")).values()]
    operations = sum(key.lower() in METHODS or key == "$ref" for item in items for key in item)
    if not operations:
        raise ValueError(gettext("it has no operations under paths"))
    if operations > MAX_OPERATIONS:
        raise ValueError(gettext("it has more than %s operations") % f"{MAX_OPERATIONS:,}")


def proposals(spec: Spec) -> Iterator[Proposal]:
    merger, taken = Merger(spec), set(OWN_TOOLS)
    for path, written in spec.root["paths"].items():
        if path.startswith("x-"):
            continue
        try:
            item = spec.followed(written)
        except CatalogError as error:
            yield Proposal(f"* {path}", problem=as_sentence(str(error)))
            continue
        for method in (key for key in item if key.lower() in METHODS):
            found = proposal(merger, method.upper(), path, item, item[method], taken)
            yield replace(found, tags=tags_of(item[method]))


def tags_of(operation: Any) -> tuple[str, ...]:
    tags = operation.get("tags") if isinstance(operation, dict) else None
    names = [tag for tag in tags if isinstance(tag, str)] if isinstance(tags, list) else []
    return tuple(" ".join(storable(name).split())[:100] for name in names[:20] if name.strip())


def proposal(
    merger: Merger, method: str, path: str, item: Node, written: Any, taken: set[str]
) -> Proposal:
    key = f"{method} {path}"
    try:
        operation = merger.spec.followed(written)
        wanted = naming.tool_name(string(operation.get("operationId")), method, path)
        name = names.unique(wanted, taken)
        taken.add(name)
        return Proposal(key, definition_of(merger, name, method, path, item, operation))
    except (CatalogError, ValidationError) as error:
        problem = reason_for(error)
    except RecursionError:
        problem = gettext("its schemas include one another too deeply")
    return Proposal(key, problem=as_sentence(problem))


def as_sentence(problem: str) -> str:
    return gettext("Cannot be imported: %s.") % problem
