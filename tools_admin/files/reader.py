"""Reading JSON or YAML that people wrote, such as a catalog file, into plain data."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.utils.translation import gettext
from ruamel.yaml import YAMLError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from audit.lib import numbers
from audit.lib.text import storable, to_json
from tools_admin.exceptions import CatalogError
from tools_admin.files import catalog_values, schema_typos, yaml_loader, yaml_writer
from tools_admin.files.yaml_loader import (
    MAX_DEPTH,
    MAX_VALUES,
    Unquoted,
    Unreadable,
    at_line,
    too_big,
)

MAX_BYTES = 10_000_000
LINES_BACK = 5
STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*+"|(NaN|Infinity)')

# Gives unquoted values the types that this kind of file expects.
Meaning = Callable[[Any], Any]


class RepeatedKey(ValueError):
    pass


def content_of(path: Path) -> bytes:
    """Read the file up to one byte past the limit, which is enough for `parse` to refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise unreadable(path, error.strerror) from None


def read(path: Path, meant: Meaning | None = catalog_values.meant) -> Any:
    try:
        content = parse(content_of(path), as_json=path.suffix.lower() == ".json", meant=meant)
    except ValueError as error:
        raise unreadable(path, error) from None
    if content is None:
        raise unreadable(path, gettext("it is empty"))
    return content


def unreadable(path: Path, reason: object) -> CatalogError:
    return CatalogError(
        gettext("Cannot read %(path)s: %(error)s.") % {"path": path, "error": reason}
    )


def parse(content: bytes, *, as_json: bool, meant: Meaning | None = None) -> Any:
    """The data, or None if there is none. Raise ValueError with the reason, as half a sentence."""
    if len(content) > MAX_BYTES:
        raise ValueError(gettext("it is larger than %s bytes") % f"{MAX_BYTES:,}")
    try:
        text = content.decode(json.detect_encoding(content))
        return loaded(text, as_json, meant) if text.strip() else None
    except MarkedYAMLError as error:
        # Not the library's own message, which quotes lines that may hold a secret.
        problem = str(error.problem).partition(" with value")[0]
        line = error.problem_mark.line + 1
        reason = likely_cause(text, line) or at_line(line, problem)
    except json.JSONDecodeError as error:
        reason = likely_cause(text, error.lineno) or at_line(error.lineno, json_problem(error))
    except RecursionError:
        reason = too_big()
    except (ReaderError, UnicodeDecodeError):
        reason = gettext("it is not plain text; save it as UTF-8, without control characters")
    except (YAMLError, ValueError, AssertionError) as error:
        # The last is how the library meets %YAML 1.3.
        reason = str(error).partition("\n")[0]
    raise ValueError(reason)


def loaded(text: str, as_json: bool, meant: Meaning | None) -> Any:
    load = load_json if as_json else yaml_loader.load
    try:
        return plain(meant(load(text)) if meant else load(text))
    except schema_typos.IneffectiveLimit:
        # An export must open again, whatever a server or an earlier file put in its schemas.
        data = plain(load(text))
        if not is_as_exported(text, data, as_json=as_json):
            raise
        return data


def is_as_exported(text: str, data: Any, *, as_json: bool) -> bool:
    """Whether the text is exactly an export of this data, and so was not edited by hand."""
    exported = to_json(data, indent=2) + "\n" if as_json else yaml_writer.as_yaml(data)
    return text.replace("\r\n", "\n") == exported


def load_json(text: str) -> Any:
    constants = (found for found in STRING_OR_CONSTANT.finditer(text) if found[1])
    line, start = 1, 0

    def not_a_number(written: str) -> Unreadable:
        nonlocal line, start
        end = next(constants).start()
        line, start = line + text.count("\n", start, end), end
        return Unreadable(line, yaml_loader.no_equal(written))

    try:
        return json.loads(
            text,
            object_pairs_hook=without_repeats,
            parse_float=numbers.shortest,
            parse_constant=not_a_number,
        )
    except RepeatedKey:
        with suppress(YAMLError):
            yaml_loader.load(text)  # It finds the same key, and knows the line.
        raise


def json_problem(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith(("//", "/*", "#")):
        return gettext("a comment, which JSON does not allow")
    if rest.startswith(("}", "]")) and before.endswith(","):
        return gettext("a comma after the last item, which JSON does not allow")
    if rest.startswith(("“", "”", "„", "‘")):
        return yaml_loader.curly_quotes()
    if re.match(yaml_loader.ODD_SPACE, rest):
        return yaml_loader.odd_space()
    return f"{error.msg.removesuffix(' at')} (column {error.colno})"


def likely_cause(text: str, last_line: int) -> str:
    """Name a common slip in the last few lines, since a parser may stop well after it. Or ""."""
    lines = text.split("\n", last_line)[:last_line]
    for number, line in list(enumerate(lines, 1))[-LINES_BACK:]:
        if yaml_loader.ODD_SPACE_AS_SYNTAX.match(line.lstrip(" ")):
            return at_line(number, yaml_loader.odd_space())
        if line.startswith("```"):
            return at_line(number, gettext("a Markdown fence; remove the ``` lines"))
        if "\t" in line[: len(line) - len(line.lstrip())] and not text.lstrip().startswith("{"):
            return at_line(number, gettext("a tab; indent with spaces"))
    return ""


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise RepeatedKey(gettext('found duplicate key "%s"') % key)
        mapping[key] = value
    return mapping


def plain(document: Any) -> Any:
    """A copy that holds only JSON values. Raise ValueError for other values, or if too large."""
    count = 0

    def copy(value: Any, depth: int) -> Any:
        nonlocal count
        count += 1
        if depth > MAX_DEPTH or count > MAX_VALUES:
            raise ValueError(too_big())
        if isinstance(value, dict):
            return {copy(key, depth): copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [copy(item, depth + 1) for item in value]
        if isinstance(value, Unquoted):
            value = value.likeliest
        if isinstance(value, Unreadable):
            raise ValueError(str(value))
        if isinstance(value, str) and value != storable(value):
            raise ValueError(gettext("it holds a NUL or half of a surrogate pair"))
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError(yaml_loader.no_equal(repr(value)))
        return value

    return copy(document, 0)
