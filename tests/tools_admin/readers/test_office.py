import datetime
from io import BytesIO

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl import Workbook
from openpyxl.styles.numbers import BUILTIN_FORMATS

from tests.support.sample_files import halves, picture, repacked, saved, word, workbook
from tools_admin.readers import DOCUMENTS, Section, Unreadable, limits, read
from tools_admin.readers.parsers.cell_values import shown
from tools_admin.readers.parsers.dispatch import parse

SHEET = "xl/worksheets/sheet1.xml"
MORNING = datetime.datetime.fromisoformat("2026-03-01 09:30")


def sections(content):
    return read(content, "a", DOCUMENTS).sections


def add(document, xml):
    document.element.body[-1].addprevious(parse_xml(f"<w:sdt {nsdecls('w')}>{xml}</w:sdt>"))


def test_a_document_keeps_its_order():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Invoice 17"
    document.add_heading("Returns", 1)
    document.add_paragraph("Pack", "List Number")
    document.add_paragraph("With care.")
    document.add_paragraph("Send", "List Number")
    document.add_paragraph("By post", "List Bullet")
    document.add_heading("Fees", 2)
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(1, 0)).text = "EU"
    table.cell(0, 1).merge(table.cell(0, 2)).text = "Free"
    table.cell(1, 1).text, table.cell(1, 2).text = "South", "7"
    document.add_paragraph("Net.")

    assert sections(saved(document)) == (
        Section("1. Pack\n\nWith care.\n\n2. Send\n- By post", "Returns"),
        Section("EU | Free\nEU | South | 7\n\nNet.", "Returns > Fees"),
        Section("Invoice 17"),
    )


def test_a_document_reads_as_it_would_with_its_changes_accepted():
    document = docx.Document()
    add(
        document,
        """<w:sdtContent><w:p><w:r><w:t xml:space="preserve">Within </w:t></w:r>
        <w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins><w:r><w:t>14</w:t></w:r></w:ins>
        <w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r>
        <w:r><w:instrText>PAGE</w:instrText></w:r>
        <w:hyperlink><w:r><w:tab/><w:t>days</w:t></w:r></w:hyperlink>
        <w:r><w:pict><w:txbxContent><w:p><w:r><w:t>Boxed</w:t></w:r></w:p></w:txbxContent></w:pict>
        </w:r></w:p></w:sdtContent>""",
    )

    assert sections(saved(document)) == (Section("Within 14\tdays\nBoxed"),)


def test_clauses_have_the_numbers_that_word_shows():
    styles = [("upperRoman", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")]
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{style}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for at, (style, text) in enumerate(styles)
    )
    numbering = f"""<w:numbering {nsdecls("w")}>
        <w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>
        <w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
        <w:num w:numId="2"><w:abstractNumId w:val="0"/>
        <w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>
        </w:numbering>"""
    document = docx.Document()
    for name, depth in [(1, 0), (1, 1), (1, 2), (1, 2), (1, 0), (1, 1), (2, 0), (2, 0)]:
        place = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{name}"/></w:numPr>'
        add(document, f"<w:p><w:pPr>{place}</w:pPr><w:r><w:t>x</w:t></w:r></w:p>")

    (section,) = sections(
        repacked(saved(document), "word/numbering.xml", lambda _: numbering.encode())
    )

    assert section.text.split()[::2] == ["I.", "I.1", "(a)", "(b)", "II.", "II.1", "IX.", "X."]


def test_a_document_of_pictures_is_a_scan():
    document = docx.Document()
    document.add_picture(BytesIO(picture(halves(), "PNG")))

    assert read(saved(document), "a.docx", DOCUMENTS).is_scan


def test_every_sheet_is_read():
    book = Workbook()
    book.active.title = "Orders"
    book.active.append(["day", "paid", "card"])
    book.active.append([datetime.date(2026, 3, 1), True, 4000123412341234])
    book.create_sheet("Empty")
    book.create_sheet("Old").append([MORNING])
    book["Old"].sheet_state = "hidden"

    assert sections(saved(book)) == (
        Section("day | paid | card\n2026-03-01 | TRUE | 4000123412341234", "Orders"),
        Section("2026-03-01 09:30", "Old (hidden)"),
    )


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (1e15, "General", "1000000000000000"),
        (0.00001, "General", "0.00001"),
        (12.5, "0.00", "12.50"),
        (2.675, "0.00", "2.68"),
        (12.5, "0.0##", "12.5"),
        (501, "00000", "00501"),
        (5550100, "000\\-0000", "555-0100"),
        (0.125, "0.0%", "12.5%"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (-1234.5, '_("$"* #,##0.00_);[Red]_("$"* \\(#,##0.00\\)', "-$1,234.50"),
        (-5, '0.00" Dr";0.00" Cr"', "-5.00 Cr"),
        (-5, "0.00;-0.00", "-5.00"),
        (-1e-13, "0.00", "0.00"),
        (1234.5, BUILTIN_FORMATS[44], "1,234.50"),
        ("one_x000D_two", "General", "one two"),
        (datetime.time(0, 18), "mm:ss", "00:18:00"),
        (1234567, '#,##0,"k"', "1,235k"),
        (3, 'General" kg"', "3 kg"),
        (1.5, "# ?/?", "1.5"),
        (12345, "0.00E+00", "12345"),
        (7, "@", "7"),
        (MORNING, "dd/mm/yyyy", "2026-03-01"),
        (MORNING, "DD.MM.YYYY HH:MM", "2026-03-01 09:30"),
        (datetime.time(9, 30, 5), "h:mm:ss", "09:30:05"),
        (datetime.timedelta(hours=26, minutes=5), "[h]:mm", "26:05:00"),
    ],
)
def test_values_are_as_people_see_them(value, number_format, expected):
    assert shown(value, number_format) == expected


def test_a_formula_gives_its_saved_result_or_says_that_it_has_none():
    content = workbook([2, "=A1*2"], [], [3, "=A3*2"], [4, "=A4*2"])
    content = repacked(content, SHEET, lambda xml: xml.replace(b"A3*2</f><v>", b"A3*2</f><v>6"))

    assert sections(content)[0].text == (
        "2 | =A1*2 (not calculated)\n3 | 6\n4 | =A4*2 (not calculated)"
    )


def test_a_far_cell_and_a_wrong_stated_size_do_no_harm():
    book = Workbook()
    book.active["A1"], book.active["XFD1048576"] = "near", "far"
    content = repacked(saved(book), SHEET, lambda xml: xml.replace(b"A1:XFD1048576", b"A1:A1"))

    assert sections(content)[0].text == "near\n | far"


def test_a_zip_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", limits.MB)
    bomb = repacked(workbook(), SHEET, lambda xml: xml + b" " * limits.MB)

    with pytest.raises(Unreadable, match="more than 1 MB when unpacked") as refusal:
        parse(bomb, None, DOCUMENTS)
    assert refusal.value.is_too_big


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(("make", "part"), [(word, "word/document.xml"), (workbook, SHEET)])
def test_xml_entities_are_refused(make, part, encoding):
    xml = '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'.encode(encoding)

    with pytest.raises(Unreadable, match="XML entities"):
        sections(repacked(make(), part, lambda _: xml))
