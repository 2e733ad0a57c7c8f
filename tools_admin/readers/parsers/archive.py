"""The ZIP archive that a DOCX or an XLSX is: which it is, and whether it is safe to open."""

from contextlib import suppress
from io import BytesIO
from typing import IO, NoReturn
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from tools_admin.readers import formats, limits
from tools_admin.readers.refusals import Unreadable

CONTENT_TYPES = "[Content_Types].xml"
MAIN_PARTS = {
    b"wordprocessingml.document.main+xml": formats.DOCX,
    b"spreadsheetml.sheet.main+xml": formats.XLSX,
    b"presentationml.presentation.main+xml": "PPTX",
    b"document.macroEnabled.main+xml": "DOCM",
    b"sheet.macroEnabled.main+xml": "XLSM",
    b"sheet.binary.macroEnabled.main": "XLSB",
    b"wordprocessingml.template.main+xml": "DOTX",
    b"spreadsheetml.template.main+xml": "XLTX",
}
STRICT = "http://purl.oclc.org/ooxml/"


class Root(Exception):
    """The first element of an XML part, after which nothing can be declared."""


def format_of(content: bytes, claimed: str | None) -> str:
    try:
        archive = ZipFile(BytesIO(content))
    except BadZipFile:
        if b"PK\x05\x06" in content[-1024:]:
            raise
        title = formats.TITLES[claimed] if claimed in (formats.DOCX, formats.XLSX) else "ZIP"
        raise Unreadable("cut", format=title) from None
    if CONTENT_TYPES not in archive.namelist():
        return "OpenDocument" if b"vnd.oasis.opendocument" in content[:100] else "ZIP"
    check(archive)
    declared = archive.read(CONTENT_TYPES)
    return next((kind for part, kind in MAIN_PARTS.items() if part in declared), "ZIP")


def check(archive: ZipFile) -> None:
    """`zipfile` never gives more of a part than its stated size, so those can be trusted."""
    parts = archive.infolist()
    if len(parts) > limits.MAX_PARTS:
        raise Unreadable("parts", limit=limits.MAX_PARTS)
    if sum(part.file_size for part in parts) > limits.MAX_UNPACKED_BYTES:
        raise Unreadable("unpacked", limit=limits.MAX_UNPACKED_BYTES // limits.MB)
    if any(part.flag_bits & 1 for part in parts):
        raise Unreadable("encrypted")
    for part in parts:
        if not part.filename.lower().endswith(".svg"):  # These often have a DTD, and are not read.
            with archive.open(part) as stream:
                check_prologue(stream)


def check_prologue(stream: IO[bytes]) -> None:
    def on_doctype(*_: object) -> NoReturn:
        raise Unreadable("entities")

    def on_element(name: str, _: object) -> NoReturn:
        raise Unreadable("strict_office") if name.startswith(STRICT) else Root

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartDoctypeDeclHandler = on_doctype
    parser.StartElementHandler = on_element
    with suppress(Root, expat.ExpatError):  # Not every part is XML.
        parser.ParseFile(stream)
