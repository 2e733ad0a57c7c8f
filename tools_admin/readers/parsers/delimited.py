"""CSV, whatever its separator. Values stay as they were typed."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import islice
from typing import TYPE_CHECKING

from tools_admin.readers import formats, limits
from tools_admin.readers.parsers.outline import Outline
from tools_admin.readers.refusals import Unreadable
from tools_admin.readers.results import Read

if TYPE_CHECKING:
    from _csv import Reader

# The first wins a tie: commas are common inside values, and tabs are not.
SEPARATORS = "\t;,|"
EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
SAMPLE_ROWS = 200
NO_SEPARATOR = "\x01"  # Text never has this, or the next.
END = "\x02"


def parse(text: str) -> Read:
    csv.field_size_limit(limits.MAX_BYTES + 2)
    if hint := EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = separator_of(text)
    outline = Outline()
    outline.table(enumerate(row) for row in rows(text, separator))
    return outline.result(formats.CSV)


def split(text: str, separator: str) -> "Reader":
    return csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def separator_of(text: str) -> str:
    """The one that gives the most rows of one width. `csv.Sniffer` is misled by a title above."""
    sample = text[:100_000]

    def even_rows(separator: str) -> int:
        widths = Counter(map(len, islice(split(sample, separator), SAMPLE_ROWS)))
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(SEPARATORS, key=even_rows)
    return best if even_rows(best) and not is_one_column_of_numbers(sample) else NO_SEPARATOR


def is_one_column_of_numbers(sample: str) -> bool:
    """Under a header of one name, "1,50" is a price and not two values."""
    header, *values = sample.strip().splitlines()[:SAMPLE_ROWS]
    is_one_name = not set(header) & set(SEPARATORS)
    return is_one_name and all(re.fullmatch(r"(-?\d+(,\d+)?)?", one) for one in values)


def rows(text: str, separator: str) -> Iterator[list[str]]:
    """An unclosed quotation mark would silently swallow the rest, so a mark at the end shows it."""
    reader, line = split(f"{text}\n{END}", separator), 1
    for row in reader:
        if row == [END]:
            return
        if row and row[-1].endswith(END):
            raise Unreadable("quote", line=line)
        yield row
        line = reader.line_num + 1
