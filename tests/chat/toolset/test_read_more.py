from hypothesis import given, settings
from hypothesis import strategies as st

from audit.lib.text import to_json
from chat.toolset.read_more import split

VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=900),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=400), inner),
    max_leaves=40,
)


@settings(derandomize=True, database=None, max_examples=100, deadline=None)
@given(VALUES)
def test_no_page_is_too_long(value):
    assert all(len(to_json(page)) <= 300 for page in split(value, 300))


@settings(derandomize=True, database=None, max_examples=100, deadline=None)
@given(st.text(max_size=2000))
def test_text_is_cut_without_loss(text):
    assert "".join(split(text, 100)) == text


def test_text_is_cut_between_lines_or_else_words():
    assert list(split("one two\nthree four five", 14)) == ["one two\n", "three four ", "five"]


def test_a_list_is_cut_between_items_and_keeps_its_place():
    rows = [{"n": number} for number in range(100)]
    pages = list(split({"count": 100, "data": {"rows": rows}, "more": False}, 400))
    assert [row for page in pages for row in page.get("data", {}).get("rows", [])] == rows
    assert (pages[0]["count"], pages[0]["data"]["rows"][0]) == (100, {"n": 0})
    assert pages[-1]["more"] is False
