"""Telling a file's format from its content."""

import re
from collections.abc import Collection

from tools_admin.readers import formats
from tools_admin.readers.parsers import archive
from tools_admin.readers.refusals import Unreadable

# Formats that cannot be read go by the name that people know them by.
SIGNATURES = {
    rb"\xff\xd8\xff": formats.JPEG,
    rb"\x89PNG": formats.PNG,
    rb"RIFF....WEBP": formats.WEBP,
    rb"\0...ftyp(avi[fs]|m[is]f1.{4,20}avi[fs])": "AVIF",
    rb"\0...ftyp(hei[cxms]|hev[cxms]|m[is]f1)": formats.HEIC,
    rb"\0...ftypqt": "MOV",
    rb"\0...ftyp": "MP4",
    rb"GIF8[79]a": "GIF",
    rb"II\*\0|MM\0\*": "TIFF",
    rb"BM....\0\0\0\0": "BMP",
    rb"Rar!\x1a": "RAR",
    rb"7z\xbc\xaf": "7z",
    rb"\x1f\x8b\x08": "gzip",
    rb"\{\\rtf": "RTF",
    rb"%PDF-": formats.PDF,
}
OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
PROLOGUE = r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+"
WEB_PAGE = re.compile(PROLOGUE + r"<(!doctype\s+html|html)[\s>]", re.IGNORECASE | re.DOTALL)
DRAWING = re.compile(PROLOGUE + r"<(!doctype\s+svg|svg)[\s>]", re.IGNORECASE | re.DOTALL)
KINDS_OF_TEXT = {formats.CSV, formats.TEXT, formats.MARKDOWN, formats.HTML}


def binary_format(content: bytes, claimed: str | None) -> str | None:
    if content.startswith(OLD_OFFICE):
        raise why_not_office(content)
    if content.startswith(b"PK\x03\x04"):
        return archive.format_of(content, claimed)
    for signature, kind in SIGNATURES.items():
        if re.match(signature, content, re.DOTALL):
            return kind
    # Programs that make PDFs may print something first, and viewers allow for that.
    if b"%PDF-" in content[:1024] and b"startxref" in content and claimed not in KINDS_OF_TEXT:
        return formats.PDF
    return None


def why_not_office(content: bytes) -> Unreadable:
    """A DOCX or XLSX with a password is wrapped in the container of the old formats."""
    is_encrypted = "EncryptedPackage".encode("utf-16-le") in content
    return Unreadable("encrypted" if is_encrypted else "old_office")


def text_format(text: str, claimed: str | None, allowed: Collection[str]) -> str:
    """Any text is valid Markdown and a valid table, so here the name has a say."""
    if claimed != formats.MARKDOWN and DRAWING.match(text):
        return "SVG"
    if claimed != formats.MARKDOWN and WEB_PAGE.match(text):
        claimed = formats.HTML
    return claimed if claimed in KINDS_OF_TEXT and claimed in allowed else formats.TEXT


def why_unknown(content: bytes, claimed: str | None, allowed: Collection[str]) -> Unreadable:
    """For a file that has no known signature and is not text."""
    if claimed in KINDS_OF_TEXT or not (claimed or b"\0" in content):
        return Unreadable("encoding")
    if claimed and claimed in allowed:
        return Unreadable("broken", format=formats.TITLES[claimed])
    return Unreadable("unknown", formats=formats.titles(allowed))
