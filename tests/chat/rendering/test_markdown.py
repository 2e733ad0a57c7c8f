import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.lib.invisible_chars import plainly
from chat.rendering import markdown
from chat.rendering.markdown_stream import Writing


def tags_in(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        '<img src=x onerror="alert(1)">',
        "![x](http://127.0.0.1:9/secret)",
        "[x](javascript:alert(1))",
        "[x](data:text/html,x)",
        '<div hx-post="/calls/1/approve/" hx-trigger="load">',
        '```" x-init="alert(1)\ncode\n```',
    ],
)
def test_a_models_text_can_neither_run_nor_fetch_anything(text):
    for tag, attributes in tags_in(markdown.render(text)):
        assert tag in {"p", "a", "pre", "code"}
        assert set(attributes) <= {"href", "rel", "target", "tabindex"}
        assert attributes.get("href", "http:").startswith("http:")


def test_tables_and_emphasis_are_rendered():
    tags = {tag for tag, _ in tags_in(markdown.render("**a**\n\n| a |\n|---|\n| 1 |"))}
    assert {"strong", "table", "td"} <= tags


def links_in(html):
    return [attributes for tag, attributes in tags_in(html) if tag == "a"]


@pytest.mark.parametrize("render", [markdown.render, markdown.with_links])
@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("See https://a.example/t?x=1&y=2.", "https://a.example/t?x=1&y=2"),
        ("(at http://a.example/b_(c)_d_)", "http://a.example/b_(c)_d_"),
        ("«www.a.example/@b», then", "https://www.a.example/@b"),
        ("https://a.example/я", "https://a.example/%D1%8F"),
        ("https://a.example/b[doc:0a1b2]", "https://a.example/b"),
        ('https://a.example/"onclick="x<b>', "https://a.example/%22onclick=%22x"),
    ],
)
def test_a_bare_address_is_a_link_like_a_written_one(render, text, address):
    [written] = links_in(markdown.render("[a](https://a.example)"))
    assert links_in(render(text)) == [written | {"href": address}]


@pytest.mark.parametrize("render", [markdown.render, markdown.with_links])
def test_other_text_is_no_link_and_an_address_is_shown_as_written(render):
    for text in [
        "setup.py, README.md and a@b.com",
        "javascript://a.example/%0aalert(1) ftp://a.example //a.example file:///etc",
        "https://bank.example@evil.example/",
        "https://a.example/" + "a" * 5000,
    ]:
        assert links_in(render(text)) == []
    address = "https://xn--80ak6aa92e.com/%E2%80%AE"
    assert f">{address}</a>" in render(address)


def test_a_persons_text_stays_text_around_its_links():
    html = markdown.with_links("<b>**a**\n https://a.example <i>")
    assert re.sub("</?a.*?>", "", html) == "&lt;b&gt;**a**\n https://a.example &lt;i&gt;"


def test_code_holds_no_links():
    assert links_in(markdown.render("`https://a.example`\n```\nwww.a.example\n```")) == []


def test_br_breaks_a_line_only_in_a_tables_cell():
    cells = "a<br>b<BR/>**c<br />d** | `<br>` \\<br> <br onclick=x>"
    html = markdown.render(f"<br>\n\nx | y\n-|-\n{cells}").replace("\n", "")
    assert "<td>a<br>b<br><strong>c<br>d</strong></td>" in html
    assert html.count("&lt;br") == 4


def test_an_address_that_streams_is_at_each_moment_what_a_reload_shows():
    draft = Writing()
    for letter in "Go to www.a.example, or to https://a.example/b.html?c. Then wait":
        draft.add(letter)
        assert draft.html == markdown.render(draft.last)


LINES = ["text", "", "- item", "1. item", "  more", "```", "# head", "> quote", "| a |", "|---|"]


@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(LINES), max_size=12))
def test_rendering_block_by_block_gives_what_rendering_the_whole_does(lines):
    text, done, html = "\n".join(lines), 0, ""
    for end in range(len(text) + 1):
        length = markdown.finished_length(text[done:end])
        html += markdown.render(text[done : done + length])
        done += length
    assert html + markdown.render(text[done:]) == markdown.render(text)


def test_an_approver_sees_invisible_characters():
    assert plainly("<b>\u202e1\u200b") == (
        '&lt;b&gt;<mark class="unseen">U+202E</mark>1<mark class="unseen">U+200B</mark>'
    )


def test_code_is_highlighted_and_stays_text():
    html = markdown.with_copy_buttons('```python\nif x: print("<pre></pre>")\n```')
    assert '<span class="t-k">if</span>' in html
    assert [tag for tag, _ in tags_in(html) if tag in {"pre", "button"}] == ["button", "pre"]


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        ("```python\n" + "x = 'word'\n" * 500 + "```\n", "pre"),
        ("| a | b |\n|---|---|\n" + "| word | 1 |\n" * 500, "td"),
        ("".join(f"{n}. word\n   - more\n" for n in range(1, 501)), "li"),
        ("word " * 500, "p"),
        ("word" * 500, "p"),
    ],
    ids=["code", "table", "list", "paragraph", "one word"],
)
def test_a_piece_costs_no_more_at_the_end_of_a_long_block(text, tag, monkeypatch):
    lengths, parse = [], markdown.PARSER.parse
    monkeypatch.setattr(
        markdown.PARSER, "parse", lambda text, *a: lengths.append(len(text)) or parse(text, *a)
    )
    text, draft, html = text + "\n\nThe end", Writing(), ""
    for start in range(0, len(text), 97):
        html += draft.add(text[start : start + 97])
    html += draft.html
    assert max(lengths) < 1200
    inside = "".join(re.findall(f"<{tag}[ >].*?</{tag}>", html, re.S))
    assert inside.count("word") >= 499
    assert "<p>The end</p>" in html


PIECES = [
    "word",
    " ",
    "и",
    ", ",
    "1",
    ".",
    "*",
    "**",
    "_",
    "`",
    "\n",
    "- ",
    "[",
    "](",
    ")",
    "<",
    "&",
    "\\",
    "# ",
]


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_skipping_the_parser_for_mere_words_changes_nothing(pieces):
    draft = Writing()
    for piece in ["A ", *pieces]:
        draft.add(piece)
        assert draft.html == markdown.render(draft.last)


def test_only_a_messages_first_addresses_are_links():
    text = "https://a.example/b " * 1500
    html = markdown.with_links(text)
    assert [one["href"] for one in links_in(html)] == ["https://a.example/b"] * 100
    assert re.sub("</?a.*?>", "", html) == text
