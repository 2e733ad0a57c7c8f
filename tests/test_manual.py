"""The manual's links lead somewhere, and the README leads to every page."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    """Each link or picture within the project, as a path and an anchor."""
    for token in tokens(page):
        for child in token.children or []:
            target = child.attrs.get("href") or child.attrs.get("src")
            if target and "://" not in target:
                path, _, anchor = target.partition("#")
                yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from headings."""
    found = tokens(page)
    headings = [found[n + 1].content for n, one in enumerate(found) if one.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def test_every_link_and_anchor_exists():
    pages = [*ROOT.glob("*.md"), *PAGES]
    known = {page: anchors(page) for page in pages}
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in pages
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in known[path])
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {path for path, _ in links(ROOT / "README.md")} == set()
