"""The log as JSON Lines or CSV, a line at a time."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet

from audit import chain
from audit.lib.text import as_text, from_json, to_json
from audit.models import Event

COLUMNS = [
    "number",
    "at",
    "kind",
    "actor",
    "user",
    "subject",
    "status",
    "conversation",
    "turn",
    "call",
]
# Where a spreadsheet could see a formula begin, which may be after a semicolon or a tab, since it
# may split on those and not on commas.
FORMULA = re.compile(r"""([;\t\r\n])(?=[ "\\]{0,20}[=+\-@＝＋－＠])""")
# Some readers take these for the end of a line.
LINE_BREAKS = {chr(code): f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def details_of(row: Any) -> Any:
    return None if row.body is None else from_json(row.body)


def json_lines(events: QuerySet[Event]) -> Iterator[str]:
    for row in chain.rows_in_order(events):
        amended = {"amended_in": row.amended_in} if row.amended_in else {}
        line = to_json(Event.facts(row) | {"details": details_of(row), "seal": row.seal} | amended)
        for character, escaped in LINE_BREAKS.items():  # `translate` is slow outside ASCII.
            line = line.replace(character, escaped)
        yield line + "\n"


def csv_lines(events: QuerySet[Event]) -> Iterator[str]:
    yield csv_header([*COLUMNS, "details"])
    for row in chain.rows_in_order(events):
        facts = Event.facts(row)
        cells = [facts[column] or "" for column in COLUMNS]
        yield csv_line([*cells, as_text(details_of(row) or "")])


def csv_header(names: Iterable[str]) -> str:
    """The first line, with the byte order mark that makes Excel read the file as UTF-8."""
    return "\ufeff" + csv_line(names)


def csv_line(cells: Iterable[object]) -> str:
    """One line of CSV, in which a spreadsheet takes no cell for a formula."""
    texts = list(map(str, cells))
    # A cell's start is treated as if it followed a tab. One search clears nearly every line.
    if FORMULA.search("\t" + "\t".join(texts)):
        texts = [FORMULA.sub(r"\1'", f"\t{text}")[1:] for text in texts]
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(texts)
    return line.getvalue()


FORMATS = {"jsonl": json_lines, "csv": csv_lines}
