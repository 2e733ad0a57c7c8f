"""What reading a file gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    """The text under one heading, on one page of a PDF, or on one sheet. It is never empty."""

    # Without its heading. Blank lines part paragraphs. A list's item or a table's row is one line.
    text: str
    # With those above it, as in "Returns > Damaged goods". For a sheet, its name. May be "".
    heading: str = ""
    # From 1, and only in a PDF.
    page: int | None = None


@dataclass(frozen=True)
class Read:
    """A file that was read. No text in it has a NUL or a lone surrogate."""

    # The true type of `content`. A HEIC picture has become a JPEG, or a PNG if it is transparent.
    media_type: str
    # The name that was given, with another extension if its own did not suit `media_type`.
    name: str
    # The bytes to keep: a document as it came, or a picture, upright and without metadata.
    content: bytes

    sections: tuple[Section, ...] = ()
    # Of a PDF: how many pages it has, and which are pictures with no text, or only a stamp.
    pages: int = 0
    scanned_pages: tuple[int, ...] = ()
    # A document that has pictures and no text at all.
    is_scan: bool = False

    # Of a picture: its size, and a JPEG for models and previews, at most 1,568 pixels a side.
    width: int = 0
    height: int = 0
    preview: bytes = b""
    preview_type: str = ""

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def text(self) -> str:
        """The whole document for a model, with headings, page numbers, and what is only a scan."""
        if self.is_scan:
            return "[This file is a scan or holds only pictures: it has no text that can be read.]"
        scan = "[This page is a scan or a picture. Any text in the picture cannot be read.]"
        sections = [*self.sections, *(Section(scan, page=page) for page in self.scanned_pages)]
        parts, page, heading = [], None, ""
        for section in sorted(sections, key=lambda one: one.page or 0):
            if section.page != page:
                parts.append(f"[Page {section.page}]")
            if section.heading and section.heading != heading:
                parts.append(f"# {section.heading}")
            parts.append(section.text)
            page, heading = section.page, section.heading
        return "\n\n".join(parts)
