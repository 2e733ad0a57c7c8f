"""From YAML to data that still knows how it was written, since YAML's own reading can mislead.

`reader.plain` turns what is left of `Unquoted` and `Unreadable` into JSON or a refusal.
"""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from django.utils.translation import gettext
from ruamel.yaml import YAML
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.parser import ParserError
from ruamel.yaml.scanner import ScannerError

from audit.lib import numbers
from tools_admin.lib.languages import field_of

LARGE_YAML = 100_000
MAX_VALUES = 1_000_000
MAX_DEPTH = 64

TAG = "tag:yaml.org,2002:"
# JSON has no dates or bytes, so those stay as they are written. "value" is a bare =.
TEXT_TAGS = {"str", "timestamp", "value", "merge", "binary"}
# The keys whose values are sentences, in which a comma or "#1024" is part of the text.
PROSE = {"description", "summary", "title", "about", "done", "instructions", "message"}
PROSE |= {"note", "say", "error", "answer_has", "examples", "starters"}

ODD_SPACE = "[\xa0\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff]"
ODD_SPACE_AT_AN_END = re.compile(rf"\A{ODD_SPACE}|{ODD_SPACE}\Z")
ODD_SPACE_AS_SYNTAX = re.compile(rf"(?:-|(?:- +)?[\"']?[\w$-]+[\"']?:)?{ODD_SPACE}")
COLON = re.compile(r"\s*:")
UNSPACED_COLON = re.compile(r"[A-Za-z_$][\w$]*:(?!//)\S")
CURLY_QUOTES = re.compile(r"[“”„‘].*[“”’]")
NUMBER_AFTER_HASH = re.compile(r" #[A-Za-z-]{0,10}[0-9][^\r\n]*")
# Zip codes, telephone numbers and hashes. JSON writes no number like these.
CODE = re.compile(r"0[0-9_]+|0[xob].*|\+[0-9]{7,}")


@dataclass(frozen=True, slots=True)
class Unquoted:
    """A number or a boolean to YAML, which may have been meant as text: 007, 1.10, true."""

    text: str
    value: Any
    line: int

    @property
    def likeliest(self) -> Any:
        """The text if it looks like a code, else the value. For where no type is stated."""
        return self.text if CODE.fullmatch(self.text) else self.as_value

    @property
    def as_value(self) -> Any:
        if isinstance(self.value, float) and not math.isfinite(self.value):
            return Unreadable(self.line, no_equal(self.text))
        return self.value


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A value that cannot be read. It is refused only if used: an API's examples may not be."""

    line: int
    problem: str

    def __str__(self) -> str:
        return at_line(self.line, self.problem)


class Mapping(dict[str, Any]):
    """A dict that knows the line of each key."""

    __slots__ = ("lines",)
    lines: dict[str, int]


def at_line(line: int, problem: str) -> str:
    return gettext("line %(line)d: %(problem)s") % {"line": line, "problem": problem}


def no_equal(written: str) -> str:
    return gettext("%(value)s has no equal in JSON") % {"value": written}


def too_big() -> str:
    limits = {"depth": MAX_DEPTH, "values": f"{MAX_VALUES:,}"}
    return gettext("it goes past %(depth)s levels of nesting or %(values)s values") % limits


def odd_space() -> str:
    return gettext("a no-break or invisible space; type an ordinary space in its place")


def curly_quotes() -> str:
    return gettext('curly quotes; type straight ones (") in their place')


def load(text: str) -> Any:
    """Parse one YAML document. Raise ValueError or the library's own errors."""
    if len(text) > LARGE_YAML:
        # The C parser is several times faster, but refuses some valid YAML 1.2.
        with suppress(ScannerError, ParserError):
            check_nesting(text)
            return Reader(text, pure=False).document()
    return Reader(text, pure=True).document()


def check_nesting(text: str) -> None:
    """Refuse deep nesting, which would overflow the stack of the C parser."""
    depth = 0
    for event in YAML(typ="safe").parse(text):
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        if depth > MAX_DEPTH + 1:
            raise ValueError(too_big())


