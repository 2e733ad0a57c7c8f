"""The formats that can be read, by their media types."""

from collections.abc import Collection
from pathlib import PurePosixPath

JPEG = "image/jpeg"
PNG = "image/png"
WEBP = "image/webp"
HEIC = "image/heic"
PDF = "application/pdf"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
CSV = "text/csv"
TEXT = "text/plain"
MARKDOWN = "text/markdown"
HTML = "text/html"

IMAGES = frozenset({JPEG, PNG, WEBP, HEIC})
# What may be attached to a message. Markdown and HTML are then taken as the text that they are.
ATTACHMENTS = IMAGES | {PDF, DOCX, XLSX, CSV, TEXT}
# What may be searched. A picture has no text, so a caller that wants them adds `IMAGES`.
DOCUMENTS = frozenset({PDF, DOCX, XLSX, CSV, TEXT, MARKDOWN, HTML})

# The usual one is first.
EXTENSIONS = {
    JPEG: (".jpg", ".jpeg", ".jfif"),
    PNG: (".png",),
    WEBP: (".webp",),
    HEIC: (".heic", ".heif"),
    PDF: (".pdf",),
    DOCX: (".docx",),
    XLSX: (".xlsx",),
    CSV: (".csv", ".tsv"),
    TEXT: (".txt", ".text", ".log"),
    MARKDOWN: (".md", ".markdown"),
    HTML: (".html", ".htm", ".xhtml"),
}
TITLES = {
    JPEG: "JPEG",
    PNG: "PNG",
    WEBP: "WebP",
    HEIC: "HEIC",
    PDF: "PDF",
    DOCX: "DOCX",
    XLSX: "XLSX",
    CSV: "CSV",
    TEXT: "TXT",
    MARKDOWN: "Markdown",
    HTML: "HTML",
}


def titles(allowed: Collection[str]) -> str:
    """Such as "PDF, DOCX", for people."""
    return ", ".join(title for kind, title in TITLES.items() if kind in allowed)


def extensions(allowed: Collection[str]) -> list[str]:
    """Such as ".pdf": for a file input's `accept`, or to choose among the files of a folder."""
    return [one for kind, its in EXTENSIONS.items() if kind in allowed for one in its]


def named_by(name: str) -> str | None:
    """The format that a file's name claims."""
    suffix = PurePosixPath(name).suffix.lower()
    return next((kind for kind, its in EXTENSIONS.items() if suffix in its), None)


def true_name(name: str, media_type: str) -> str:
    """The name with an extension that suits the content, so that a download opens as what it is."""
    claimed = named_by(name)
    if claimed == media_type:
        return name
    stem = name.rpartition(".")[0] if claimed and media_type != TEXT else name
    return stem + EXTENSIONS[media_type][0]
