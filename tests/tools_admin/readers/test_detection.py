import random

import pytest
from django.utils import translation

from tests.support.sample_files import halves, heic, lines, pdf, picture, repacked, word, workbook
from tools_admin.readers import ATTACHMENTS, MAX_BYTES, Unreadable, formats, limits, read
from tools_admin.readers.parsers.dispatch import parse

SAMPLES = {
    "JPEG": lambda: picture(halves(), "JPEG"),
    "PNG": lambda: picture(halves(), "PNG"),
    "WebP": lambda: picture(halves(), "WEBP"),
    "HEIC": heic,
    "PDF": lambda: pdf(lines("Hello"), lines("Hello " * 50)),
    "DOCX": lambda: word("Hello"),
    "XLSX": lambda: workbook(["Hello"]),
}
OLD_OFFICE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504)
NOISE = random.Random(1).randbytes(2000)


@pytest.mark.parametrize(
    ("sample", "name", "media_type", "true_name"),
    [
        ("JPEG", "a.JPEG", formats.JPEG, "a.JPEG"),
        ("PNG", "a.jpg", formats.PNG, "a.png"),
        ("WebP", "a", formats.WEBP, "a.webp"),
        ("PDF", "a.txt", formats.PDF, "a.pdf"),
        ("DOCX", "a.doc", formats.DOCX, "a.doc.docx"),
        ("XLSX", "a.csv", formats.XLSX, "a.xlsx"),
    ],
)
def test_the_content_says_what_a_file_is(sample, name, media_type, true_name):
    found = read(SAMPLES[sample](), name, ATTACHMENTS)

    assert (found.media_type, found.name) == (media_type, true_name)


@pytest.mark.parametrize("name", ["a.html", "a.png", "a.bat"])
def test_an_attached_page_is_only_text(name):
    found = read(b"<html><script>go()</script>", name, ATTACHMENTS)

    assert (found.media_type, found.name) == ("text/plain", f"{name}.txt")


@pytest.mark.parametrize(
    ("content", "name", "reason"),
    [
        (b"", "a.pdf", "is empty"),
        (b"\xef\xbb\xbf \r\n", "a.txt", "has no text"),
        (NOISE, "a.exe", "cannot be read. Use one of these: JPEG, PNG, WebP, HEIC, PDF, DOCX,"),
        (NOISE, "a.pdf", "The PDF file is damaged"),
        (b"%PDF-1.4 endobj startxref", "a.pdf", "The PDF file is damaged"),
        (b"\x89PNG\r\n\x1a\n" + NOISE + b"IEND", "a.png", "The PNG file is damaged"),
        (OLD_OFFICE, "a.xlsx", "old Office format"),
        (OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "a.docx", "is encrypted"),
        (picture(halves(), "GIF"), "a.png", "GIF files are not accepted"),
        (picture(halves(), "AVIF"), "a.heic", "AVIF files are not accepted"),
        (b'<?xml version="1.0"?>\n<svg onload="go()"/>', "a.png", "SVG files are not accepted"),
        (rb"{\rtf1 Hello}", "a.doc", "RTF files are not accepted"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(content, name, reason):
    with pytest.raises(Unreadable, match=reason) as refusal:
        read(content, name, ATTACHMENTS)
    assert (refusal.value.is_unsupported, refusal.value.is_too_big) == (True, False)


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_cut_file(sample):
    content = SAMPLES[sample]()

    with pytest.raises(Unreadable, match=f"The {sample} file is cut short"):
        read(content[: len(content) * 9 // 10], f"a.{sample}", ATTACHMENTS)


def test_a_damaged_part():
    with pytest.raises(Unreadable, match="The DOCX file is damaged"):
        read(repacked(word("Hello"), "word/document.xml", lambda xml: xml[:-50]), "a", ATTACHMENTS)


def test_a_refusal_is_in_the_active_language():
    with translation.override("ru"), pytest.raises(Unreadable, match="Файл больше 20 МБ"):
        read(bytes(MAX_BYTES + 1), "a.txt", ATTACHMENTS)


@pytest.mark.parametrize(
    ("limit", "content", "claimed", "reason"),
    [
        ("MAX_CELLS", b"a,b\n1,2", formats.CSV, "more than 3 cells"),
        ("MAX_CELLS", workbook([1, 2], [3, 4]), None, "more than 3 cells"),
        ("MAX_PARTS", workbook(), None, "more than 3 parts"),
        ("MAX_CHARACTERS", b"Hello", None, "more than 3 characters"),
        ("MAX_CHARACTERS", pdf(lines("He"), lines("llo")), None, "more than 3 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits(monkeypatch, limit, content, claimed, reason):
    monkeypatch.setattr(limits, limit, 3)

    with pytest.raises(Unreadable, match=reason) as refusal:
        parse(content, claimed, ATTACHMENTS)
    assert refusal.value.is_too_big
