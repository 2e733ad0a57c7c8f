"""Cutting a document's sections into passages, in one pass."""

import re
from collections.abc import Iterator

from audit.lib.text import without_control_codes
from tools_admin.readers import Read, formats
from tools_admin.search import Piece

# In characters. Five of the longest fit one page of a tool's result.
SHORTEST, LONGEST = 250, 1200
LONGEST_HEADING, LONGEST_HEADER = 200, 300

PARAGRAPH, LINE, WORD = re.compile(r"\n\s*\n"), re.compile(r"\n"), re.compile(r"\s")
# Not after an initial, and not before a small letter, as in "e.g. this".
SENTENCE = re.compile(r"(?<!\b\w)[.!?…][\"'”»)]?\s(?![a-zа-яё])|[。！？]")
# The best places to cut come first. On a page, a line ends wherever the margin is.
GAPS = [PARAGRAPH, LINE, SENTENCE, WORD]
GAPS_ON_A_PAGE = [PARAGRAPH, SENTENCE, LINE, WORD]


def pieces_of(read: Read) -> Iterator[Piece]:
    """No passage spans two sections. Each passage of a table starts with the table's header."""
    is_table = read.media_type in {formats.CSV, formats.XLSX}
    for section in read.sections:
        text = without_control_codes(section.text)
        header = header_of(text) if is_table else ""
        text = text.removeprefix(header)
        heading = shortened(without_control_codes(section.heading))
        for part in cut(text, LONGEST - len(header), GAPS_ON_A_PAGE if section.page else GAPS):
            yield Piece(header + part, heading, section.page)


def header_of(table: str) -> str:
    """Its first row of several cells, with any title above that. Empty if that is too long."""
    end = table.find("\n", max(table.find(" | "), 0), LONGEST_HEADER)
    return table[: end + 1]


def shortened(heading: str) -> str:
    """Its end is the heading nearest to the text."""
    return heading if len(heading) <= LONGEST_HEADING else f"…{heading[1 - LONGEST_HEADING :]}"


def cut(text: str, longest: int, gaps: list[re.Pattern[str]]) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = len(text)
        if end - start > longest:
            end = last_gap(text, start + SHORTEST, min(start + longest, end - SHORTEST), gaps)
        if part := text[start:end].strip():
            yield part
        start = end


def last_gap(text: str, earliest: int, latest: int, gaps: list[re.Pattern[str]]) -> int:
    for gap in gaps:
        if ends := [found.end() for found in gap.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest
