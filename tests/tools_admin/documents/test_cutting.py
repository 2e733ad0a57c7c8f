import pytest

from tools_admin.documents.cutting import LONGEST, SHORTEST, pieces_of
from tools_admin.readers import Read, Section, formats

SENTENCE = "Mr J. Smith may return goods, e.g. kettles, within thirty days."


def cut(*sections, kind=formats.TEXT):
    return list(pieces_of(Read(kind, "a", b"", sections)))


@pytest.mark.parametrize(
    "text",
    ["x" * 5000, "word " * 3000, "Да. " * 2000, "a\n" * 3000, "好。" * 2000, "x" * (LONGEST + 1)],
    ids=range(6),
)
def test_nothing_is_lost_and_no_passage_is_too_long_or_a_scrap(text):
    parts = [piece.text for piece in cut(Section(text))]
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(SHORTEST - 2 <= len(part) <= LONGEST for part in parts)


def test_it_cuts_between_paragraphs_and_else_between_sentences():
    paragraph = " ".join([SENTENCE] * 11)
    assert [one.text for one in cut(Section("\n\n".join([paragraph] * 3)))] == [paragraph] * 3
    wrapped = " ".join([SENTENCE.replace("may ", "may\n")] * 60)
    for piece in cut(Section(wrapped, page=3)):
        assert (piece.text[:4], piece.text[-5:], piece.page) == ("Mr J", "days.", 3)


def test_sections_stay_apart_and_keep_their_place():
    pieces = cut(Section("One.", "Returns > When"), Section("Two.", "x" * 500 + " > Last", 2))
    assert [(one.text, one.page) for one in pieces] == [("One.", None), ("Two.", 2)]
    assert (len(pieces[1].heading), pieces[1].heading[-6:]) == (200, "> Last")


def test_each_passage_of_a_table_names_its_columns():
    rows = [f"Town {number}. North | {number}" for number in range(300)]
    pieces = cut(Section("\n".join(["Delivery times", "town | days", *rows])), kind=formats.CSV)
    assert all(one.text.startswith("Delivery times\ntown | days\n") for one in pieces)
    assert [row for one in pieces for row in one.text.split("\n")[2:]] == rows
