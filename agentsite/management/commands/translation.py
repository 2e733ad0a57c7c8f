"""`agentsite translation`: start a translation file, or bring one up to date."""

from pathlib import Path
from typing import Any

import django
import polib
from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.utils.translation import to_locale

from agentsite import translations
from agentsite.management.base import SiteCommand


class Command(SiteCommand):
    help = "Writes every text of the site to a .po file, keeping what is translated there already."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("language", help="its code, such as de or pt-br")

    def handle(self, *, language: str, **_: Any) -> None:
        if not (folder := settings.AGENTSITE_TRANSLATIONS):
            raise CommandError("Set AGENTSITE_TRANSLATIONS to the folder for translation files.")
        code = translations.code_of(language)
        present = (one for one in folder.glob("*.po") if translations.code_of(one.stem) == code)
        file = next(present, folder / f"{code}.po")
        catalog = polib.pofile(str(file)) if file.exists() else started(code)
        forms = int(catalog.metadata.get("Plural-Forms", "=2").partition("=")[2].split(";")[0])
        catalog.merge(untranslated(forms))
        catalog.save(str(file))
        left = len(catalog.untranslated_entries()) + len(catalog.fuzzy_entries())
        self.say(f"Wrote {file}. Texts left to translate: {left}.")


def started(code: str) -> polib.POFile:
    catalog = polib.POFile()
    catalog.metadata = {
        "Language": to_locale(code),
        "Content-Type": "text/plain; charset=UTF-8",
        "Plural-Forms": plural_forms(code),
        translations.NAME_HEADER: translations.introduce(code, ""),
    }
    return catalog


def plural_forms(code: str) -> str:
    """As in Django's own translation, or else as in English."""
    for locale in [to_locale(code), code.partition("-")[0]]:
        file = Path(django.__file__).parent / "conf/locale" / locale / "LC_MESSAGES/django.mo"
        if file.exists() and (forms := polib.mofile(str(file)).metadata.get("Plural-Forms")):
            return forms
    return "nplurals=2; plural=(n != 1);"


def untranslated(forms: int) -> polib.POFile:
    """Every text of the site. Each translation that comes with it lists them all."""
    catalog = polib.pofile(str(next(translations.OURS.glob("*/*/django.po"))))
    for entry in catalog:
        entry.msgstr = ""
        entry.msgstr_plural = dict.fromkeys(range(forms), "") if entry.msgid_plural else {}
    return catalog
