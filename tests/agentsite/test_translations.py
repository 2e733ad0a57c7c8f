import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import polib
import pytest
from django.utils import translation

from tests.support import needs
from tools_admin.definitions import checks
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import CatalogError, reason_for

ROOT = Path(__file__).parents[2]
CATALOG = Path("agentsite/locale/ru/LC_MESSAGES/django.po")
SOURCES = ["agentsite", "audit", "chat", "tools_admin", "templates"]
PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[sd]|\{\w*\}|</?\w+")
# Written the same in every language.
NAMES = {"Agentsite", "English", "pass", "Hearth", "Trail"}


def entries(folder=ROOT):
    return [entry for entry in polib.pofile(folder / CATALOG) if not entry.obsolete]


def translations_of(entry):
    return list(entry.msgstr_plural.values()) or [entry.msgstr]


def test_nothing_is_untranslated_or_fuzzy():
    assert [e.msgid for e in entries() if e.fuzzy or not all(translations_of(e))] == []


def test_a_translation_has_the_placeholders_and_tags_of_its_original():
    def parts(text):
        return sorted(PLACEHOLDER.findall(text))

    assert [
        entry.msgid
        for entry in entries()
        for text in translations_of(entry)
        if parts(text) != parts(entry.msgid_plural or entry.msgid)
    ] == []


def test_every_marked_string_is_in_the_catalog(tmp_path):
    shutil.which("xgettext") or needs.missing("needs gettext")
    for name in SOURCES:
        unwanted = shutil.ignore_patterns("__pycache__", "django.*o")
        shutil.copytree(ROOT / name, tmp_path / name, ignore=unwanted)
    # Without our settings, it writes only below the current folder.
    (tmp_path / "locale").mkdir()
    variables = {name: value for name, value in os.environ.items() if "DJANGO" not in name}
    command = [sys.executable, "-m", "django", "makemessages", "--locale", "ru"]
    subprocess.run(command, cwd=tmp_path, env=variables, check=True)
    found = [entry for path in tmp_path.rglob("django.po") for entry in polib.pofile(path)]
    marked, known = ({(e.msgctxt, e.msgid) for e in some} for some in [found, entries()])
    assert (None, "Audit log") in marked
    assert marked - known == set()


class Words(HTMLParser):
    """The words that a template shows or reads aloud without translating them."""

    def __init__(self, template):
        super().__init__()
        self.found = []
        for hidden in [
            r"{% (blocktranslate|comment)\b.*?{% end\1 %}",
            # Blocks that fill in a tag's class or attributes.
            r"{% block (layout|size|socket|page) %}.*?{% endblock %}",
            r'{% block \w+ %}\s*(?:{%[^%]*%})?[\w-]+=".*?{% endblock %}',
            r"{%.*?%}|{{.*?}}|{#.*?#}",
            r"<(code|kbd)\b.*?</\1>",
            r'<span class="material-symbols-outlined.*?</span>',
        ]:
            template = re.sub(hidden, " ", template, flags=re.DOTALL)
        self.feed(template)
        self.close()

    def handle_starttag(self, tag, attributes):
        for name, value in attributes:
            if name in {"alt", "aria-label", "hx-confirm", "placeholder", "title"}:
                self.handle_data(value or "")

    def handle_data(self, data):
        self.found += [word for word in re.findall("[A-Za-z]{2,}", data) if word not in NAMES]


def test_unmarked_words_are_noticed():
    template = '<p title="Hint">{% translate "Fine" %} {{ fine }} Oops<code>fine</code></p>'
    assert Words(template).found == ["Hint", "Oops"]


def test_no_template_has_unmarked_words():
    found = {path: Words(path.read_text()).found for path in ROOT.glob("templates/**/*.html")}
    assert found
    assert {path: words for path, words in found.items() if words} == {}


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        (
            {"description": " "},
            "description: напишите, что делает инструмент и когда его применять",
        ),
        ({"timeout": 0}, "timeout: значение должно быть больше 0"),
        ({"colour": "red"}, "colour: такого ключа нет"),
    ],
)
def test_a_refusal_is_in_the_readers_language(change, refusal):
    content = {"name": "get_order", "description": "Finds an order.", "effect": "read"} | change
    with translation.override("ru"):
        with pytest.raises((CatalogError, ValueError)) as raised:
            checks.checked(Definition.model_validate(content))
        assert reason_for(raised.value) == refusal
