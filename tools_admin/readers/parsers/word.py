"""DOCX: headings, paragraphs, lists and tables in order, then notes, headers and footers."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from tools_admin.readers import formats
from tools_admin.readers.parsers.outline import Outline, one_line
from tools_admin.readers.parsers.word_styles import Numbering, Styles, setting
from tools_admin.readers.results import Read

PARAGRAPH, TABLE, ROW, CELL, TEXT, RUN = map(qn, ("w:p", "w:tbl", "w:tr", "w:tc", "w:t", "w:r"))
FORMULA_TEXT, TEXT_BOX = qn("m:t"), qn("w:txbxContent")
CHARACTERS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
REFERENCES = {qn("w:footnoteReference"): "", qn("w:endnoteReference"): "e"}
NOTES = {qn("w:footnote"): "", qn("w:endnote"): "e"}
# Settings, what a tracked change has removed, and the copy of a drawing for older programs.
UNSEEN = {
    *map(qn, ("w:pPr", "w:rPr", "w:sdtPr", "w:del", "w:moveFrom")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}


def parse(content: bytes) -> Read:
    document = docx.Document(BytesIO(content))
    parts: dict[str, list[Any]] = {}
    for relation in document.part.rels.values():
        if not relation.is_external:
            parts.setdefault(relation.reltype.rpartition("/")[2], []).append(relation.target_part)

    def roots(*kinds: str) -> list[Any]:
        return [parse_xml(part.blob) for kind in kinds for part in parts.get(kind, [])]

    styles = Styles(roots("styles"))
    walker = Walker(styles, Numbering(roots("numbering"), styles))
    outline = walker.outline
    walker.blocks(document.element.body)
    outline.end_section()
    outline.headings = {}
    for root in roots("footnotes", "endnotes"):
        for note in root.iterchildren(*NOTES):
            if text := walker.flat(note):
                outline.paragraph(f"[{NOTES[note.tag]}{note.get(qn('w:id'))}] {text}")
    for text in dict.fromkeys(map(walker.flat, roots("header", "footer"))):
        if not text.isdigit():  # A page's number.
            outline.paragraph(text)
    return outline.result(formats.DOCX, has_pictures="image" in parts)


def within(element: Any, *tags: str) -> Iterator[Any]:
    """The nearest descendants with these tags, through wrappers such as content controls."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in UNSEEN:
            yield from within(child, *tags)


def is_on(element: Any, path: str) -> bool:
    return setting(element, path, if_bare="1") not in (None, "0", "false", "off")


class Walker:
    def __init__(self, styles: Styles, numbering: Numbering) -> None:
        self.outline = Outline()
        self.styles = styles
        self.numbering = numbering

    def blocks(self, container: Any) -> None:
        for block in within(container, PARAGRAPH, TABLE):
            if block.tag == TABLE:
                self.outline.table(self.rows(block))
                continue
            depth, marker = self.numbering.next_marker(block)
            text, level = self.text(block), self.styles.heading_level(block)
            if level is not None and text.strip():
                self.outline.heading(level, f"{marker} {text}")
            elif marker:
                self.outline.item(depth, marker, text)
            else:
                self.outline.paragraph(text)

    def text(self, paragraph: Any) -> str:
        pieces = []
        for run in within(paragraph, RUN, FORMULA_TEXT):
            if run.tag == FORMULA_TEXT:
                pieces.append(run.text or "")
            elif not is_on(run, "w:rPr/w:vanish"):
                pieces += map(self.piece, within(run, TEXT, TEXT_BOX, *CHARACTERS, *REFERENCES))
        return "".join(pieces)

    def piece(self, element: Any) -> str:
        if element.tag == TEXT:
            return element.text or ""
        if element.tag == TEXT_BOX:
            return f"\n{self.flat(element)}\n"
        if element.tag in REFERENCES:
            return f"[{REFERENCES[element.tag]}{element.get(qn('w:id'))}]"
        return CHARACTERS[element.tag]

    def flat(self, container: Any) -> str:
        paragraphs = within(container, PARAGRAPH)
        texts = [f"{self.numbering.next_marker(one)[1]} {self.text(one)}" for one in paragraphs]
        return one_line(" ".join(texts))

    def rows(self, table: Any) -> Iterator[list[tuple[int, str]]]:
        """A cell that spans rows is repeated in each, so that a row can be read by itself."""
        above: dict[int, str] = {}
        for row in within(table, ROW):
            cells, column = {}, int(setting(row, "w:trPr/w:gridBefore") or 0)
            for cell in within(row, CELL):
                is_continued = setting(cell, "w:tcPr/w:vMerge", if_bare="continue") == "continue"
                cells[column] = above.get(column, "") if is_continued else self.flat(cell)
                column += int(setting(cell, "w:tcPr/w:gridSpan") or 1)
            yield list(cells.items())
            above = cells
