"""Small files in each format that can be read."""

import struct
from collections.abc import Callable
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
from openpyxl import Workbook
from PIL import Image

# Nothing that is installed can encode HEVC. These are the settings and the frame of `halves()`.
HEVC_SETTINGS = bytes.fromhex(
    "0103700000009000000000001ef000fcfdf8f800000f03600001001840010c01ffff03700000030090000003"
    "000003001eba0240610001002b42010103700000030090000003000003001ea010204165ba924a6b9b808683"
    "02000003003200000300021062000100074401c172b02240"
)
HEVC_FRAME = bytes.fromhex(
    "0000002d2801af1380e6a870d3fffe26947ffd3ae787e9e5d2d279bd9401fffd69a923fc2a1dffeb41394ac7"
    "fff4a4c0bf"
)
FULL_PAGE_PICTURE = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "


def halves() -> Image.Image:
    """Red on the left and blue on the right."""
    image = Image.new("RGB", (128, 64), "blue")
    image.paste("red", (0, 0, 64, 64))
    return image


def picture(image: Image.Image, format: str, **options) -> bytes:
    image.save(output := BytesIO(), format, **options)
    return output.getvalue()


def heic(*, quarter_turns: int = 0, exif: bytes = b"Exif\0\0") -> bytes:
    """`halves()`, to be turned anticlockwise."""

    def box(name: str, *parts: bytes) -> bytes:
        body = b"".join(parts)
        return struct.pack(">I4s", len(body) + 8, name.encode()) + body

    def header(start: int) -> bytes:
        places = [(1, start, len(HEVC_FRAME)), (2, start + len(HEVC_FRAME), len(metadata))]
        extents = [struct.pack(">HHHII", item, 0, 1, at, size) for item, at, size in places]
        kinds = [
            box("infe", struct.pack(">B3xHH4sx", 2, item, 0, kind))
            for item, kind in [(1, b"hvc1"), (2, b"Exif")]
        ]
        properties = box(
            "ipco",
            box("hvcC", HEVC_SETTINGS),
            box("ispe", struct.pack(">4xII", 128, 64)),
            box("irot", bytes([quarter_turns])),
        )
        return box("ftyp", b"heic\0\0\0\0mif1heic") + box(
            "meta",
            bytes(4),
            box("hdlr", bytes(8), b"pict", bytes(13)),
            box("pitm", struct.pack(">4xH", 1)),
            box("iloc", struct.pack(">4xBxH", 0x44, 2), *extents),
            box("iinf", struct.pack(">4xH", 2), *kinds),
            box("iref", bytes(4), box("cdsc", struct.pack(">HHH", 2, 1, 1))),
            box("iprp", properties, box("ipma", struct.pack(">4xIH4B", 1, 1, 3, 0x81, 2, 0x83))),
        )

    metadata = struct.pack(">I", 6) + exif
    return header(len(header(0)) + 8) + box("mdat", HEVC_FRAME, metadata)


def lines(*texts: str) -> str:
    """What draws these lines on a page of `pdf`."""
    return "BT /F 10 Tf 12 TL 50 750 Td " + " ".join(f"({text}) '" for text in texts) + " ET"


def pdf(*pages: str, trailer: str = "", catalog: str = "", on_page: str = "", more=()) -> bytes:
    """Each page is its drawing commands. The objects in `more` are numbered from 3."""
    first = 3 + len(more)
    kids = " ".join(f"{first + 2 * at} 0 R" for at in range(len(pages)))
    font = "<</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>> >> >>"
    objects = [
        f"<</Type /Catalog /Pages 2 0 R {catalog}>>",
        f"<</Type /Pages /Kids [{kids}] /Count {len(pages)}>>",
        *more,
    ]
    for page in pages:
        objects += [
            f"<</Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources {font} "
            f"/Contents {len(objects) + 2} 0 R {on_page}>>",
            f"<</Length {len(page)}>>\nstream\n{page}\nendstream",
        ]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, one in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{one}\nendobj\n"
    end = f"trailer\n<</Size {len(objects) + 1} /Root 1 0 R {trailer}>>\nstartxref\n{len(body)}"
    return f"{body}{table}{end}\n%%EOF\n".encode("latin-1")


def saved(document) -> bytes:
    document.save(output := BytesIO())
    return output.getvalue()


def word(*paragraphs: str) -> bytes:
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return saved(document)


def workbook(*rows: list) -> bytes:
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return saved(book)


def repacked(content: bytes, name: str, change: Callable[[bytes], bytes]) -> bytes:
    """The DOCX or XLSX with one part changed or added."""
    source = ZipFile(BytesIO(content))
    parts = {one: source.read(one) for one in source.namelist()}
    parts[name] = change(parts.get(name, b""))
    with ZipFile(output := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for one, part in parts.items():
            archive.writestr(one, part)
    return output.getvalue()
