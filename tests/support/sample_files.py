"""Small files in each format that can be read."""

from collections.abc import Callable
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pillow_heif
from openpyxl import Workbook
from PIL import Image

FULL_PAGE_PICTURE = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "


def halves() -> Image.Image:
    """Red on the left and blue on the right."""
    image = Image.new("RGB", (128, 64), "blue")
    image.paste("red", (0, 0, 64, 64))
    return image


def picture(image: Image.Image, format: str, **options) -> bytes:
    image.save(output := BytesIO(), format, **options)
    return output.getvalue()


def heic(**options) -> bytes:
    pillow_heif.from_pillow(halves()).save(output := BytesIO(), **options)
    return output.getvalue()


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
