"""Languages' codes, and choosing among texts that are written in several."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from django.conf import settings
from django.conf.locale import LANG_INFO
from django.utils import translation

Text = TypeVar("Text")

# Django's table of languages, to which the settings add the site's own.
KNOWN: dict[str, Any] = LANG_INFO
# Such as de, pt-br or zh-hans. A turn keeps its language in ten characters.
CODE = r"[a-z]{2,3}(?:-[a-z0-9]{2,6})?"
# An agent's words for its users: `title`, or in one language `title_de` and `starters_pt_br`.
WORDING = re.compile(rf"(title|starters)(?:_({CODE.replace('(?:-', '(?:_')}))?")


def current() -> str:
    return translation.get_language() or settings.LANGUAGE_CODE


def base_of(code: str) -> str:
    return code.partition("-")[0]


def closest(texts: Mapping[str, Text]) -> Text | None:
    """The one in the reader's language: for pt-br that is pt-br, else pt, else such as pt-pt."""
    code = current()
    akin = (one for one in texts if base_of(one) == base_of(code))
    return next((texts[one] for one in [code, base_of(code), *akin] if one in texts), None)


def offered(used: Iterable[str]) -> list[str]:
    """The site's languages, and then others that a definition already has texts in."""
    return list(dict.fromkeys([*dict(settings.LANGUAGES), *used]))


def is_known(code: str) -> bool:
    return any(base_of(one) == base_of(code) for one in KNOWN)


def name_of(code: str) -> str:
    """What a language calls itself."""
    return str(KNOWN.get(code, {}).get("name_local", code))


def wording_key(field: str, code: str) -> str:
    return f"{field}_{code.replace('-', '_')}"


def field_of(key: str) -> str:
    """`title` for `title_de`. Any other key is its own field."""
    return found[1] if (found := WORDING.fullmatch(key)) else key
