"""Languages that the project does not come with, added as an operator would."""

import json

import polib
import pytest
from django.conf.locale import LANG_INFO
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from django.utils import translation
from pydantic import ValidationError

from agentsite import translations
from agentsite.management.commands.translation import Command
from audit import log
from chat.calls import display
from tests.support.forms import Page, signed_in
from tools_admin.access import roles
from tools_admin.catalog import export, importer
from tools_admin.definitions.tool_and_agent import AgentDefinition, Definition
from tools_admin.exceptions import CatalogError, reason_for
from tools_admin.models import Agent, Tool

SIGN_IN = 'msgid "Sign in"\nmsgstr "%s"\n'


@pytest.fixture
def add(settings, tmp_path):
    """Put a file in the operator's folder, and read the folder as the settings do."""
    known = dict(LANG_INFO)
    folder = settings.AGENTSITE_TRANSLATIONS = tmp_path / "translations"
    folder.mkdir()

    def add(name, text):
        (folder / name).write_text(text)
        settings.LANGUAGES, settings.LOCALE_PATHS = translations.load(folder, tmp_path / "locale")

    yield add
    LANG_INFO.clear()
    LANG_INFO.update(known)


def sign_in_page(language):
    return Client().get("/accounts/login/", headers={"Accept-Language": language}).text


def test_a_file_adds_a_language(add, db):
    add("pt_BR.po", SIGN_IN % "Iniciar a sessão")
    # Django knows nothing of this one.
    add("yi.po", 'msgid ""\nmsgstr "X-Language-Name: ייִדיש\\n"\n\n' + SIGN_IN % "אַרײַן")
    page = sign_in_page("pt-BR")
    assert all(part in page for part in ['lang="pt-br" dir="ltr"', "Iniciar a sessão", "ייִדיש"])
    assert all(part in sign_in_page("yi") for part in ['lang="yi" dir="rtl"', "אַרײַן"])
    assert 'lang="en" dir="ltr"' in sign_in_page("de")


def test_a_file_for_one_of_our_languages_replaces_only_its_texts(add):
    add("ru.po", SIGN_IN % "Заходите")
    with translation.override("ru"):
        assert translation.gettext("Sign in") == "Заходите"
        assert translation.gettext("Sign out") == "Выйти"


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("german.po", SIGN_IN % "Anmelden", "not a language's code"),
        ("de.po", "Anmelden", "Syntax error"),
        ("de.po", 'msgid "Your %s account"\nmsgstr "Ihr Konto"', "placeholders"),
        ("de.po", 'msgid "%(one)s"\nmsgstr "%(eins)s"', "placeholders"),
        ("de.po", 'msgid "%(one)s"\nmsgstr "%(one)s zu 5 %"', "placeholders"),
        ("de.po", 'msgid "{one}"\nmsgstr "{eins}"', "placeholders"),
        ("de.po", 'msgid ""\nmsgstr "Plural-Forms: many\\n"', "Plural-Forms"),
    ],
)
def test_a_faulty_file_is_named(add, name, text, reason):
    with pytest.raises(ImproperlyConfigured, match=f"{name} cannot be used.*{reason}"):
        add(name, text)


def test_our_own_translation_would_be_accepted():
    assert len(translations.read(translations.OURS / "ru/LC_MESSAGES/django.po")) > 500


def test_the_command_starts_a_file_and_keeps_what_is_translated(add, settings):
    Command().handle(language="pl")
    file = settings.AGENTSITE_TRANSLATIONS / "pl.po"
    catalog = polib.pofile(file)
    assert not catalog.translated_entries()
    assert catalog.metadata["Plural-Forms"].startswith("nplurals=4")
    catalog.find("Sign in").msgstr = "Zaloguj"
    catalog.remove(catalog.find("Sign out"))
    catalog.save()
    Command().handle(language="pl")
    assert polib.pofile(file).find("Sign out")
    add("pl.po", file.read_text())
    with translation.override("pl"):
        assert translation.gettext("Sign in") == "Zaloguj"


@pytest.mark.parametrize(
    ("language", "title", "starter", "label"),
    [
        ("pt-br", "Ajudante", "Olá", "Procurar"),
        ("pt", "Ajudante", "Olá", "Procurar"),
        ("ru", "Помощник", "Hello", "Найти"),
        ("de", "Helper", "Hello", "Find"),
    ],
)
def test_a_reader_gets_the_closest_language(language, title, starter, label):
    titles = {"title": "Helper", "title_ru": "Помощник", "title_pt_br": "Ajudante"}
    agent = AgentDefinition(name="a", starters=["Hello"], starters_pt=["Olá"], **titles)
    labels = {"ru": {"title": "Найти"}, "en": {"title": "Find"}, "pt": {"title": "Procurar"}}
    with translation.override(language):
        assert (display.agent_title(agent), display.starters(agent)) == (title, [starter])
        assert display.title(Definition(name="find", description="", labels=labels)) == label


def test_an_agent_with_no_other_language_is_stored_as_it_always_was():
    stored = (
        '{"name":"a","title":"","instructions":"","model":"","fallback":"","starters":[],'
        '"title_ru":"","starters_ru":[],"tools":[],"require_call":false,"first_tool":"",'
        '"prefetch":[],"after":{},"max_steps":10,"max_tries":3}'
    )
    assert AgentDefinition(**json.loads(stored), title_de="").model_dump_json() == stored


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"title_de": "x" * 101}, "title_de: Too many characters"),
        ({"starters_de": "Hallo"}, "starters_de: Input should be a valid list"),
        ({"title_german": "Helfer"}, "title_german: this key is not known"),
        ({"model_de": 1}, "model_de: this key is not known"),
    ],
)
def test_translations_are_checked_like_the_originals(change, reason):
    with pytest.raises(ValidationError) as raised:
        AgentDefinition(name="a", **change)
    assert reason_for(raised.value).startswith(reason)


def test_an_editor_writes_in_the_new_language_and_an_import_keeps_it(add, world):
    add("pt-br.po", SIGN_IN % "Entrar")
    editor, agent = signed_in(world, roles.CATALOG_EDITORS), Agent.objects.get()
    page = Page(editor, f"/admin/catalog/agent/{agent.pk}/")
    page.press("publish", title_pt_br="Ajudante", starters_pt_br="Olá\r\nTchau")
    tool = Tool.objects.first()
    Page(editor, f"/admin/catalog/tool/{tool.pk}/").press("publish", {"pt-br-title": "Procurar"})
    world.set_catalog()
    assert Tool.objects.first().live.definition.labels["pt-br"].title == "Procurar"
    assert export.agent_entry(Agent.objects.get())["starters_pt_br"] == ["Olá", "Tchau"]
    customer = Client(headers={"Accept-Language": "pt-BR"})
    customer.force_login(world.customer)
    assert all(word in customer.get("/").text for word in ["Ajudante", "Tchau"])

    page.press("publish", title_pt_br="")
    assert Agent.objects.get().live.definition.translated("title") == {}


def test_a_file_has_any_language_that_exists(world, tmp_path):
    file = tmp_path / "catalog.yaml"
    file.write_text("agents:\n- {name: a, title_de: Hilfe, bitte, starters_de: [1.10]}")
    importer.import_file(log.COMMAND_LINE, file)
    stored = Agent.objects.get(name="a").live.definition
    assert (stored.title_de, stored.starters_de) == ("Hilfe, bitte", ["1.10"])
    with pytest.raises(CatalogError, match="no language with the code rus"):
        world.set_agent(title_rus="Помощник")
