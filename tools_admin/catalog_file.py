"""Reading JSON or YAML that people wrote, such as a catalog file, into plain data."""

import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.utils.translation import gettext
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent
from ruamel.yaml.parser import ParserError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import ScannerError

from audit.text import as_text, storable
from tools_admin.errors import CatalogError

MAX_BYTES = 10_000_000
LARGE_YAML = 100_000
MAX_VALUES = 1_000_000
MAX_DEPTH = 64


class DatesAsText(SafeConstructor):
    """JSON has no dates, so 2030-01-01 in an enum means the string."""


# YAML's "value" type is a bare =, as in a list of operators.
for tag in "timestamp", "value":
    DatesAsText.add_constructor(f"tag:yaml.org,2002:{tag}", SafeConstructor.construct_yaml_str)


def content_of(path: Path) -> bytes:
    """One byte past the limit is enough for `parse` to refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise unreadable(path, error.strerror) from None


def read(path: Path) -> Any:
    try:
        return parse(content_of(path), as_json=path.suffix.lower() == ".json")
    except ValueError as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, reason: object) -> CatalogError:
    return CatalogError(
        gettext("Cannot read %(path)s: %(error)s.") % {"path": path, "error": reason}
    )


def parse(content: bytes, *, as_json: bool, constructor: type = DatesAsText) -> Any:
    """Raise ValueError with the reason, as half a sentence."""
    if len(content) > MAX_BYTES:
        raise ValueError(gettext("it is larger than %s bytes") % f"{MAX_BYTES:,}")
    try:
        if as_json:
            return plain(json.loads(content, object_pairs_hook=without_repeats))
        return plain(load_yaml(content, constructor))
    except MarkedYAMLError as error:
        # Not the library's own message, which quotes lines that may hold a secret.
        problem = str(error.problem).partition(" with value")[0]
        line = error.problem_mark.line + 1
        reason = gettext("line %(line)d: %(problem)s") % {"line": line, "problem": problem}
    except RecursionError:
        reason = too_big()
    except (ReaderError, UnicodeDecodeError):
        reason = gettext("it is not plain text; save it as UTF-8, without control characters")
    except (YAMLError, ValueError, TypeError, KeyError, AssertionError) as error:
        # The last three are how the library meets a map as a key, !!bool maybe, or %YAML 1.3.
        reason = str(error).partition("\n")[0]
    raise ValueError(reason)


def too_big() -> str:
    limits = {"depth": MAX_DEPTH, "values": f"{MAX_VALUES:,}"}
    return gettext("it goes past %(depth)s levels of nesting or %(values)s values") % limits


def load_yaml(content: bytes, constructor: type) -> Any:
    if len(content) > LARGE_YAML:
        # The C parser is several times faster, but refuses some valid YAML 1.2.
        with suppress(ScannerError, ParserError):
            check_nesting(content)
            return loader(constructor, pure=False).load(content)
    return loader(constructor, pure=True).load(content)


def loader(constructor: type, *, pure: bool) -> YAML:
    yaml = YAML(typ="safe", pure=pure)
    yaml.Constructor = constructor
    return yaml


def check_nesting(content: bytes) -> None:
    """The C parser has no limit of its own, and would overflow the stack."""
    depth = 0
    for event in YAML(typ="safe").parse(content):
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        if depth > MAX_DEPTH + 1:
            raise ValueError(too_big())


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(gettext('found duplicate key "%s"') % key)
        mapping[key] = value
    return mapping


def plain(document: Any) -> Any:
    """A copy with YAML's aliases written out, refused if it is not JSON of a sane size."""
    count = 0

    def copy(value: Any, depth: int) -> Any:
        nonlocal count
        count += 1
        if depth > MAX_DEPTH or count > MAX_VALUES:
            raise ValueError(too_big())
        if isinstance(value, dict):
            return {copy(as_text(key), depth): copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [copy(item, depth + 1) for item in value]
        if isinstance(value, str):
            if value != storable(value):
                raise ValueError(gettext("it holds a NUL or half of a surrogate pair"))
        elif not (value is None or isinstance(value, int) or is_finite(value)):
            raise ValueError(gettext("%(value)s has no equal in JSON") % {"value": repr(value)})
        return value

    return copy(document, 0)


def is_finite(value: Any) -> bool:
    return isinstance(value, float) and math.isfinite(value)
