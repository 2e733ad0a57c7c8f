"""HTML: the headings, paragraphs, lists and tables of a page, without what surrounds them."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from tools_admin.readers import formats
from tools_admin.readers.parsers.outline import Outline, one_line
from tools_admin.readers.refusals import Unreadable
from tools_admin.readers.results import Read

# `hidden` and `aria-hidden` stay: a help page keeps its folded answers so.
NOT_CONTENT = """
    script, style, noscript, template, svg, canvas, iframe, object, audio, video, select, textarea,
    nav, dialog, [role=navigation], [role=banner], [role=contentinfo], [role=search], a.headerlink,
    .navbar, .nav, .breadcrumb, .breadcrumbs, #nav, #navigation,
    body > header:not(:has(h1)), body > footer, body > div > footer
"""
HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCKS = {
    *HEADINGS,
    *("address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "div"),
    *("dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend"),
    *("li", "main", "ol", "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"),
}
MAX_SPAN = 1000


def parse(source: str | bytes) -> Read:
    page = LexborHTMLParser(source, encoding=True)
    if isinstance(source, bytes) and (b"\0" in source or "\ufffd" in (page.html or "")):
        raise Unreadable("encoding")
    main = page.css("main, [role=main]")
    root = main[0] if len(main) == 1 else page.body
    walker = Walker()
    if root is None:
        return walker.outline.result(formats.HTML)
    walker.skipped = {node.mem_id for node in page.css(NOT_CONTENT)}
    title = page.css_first("head > title")
    if title and not root.css_first("h1"):
        walker.outline.heading(1, title.text())
    walker.block(root)
    found = walker.outline
    if not found.characters:  # A title alone is not the page's text.
        found = Outline()
    return found.result(formats.HTML, has_pictures=root.css_first("img") is not None)


def number(node: LexborNode, attribute: str, default: int) -> int:
    value = (node.attributes.get(attribute) or "").strip()
    return int(value) if re.fullmatch("[0-9]{1,9}", value) else default


class Walker:
    def __init__(self) -> None:
        self.outline = Outline()
        self.skipped: set[int] = set()
        self.words: list[str] = []
        self.depth = 0
        # Of the list item that is being read, until its first line is written.
        self.marker = ""

    def children(self, node: LexborNode) -> list[LexborNode]:
        return [one for one in node.iter(include_text=True) if one.mem_id not in self.skipped]

    def block(self, node: LexborNode) -> None:
        self.end_paragraph()
        for child in self.children(node):
            self.visit(child)
        self.end_paragraph()

    def visit(self, node: LexborNode) -> None:
        if node.is_text_node:
            self.words.append(re.sub(r"\s+", " ", node.text_content or ""))
        elif node.tag == "br":
            self.words.append("\n")
        elif node.tag in BLOCKS:
            self.end_paragraph()
            self.visit_block(node)
        else:
            for child in self.children(node):
                self.visit(child)
            self.words.append(afterword(node))

    def visit_block(self, node: LexborNode) -> None:
        if node.tag in HEADINGS:
            self.outline.heading(HEADINGS[node.tag], self.flat(node))
        elif node.tag in ("ul", "ol"):
            self.items(node)
        elif node.tag == "pre":
            self.outline.paragraph(node.text())
        elif node.tag == "table" and not node.css_first("td table, td h1, td h2, td h3"):
            if caption := node.css_first("caption"):
                self.block(caption)
            self.outline.table(self.rows(node))
        else:  # Also a table that only lays the page out.
            self.block(node)

    def end_paragraph(self) -> None:
        text = "\n".join(map(one_line, "".join(self.words).split("\n")))
        self.words = []
        if not text.strip():
            return
        if self.depth:
            self.outline.item(self.depth - 1, self.marker or " ", text)
            self.marker = ""
        else:
            self.outline.paragraph(text)

    def items(self, node: LexborNode) -> None:
        count = number(node, "start", 1)
        self.depth += 1
        for child in self.children(node):
            if child.tag == "li":
                count = number(child, "value", count)
                self.marker = f"{count}." if node.tag == "ol" else "-"
                count += 1
            self.visit(child)
        self.end_paragraph()
        self.depth -= 1

    def rows(self, table: LexborNode) -> Iterator[list[tuple[int, str]]]:
        """A cell that spans rows is repeated in each, so that a row can be read by itself."""
        spanning: dict[int, tuple[int, str]] = {}
        for at, row in enumerate(table.css("tr")):
            spanning = {column: one for column, one in spanning.items() if one[0] > at}
            cells, column = {column: text for column, (_, text) in spanning.items()}, 0
            for cell in self.children(row):
                if cell.tag not in ("td", "th"):
                    continue
                while column in cells:
                    column += 1
                text, height = self.flat(cell), number(cell, "rowspan", 1)
                for _ in range(min(number(cell, "colspan", 1), MAX_SPAN) or 1):
                    cells[column], spanning[column] = text, (at + height, text)
                    column, text = column + 1, ""
            yield list(cells.items())

    def flat(self, node: LexborNode) -> str:
        if node.is_text_node:
            return node.text_content or ""
        text = "".join([self.flat(child) for child in self.children(node)]) + afterword(node)
        return f" {text} " if node.tag in BLOCKS or node.tag == "br" else text


def afterword(node: LexborNode) -> str:
    """What a picture shows, or where a link leads if that is an address that works anywhere."""
    if node.tag == "img" and (description := node.attributes.get("alt")):
        return f" {one_line(description)} "
    if node.tag == "a":
        address = one_line(node.attributes.get("href") or "")
        if address.startswith(("https://", "http://")) and node.text().strip() not in address:
            return f" ({address})"
    return ""
