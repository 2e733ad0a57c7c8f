"""Gathering a document's headings, paragraphs and tables into sections, within the limits."""

import re
import unicodedata
from collections.abc import Iterable

from tools_admin.readers import limits
from tools_admin.readers.refusals import Unreadable
from tools_admin.readers.results import Read, Section

# Control codes, halves of surrogate pairs, and marks that only say where a line may break.
UNSEEN = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\ud800-\udfff\ufeff\ufffe]")
TERMINAL_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
MAX_HEADING = 200


def tidy(text: str) -> str:
    """One spelling for text that looks the same, so that a search finds it."""
    text = unicodedata.normalize("NFC", UNSEEN.sub("", TERMINAL_COLOURS.sub("", text)))
    text = text.replace("\xa0", " ").replace("\u202f", " ")
    lines = "\n".join(line.rstrip() for line in text.splitlines())
    return re.sub(r"\n{3,}", "\n\n", lines).strip("\n")


def one_line(text: str) -> str:
    return " ".join(tidy(text).split())


def check_cells(count: int) -> None:
    if count > limits.MAX_CELLS:
        raise Unreadable("cells", limit=limits.MAX_CELLS)


def check_characters(count: int) -> None:
    if count > limits.MAX_CHARACTERS:
        raise Unreadable("characters", limit=limits.MAX_CHARACTERS)


class Outline:
    def __init__(self) -> None:
        self.sections: list[Section] = []
        self.headings: dict[int, str] = {}
        self.is_heading_bare = False
        self.pieces: list[str] = []
        self.is_in_list = False
        self.characters = 0
        self.cells = 0

    def heading(self, level: int, text: str) -> None:
        text = one_line(text)
        if len(text) > MAX_HEADING:  # A paragraph in a heading's style.
            self.paragraph(text)
        elif text:
            self.end_section(before_level=level)
            self.headings = {at: one for at, one in self.headings.items() if at < level}
            self.headings[level] = text
            self.is_heading_bare = True

    def paragraph(self, text: str, *, is_item: bool = False) -> None:
        if text := tidy(text):
            self.count(text)
            self.pieces += ["\n" if is_item and self.is_in_list else "\n\n", text]
            self.is_in_list = is_item

    def item(self, depth: int, marker: str, text: str) -> None:
        if text := one_line(text):
            self.paragraph(f"{'  ' * depth}{marker} {text}", is_item=True)

    def table(self, rows: Iterable[Iterable[tuple[int, str]]]) -> None:
        """A row is its cells, each with its column's number. Empty rows and columns go."""
        filled, length = [], self.characters
        for row in rows:
            if cells := {at: text for at, cell in row if cell and (text := one_line(cell))}:
                filled.append(cells)
                self.cells += len(cells)
                length += sum(map(len, cells.values()))
                check_cells(self.cells)
                check_characters(length)
        columns = sorted({at for cells in filled for at in cells})
        places = {at: place for place, at in enumerate(columns)}
        lines, length = [], self.characters
        for cells in filled:
            used = columns[: places[max(cells)] + 1]
            lines.append(" | ".join(cells.get(at, "").replace("|", r"\|") for at in used))
            length += len(lines[-1])
            check_characters(length)
        self.paragraph("\n".join(lines))

    def count(self, text: str) -> None:
        self.characters += len(text)
        check_characters(self.characters)

    def end_section(self, *, page: int | None = None, before_level: int = 0) -> None:
        """A heading with nothing under it becomes text, so that its words are not lost."""
        if self.is_heading_bare and not self.pieces and before_level <= max(self.headings):
            self.paragraph(self.headings.popitem()[1])
        if self.pieces:
            heading = " > ".join(self.headings.values())
            self.count(heading)
            self.sections.append(Section("".join(self.pieces[1:]), heading, page))
        self.pieces, self.is_heading_bare = [], False

    def result(self, media_type: str, *, has_pictures: bool = False) -> Read:
        self.end_section()
        is_scan = has_pictures and not self.sections
        return Read(media_type, "", b"", tuple(self.sections), is_scan=is_scan)
