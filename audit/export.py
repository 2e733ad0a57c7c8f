"""The log as JSON Lines or CSV, a line at a time."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from django.db.models import QuerySet

from audit import chain
from audit.lib.text import as_text, to_json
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
# Where a spreadsheet could see a formula begin: it may split on semicolons or tabs, not commas.
FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[ "\\]{0,20}[=+\-@＝＋－＠])""")
# Some readers take these for the end of a line.
LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def json_lines(events: QuerySet[Event]) -> Iterator[str]:
    for event in chain.in_order(events):
        amended = {"amended_in": event.amended_in} if event.amended_in else {}
        line = to_json(event.facts() | {"details": event.details, "seal": event.seal} | amended)
        yield line.translate(LINE_BREAKS) + "\n"


def csv_lines(events: QuerySet[Event]) -> Iterator[str]:
    yield csv_header([*COLUMNS, "details"])
    for event in chain.in_order(events):
        facts = event.facts()
        cells = [*(facts[column] for column in COLUMNS), event.details]
        yield csv_line(as_text(cell or "") for cell in cells)


def csv_header(names: Iterable[str]) -> str:
    """The first line, with the byte order mark that makes Excel read the file as UTF-8."""
    return "\ufeff" + csv_line(names)


def csv_line(cells: Iterable[object]) -> str:
    """One line of CSV, in which a spreadsheet takes no cell for a formula."""
    cells = [FORMULA.sub(r"\1'", str(cell)) for cell in cells]
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue()


FORMATS = {"jsonl": json_lines, "csv": csv_lines}
