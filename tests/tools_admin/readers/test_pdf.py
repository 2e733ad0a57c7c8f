import pytest

from tests.support.sample_files import FULL_PAGE_PICTURE, lines, pdf
from tools_admin.readers import DOCUMENTS, Section, Unreadable, read


def test_pages_have_their_numbers_and_paragraphs():
    found = read(pdf(lines("One", "two", "", "Three"), "", lines("Four")), "a.pdf", DOCUMENTS)

    assert found.sections == (Section("One\ntwo\n\nThree", page=1), Section("Four", page=3))
    assert (found.pages, found.scanned_pages, found.is_scan) == (3, (), False)
    assert found.text == "[Page 1]\n\nOne\ntwo\n\nThree\n\n[Page 3]\n\nFour"


def test_a_word_broken_at_the_end_of_a_line_is_whole():
    found = read(pdf(lines("A full re-", "fund is", "due.")), "a.pdf", DOCUMENTS)

    assert found.text == "[Page 1]\n\nA full refund is\ndue."


def test_a_scan_says_so():
    found = read(pdf(FULL_PAGE_PICTURE, FULL_PAGE_PICTURE), "a.pdf", DOCUMENTS)

    assert (found.is_scan, found.sections, found.scanned_pages) == (True, (), (1, 2))
    assert "scan" in found.text


def test_some_pages_may_be_scans():
    stamped = FULL_PAGE_PICTURE + lines("Scanned with an app")
    recognised = FULL_PAGE_PICTURE + lines(*["Words that were recognised."] * 3)

    found = read(pdf(lines("One"), FULL_PAGE_PICTURE, stamped, recognised), "a.pdf", DOCUMENTS)

    assert (found.is_scan, found.scanned_pages) == (False, (2, 3))
    assert "[Page 2]\n\n[This page is a scan" in found.text


def test_what_was_typed_into_a_form_is_read():
    field = (
        "<</Type /Annot /Subtype /Widget /FT /Tx /T (order) /V (W-1017) /F 4 "
        "/Rect [50 600 250 620] /DA (/Helv 10 Tf 0 g)>>"
    )
    form = {"catalog": "/AcroForm <</Fields [3 0 R]>>", "on_page": "/Annots [3 0 R]"}

    assert "W-1017" in read(pdf(lines("Order:"), more=[field], **form), "a.pdf", DOCUMENTS).text


def test_what_was_typed_onto_a_page_is_read():
    note = "<</Type /Annot /Subtype /FreeText /Rect [50 600 250 620] /AP <</N 4 0 R>> >>"
    drawn = "BT /F 10 Tf 2 5 Td (W-1017) Tj ET"
    look = f"<</Subtype /Form /BBox [0 0 200 20] /Length {len(drawn)}>>\nstream\n{drawn}\nendstream"
    content = pdf(lines("Order:"), more=[note, look], on_page="/Annots [3 0 R]")

    assert "W-1017" in read(content, "a.pdf", DOCUMENTS).text


def test_a_password_is_named():
    lock = f"<</Filter /Standard /V 1 /R 2 /P -4 /O <{'11' * 32}> /U <{'22' * 32}>>>"

    with pytest.raises(Unreadable, match="encrypted"):
        read(pdf(lines("One"), more=[lock], trailer="/Encrypt 3 0 R"), "a.pdf", DOCUMENTS)


def test_too_many_pages():
    with pytest.raises(Unreadable, match="1001 pages, and the limit is 1000") as refusal:
        read(pdf(*[""] * 1001), "a.pdf", DOCUMENTS)
    assert refusal.value.is_too_big
