"""PDF: the text of each page, and which pages are only pictures."""

import re
import unicodedata
from dataclasses import replace

import pypdfium2 as pdfium
from pypdfium2 import raw

from tools_admin.readers import formats, limits
from tools_admin.readers.parsers.outline import Outline, check_characters
from tools_admin.readers.refusals import Unreadable
from tools_admin.readers.results import Read

# A scanner's app may stamp its name or a number on a page that is otherwise a picture.
LONGEST_STAMP = 60
LIGATURES = re.compile("[\ufb00-\ufb06]")


def parse(content: bytes) -> Read:
    outline, scanned = Outline(), []
    with opened(content) as document:
        pages = len(document)
        if pages > limits.MAX_PAGES:
            raise Unreadable("pages", count=pages, limit=limits.MAX_PAGES)
        document.init_forms()
        for index in range(pages):
            page = filled_in(document, index)
            text = text_of(page)
            if is_picture(page, text.strip()):
                scanned.append(index + 1)
            outline.paragraph(text)
            outline.end_section(page=index + 1)
            page.close()
    found = outline.result(formats.PDF, has_pictures=bool(scanned))
    return replace(found, pages=pages, scanned_pages=tuple(scanned))


def opened(content: bytes) -> pdfium.PdfDocument:
    # PDFium would read what there is of a cut file, and say nothing of the rest.
    if content.rfind(b"startxref") <= content.rfind(b"endobj"):
        raise Unreadable("cut", format="PDF")
    try:
        return pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("encrypted") from None
        raise


def filled_in(document: pdfium.PdfDocument, index: int) -> pdfium.PdfPage:
    """The page with what was typed into its form, or onto it, as part of its text."""
    page = document[index]
    if not raw.FPDFPage_GetAnnotCount(page):
        return page
    raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    page.close()
    return document[index]


def text_of(page: pdfium.PdfPage) -> str:
    """The lines, with a blank one where a gap parts two paragraphs."""
    characters = page.get_textpage()
    check_characters(characters.count_chars())
    lines, offset, above = [], 0, None
    for line in characters.get_text_range().split("\r\n"):
        index = raw.FPDFText_GetCharIndexFromTextIndex(characters, offset)
        offset += len(line.encode("utf-16-le")) // 2 + 2
        if line.strip() and index >= 0:
            # A word that is broken at a line's end joins two lines, so the last letter counts too.
            last = max(raw.FPDFText_GetCharIndexFromTextIndex(characters, offset - 3), index)
            _, bottom, _, top = characters.get_charbox(index, loose=True)
            if above is not None and above - top > 0.6 * (top - bottom):
                lines.append("")
            above = characters.get_charbox(last, loose=True)[1]
        lines.append(line)
    return LIGATURES.sub(lambda one: unicodedata.normalize("NFKC", one[0]), "\n".join(lines))


def is_picture(page: pdfium.PdfPage, text: str) -> bool:
    if len(text) > LONGEST_STAMP:
        return False
    if not text:
        drawn = list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH]))
        # A blank page may have a background or a rule. Letters drawn as curves are many shapes.
        return len(drawn) > 10 or any(one.type == raw.FPDF_PAGEOBJ_IMAGE for one in drawn)
    bounds = [one.get_bounds() for one in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return covered > page.get_width() * page.get_height() / 2