def is_plain(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style


def line_of(node: Node) -> int:
    return node.start_mark.line + 1


class Reader:
    """Builds the data from the library's nodes, with aliases and merges written out."""

    def __init__(self, text: str, *, pure: bool) -> None:
        self.text, self.yaml, self.count = text, YAML(typ="safe", pure=pure), 0

    def document(self) -> Any:
        root = self.yaml.compose(self.text)
        return root and self.value(root, None, 0)

    def value(self, node: Node, key: Node | None, depth: int) -> Any:
        """Convert a node to data. `key` is the nearest key above it."""
        self.count += 1
        if depth > MAX_DEPTH or self.count > MAX_VALUES:
            raise ValueError(too_big())
        tag = str(node.tag).removeprefix(TAG)
        if isinstance(node, MappingNode) and tag == "map":
            return self.mapping(node, depth + 1)
        if isinstance(node, SequenceNode) and tag == "seq":
            items = [self.value(item, key, depth + 1) for item in node.value]
            return (node.flow_style and self.split_number(node.value)) or items
        if isinstance(node, ScalarNode):
            if tag in TEXT_TAGS:
                return self.plain_text(node, key) if is_plain(node) else node.value
            if tag == "null":
                rest = "" if node.value or not key else self.after_hash(key.end_mark.index + 1)
                return rest.strip() if len(rest.split()) == 1 else None
            if tag in {"int", "float", "bool"}:
                with suppress(ValueError, KeyError, IndexError):
                    return Unquoted(node.value, self.number_or_boolean(node), line_of(node))
                if is_plain(node) and not node.value.strip("+-._"):
                    return node.value
        return Unreadable(line_of(node), no_equal(str(node.tag).replace(TAG, "!!")))

    def number_or_boolean(self, node: Node) -> Any:
        value = self.yaml.constructor.construct_object(node)
        is_decimal = isinstance(value, float) and math.isfinite(value) and ":" not in node.value
        return numbers.shortest(node.value.replace("_", "")) if is_decimal and value else value

    def after_hash(self, index: int) -> str:
        """The text at `index` that YAML takes for a comment, as in "Where is order #1024?"."""
        found = NUMBER_AFTER_HASH.match(self.text, index)
        return found[0].rstrip() if found else ""

    def plain_text(self, node: Node, key: Node | None) -> Any:
        text = node.value
        is_prose = key is not None and field_of(key.value) in PROSE
        if not (is_prose or text.isascii()):
            # Alone on its line, "name:" with such a space after it was meant as a key.
            could_be_key = not key or key.start_mark.line != node.start_mark.line
            if problem := pasted_character(text, could_be_key=could_be_key):
                return Unreadable(line_of(node), problem)
        is_sentence = is_prose or not key or " " in text
        return text + self.after_hash(node.end_mark.index) if is_sentence else text

    def split_number(self, items: list[Node]) -> Unreadable | None:
        """Refuse a number cut at its comma, as in [1,000] or [1,500, 2,500], but not [100,200]."""
        pairs = list(pairwise(items))
        is_spaced = any(b.start_mark.index - a.end_mark.index > 1 for a, b in pairs)
        for first, second in pairs:
            if is_plain(first) and is_plain(second) and len(first.value + second.value) < 20:
                written = self.text[first.start_mark.index : second.end_mark.index]
                if re.fullmatch(r"-?[1-9][0-9]{0,2},0[0-9]{2}(\.[0-9]+)?", written) or (
                    is_spaced and re.fullmatch(r"-?[1-9][0-9]?,[0-9]{3}(\.[0-9]+)?", written)
                ):
                    return Unreadable(line_of(first), comma_in_number(written))
        return None

    def mapping(self, node: MappingNode, depth: int) -> Any:
        found, merged = Mapping(), Mapping()
        found.lines, merged.lines = {}, {}
        before = None
        cuts = {}
        for key, item in node.value:
            line = line_of(key)
            if not isinstance(key, ScalarNode):
                return Unreadable(line, gettext("a key must be text; put quotes around { or ["))
            if is_plain(key) and (problem := pasted_character(key.value, could_be_key=True)):
                return Unreadable(line, problem)
            if node.flow_style and self.has_no_colon(key, item):
                if UNSPACED_COLON.match(key.value):
                    return Unreadable(line, gettext("put a space after the colon"))
                if before and is_plain(before[1]):
                    cuts[before[0].value] = *before, key
                    continue
            value, before = self.value(item, key, depth), (key, item)
            if str(key.tag) == f"{TAG}merge":
                before = None
                for other in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(other, Mapping):
                        return Unreadable(line, gettext("expected keys with values here"))
                    merged.update(other)
                    merged.lines.update(other.lines)
            elif key.value in found:
                raise ValueError(at_line(line, gettext('found duplicate key "%s"') % key.value))
            else:
                found[key.value], found.lines[key.value] = value, line
        merged.update(found, **{name: self.cut_at_comma(*cut) for name, cut in cuts.items()})
        merged.lines.update(found.lines)
        return merged

    def has_no_colon(self, key: Node, item: Node) -> bool:
        is_empty = is_plain(item) and not item.value
        return is_empty and not COLON.match(self.text, key.end_mark.index)

    def cut_at_comma(self, key: Node, value: Node, rest: Node) -> Any:
        """Rejoin prose that a comma between braces cut into a value and a key. Refuse the rest."""
        written = " ".join(self.text[value.start_mark.index : rest.end_mark.index].split())
        if field_of(key.value) in PROSE:
            return written
        if re.fullmatch(r"-?[0-9][0-9,.]*", written):
            return Unreadable(line_of(value), comma_in_number(written))
        problem = gettext(
            "a comma ends the value of %s, and what follows has none; "
            "put the whole value in quotes, or add the missing colon"
        )
        return Unreadable(line_of(value), problem % key.value)


def pasted_character(text: str, *, could_be_key: bool) -> str:
    """Name the odd space or curly quotes that pasting left in the text, or return ""."""
    if text.isascii():
        return ""
    if ODD_SPACE_AT_AN_END.search(text) or (could_be_key and ODD_SPACE_AS_SYNTAX.match(text)):
        return odd_space()
    return curly_quotes() if CURLY_QUOTES.fullmatch(text) else ""


def comma_in_number(written: str) -> str:
    return gettext("%s has a comma; write a number like 1000 or 19.99") % written
