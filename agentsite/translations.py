"""The site's languages, found from the translation files that there are. For the settings."""

import gettext
import hashlib
import io
import re
import tempfile
from pathlib import Path
from string import Formatter

import polib
from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import to_language, to_locale

from tools_admin.lib.languages import CODE, KNOWN

OURS = Path(__file__).resolve().parent / "locale"
RIGHT_TO_LEFT: list[str] = [
    "ar",
    "ckb",
    "dv",
    "fa",
    "he",
    "ks",
    "ps",
    "sd",
    "syr",
    "ug",
    "ur",
    "yi",
]
NAME_HEADER = "X-Language-Name"
PERCENT = re.compile(r"%(?:\(\w+\))?[\d.]*.?", re.DOTALL)


def load(folder: Path | None, cache: Path) -> tuple[list[tuple[str, str]], list[Path]]:
    """Django's LANGUAGES and LOCALE_PATHS, for our translations and the .po files in `folder`."""
    names = {"en": ""}
    names |= {to_language(file.parts[-3]): "" for file in sorted(OURS.glob("*/*/django.mo"))}
    paths = []
    for file in sorted(folder.glob("*.po")) if folder else []:
        try:
            code, catalog = code_of(file.stem), read(file)
            paths.append(compiled(catalog, code, cache))
        except (OSError, ValueError) as error:
            raise ImproperlyConfigured(f"The translation {file} cannot be used: {error}") from None
        names[code] = catalog.metadata.get(NAME_HEADER, "")
    return [(code, introduce(code, name)) for code, name in names.items()], [*paths, OURS]


def code_of(name: str) -> str:
    if not re.fullmatch(CODE, code := name.lower().replace("_", "-")):
        raise ValueError(f"“{name}” is not a language's code, such as de or pt-br.")
    return code


def read(file: Path) -> polib.POFile:
    """Refuses a translation whose placeholders would make a page fail."""
    catalog = polib.pofile(str(file))
    for entry in catalog.translated_entries():
        original = entry.msgid_plural or entry.msgid
        for text in entry.msgstr_plural.values() or [entry.msgstr]:
            if not fits(text, original):
                raise ValueError(f"“{text}” does not have the placeholders of “{original}”.")
    return catalog


def fits(text: str, original: str) -> bool:
    """A named placeholder may be left out, as some languages do with the number one."""
    if re.search(r"%[(sd%]", original):
        given, wanted = (
            [mark for mark in PERCENT.findall(one) if mark != "%%"] for one in (text, original)
        )
        are_named = all(mark.startswith("%(") for mark in wanted)
        return set(given) <= set(wanted) if are_named else given == wanted
    if re.search(r"\{\w*\}", original):
        try:
            return set(braces(text)) <= set(braces(original))
        except ValueError:
            return False
    return True


def braces(text: str) -> list[tuple[str, int]]:
    """Each placeholder in braces. Those with no name are told apart by their place."""
    names = [name for _, name, _, _ in Formatter().parse(text) if name is not None]
    return [(name, 0 if name else place) for place, name in enumerate(names)]


def compiled(catalog: polib.POFile, code: str, cache: Path) -> Path:
    """A folder in Django's layout. It is named by its content, so processes can share it."""
    catalog.encoding, catalog.metadata["Content-Type"] = "utf-8", "text/plain; charset=UTF-8"
    content = catalog.to_binary()
    try:
        gettext.GNUTranslations(io.BytesIO(content))
    except (IndexError, ValueError):
        raise ValueError("its Plural-Forms header is not valid.") from None
    root = cache / f"{code}-{hashlib.sha256(content).hexdigest()[:16]}"
    file = root / to_locale(code) / "LC_MESSAGES" / "django.mo"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
            draft.write(content)
        Path(draft.name).replace(file)
    return root


def introduce(code: str, name: str) -> str:
    """Return what a language calls itself. Django must be told of one that it does not know."""
    base, _, region = code.partition("-")
    info = dict(KNOWN.get(code, {}))
    if "name" not in info:
        parent, suffix = KNOWN.get(base, {}), f" ({region.upper()})" if region else ""
        info |= {key: f"{parent.get(key, name or base)}{suffix}" for key in ["name", "name_local"]}
        info |= {"code": code, "bidi": base in RIGHT_TO_LEFT}
    KNOWN[code] = info | {"name_local": name or info["name_local"]}
    return str(KNOWN[code]["name_local"])
