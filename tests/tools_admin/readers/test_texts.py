import pytest

from tools_admin.readers import ATTACHMENTS, DOCUMENTS, Section, Unreadable, read

RUSSIAN = "Возврат товара возможен в течение 14 дней.\n\nСохраните чек."
TABLE = "item | price\nTea, green | 1.50\nMug | 007"


def sections(text, name):
    return read(text.encode(), name, DOCUMENTS).sections


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
def test_text_is_the_same_however_it_was_saved(mark, encoding, ending):
    content = (mark + RUSSIAN).replace("\n", ending).encode(encoding)

    found = read(content, "a.txt", ATTACHMENTS)

    assert (found.text, found.content) == (RUSSIAN, content)


@pytest.mark.parametrize(
    ("text", "encoding", "name"),
    [
        ("id,name\n1,José", "cp1252", "a.csv"),
        ("id,name\n1,Josй", "cp1251", "a.csv"),  # The same bytes.
        (RUSSIAN, "cp866", "a.txt"),
        (RUSSIAN, "cp1251", "a.json"),
        (RUSSIAN, "utf-16-le", "a.md"),
        (f"<p>{RUSSIAN}", "cp1251", "a.html"),
        (f"<meta charset=utf-8><img alt='{RUSSIAN}'>", "cp1251", "a.html"),
        ("<p>Hello", "utf-16-le", "a.html"),
    ],
)
def test_an_encoding_is_never_guessed(text, encoding, name):
    with pytest.raises(Unreadable, match="does not say what encoding it has"):
        read(text.encode(encoding), name, DOCUMENTS)


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8", "utf-16"])
def test_a_page_may_name_its_encoding(encoding):
    page = "<meta http-equiv=Content-Type content='text/html; charset=windows-1251'><p>Возврат"

    assert read(page.encode(encoding), "a.htm", DOCUMENTS).text == "Возврат"


def test_text_that_looks_the_same_is_the_same():
    assert sections("и\u0306од re\xadfund \x1b[32m14\x1b[0m\xa0da\0ys\x1a", "a.txt") == (
        Section("йод refund 14 days"),
    )


@pytest.mark.parametrize(
    "text",
    [
        'item,price\n"Tea, green",1.50\nMug,007\n',
        "item;price\r\nTea, green;1.50\r\nMug;007",
        "item\tprice\rTea, green\t1.50\rMug\t007\r",
        "item|price\nTea, green|1.50\nMug|007\n",
        "\ufeffsep=;\r\nitem;price\r\nTea, green;1.50\r\nMug;007\r\n",
        '\n,item,price,,\n,,,,\n, "Tea,\ngreen", 1.50,,\n\n,Mug,007,,\n',
    ],
)
def test_a_table_is_the_same_whatever_parts_its_values(text):
    assert sections(text, "a.csv") == (Section(TABLE),)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Prices, 2026\na;b\n1,5;2,5\n3,5;4,5", "Prices, 2026\na | b\n1,5 | 2,5\n3,5 | 4,5"),
        ("price\n1,50\n2,75\n", "price\n1,50\n2,75"),
        ("a;b", "a | b"),
        ('a,b,c\n5" nail,,x|y\n', 'a | b | c\n5" nail |  | x\\|y'),
    ],
)
def test_values_stay_whole_and_in_their_columns(text, expected):
    assert sections(text, "a.csv") == (Section(expected),)


def test_an_unclosed_quotation_mark_is_named():
    with pytest.raises(Unreadable, match="starts on line 3 is never closed"):
        sections('a,b\n1,2\n3,"four\n5,6\n', "a.csv")


def test_a_page_keeps_its_structure_and_loses_what_surrounds_it():
    page = """<!DOCTYPE html><title>Shop</title><style>p {}</style>
    <header>Sign in</header><nav><a href="/">Home</a></nav><script>alert("x")</script><!-- note -->
    <h1>Returns</h1><p>Within <b>14</b>
    days &amp; <a href="https://shop.example/form">by form</a>.<br>Keep the box.
    <h2>Steps<a class="headerlink">¶</a></h2>
    <ol start="3"><li><p>Pack<ul><li>Tape<li>Label</ul><li>Send</ol>
    <h2>Fees</h2>
    <table><tr><th colspan="2">Where<th>Fee<tr><td rowspan="2">EU<td>North<td>5
    <tr><td>South<td><p>7<p>net</table>
    <h2>Call 555 0100</h2><footer>All rights reserved</footer>"""

    assert sections(page, "a.html") == (
        Section("Within 14 days & by form (https://shop.example/form).\nKeep the box.", "Returns"),
        Section("3. Pack\n  - Tape\n  - Label\n4. Send", "Returns > Steps"),
        Section("Where |  | Fee\nEU | North | 5\nEU | South | 7 net", "Returns > Fees"),
        Section("Call 555 0100", "Returns"),
    )


@pytest.mark.parametrize(
    "body",
    [
        "<div>Menu</div><main>Free</main>",
        "<table><tr><td><table><tr><td>Free</table></table>",
        "<font>" * 500 + "Free",
        "<div hidden>Free</div>",
    ],
    ids=["main", "layout", "unclosed", "folded"],
)
def test_the_text_of_a_page_is_found(body):
    assert sections(f"<title>Delivery</title>{body}", "a.html") == (Section("Free", "Delivery"),)


def test_a_page_that_scripts_draw_has_no_text():
    with pytest.raises(Unreadable, match="no text"):
        sections("<title>App</title><div id=app></div><script>draw()</script>", "a.html")


def test_markdown():
    text = (
        "---\r\ntitle: 'Help'\r\ntags: [a]\r\n---\r\nIntro\r\n\r\n## Fees\r\n- **One**\r\n- Two\r\n"
        "\r\n| a | b |\r\n|---|---|\r\n| 1 | 2 |\r\n\r\n```\r\n# not a heading\r\n```\r\n"
    )

    assert sections(text, "a.md") == (
        Section("Intro", "Help"),
        Section("- One\n- Two\n\na | b\n1 | 2\n\n# not a heading", "Help > Fees"),
    )
