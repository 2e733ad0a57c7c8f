"""Names that every provider accepts, for the tools and arguments of any source.

One name that breaks a provider's rule fails the whole request. The rules are for a tool and for
its arguments, so the fields inside an argument keep their names.
"""

import re
import unicodedata
from collections.abc import Container, Iterable
from itertools import count
from typing import Any, Literal

import regex
from anyascii import anyascii

Kind = Literal["tool", "argument"]

MAX_LENGTH = 64
LONGEST_HINT = 200
LEGAL: dict[Kind, re.Pattern[str]] = {
    "tool": re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}"),
    "argument": re.compile(r"[A-Za-z_][A-Za-z0-9_.-]{0,63}"),
}
WORD_BREAK = regex.compile(r"(?<=[\p{Ll}0-9])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")


def snake_case(text: str) -> str:
    """In Latin letters, whichever script the text is in."""
    words = WORD_BREAK.sub("_", unicodedata.normalize("NFKC", text)).lower()
    # A soft sign is spelt with an apostrophe, and a Chinese syllable starts with a capital.
    latin = WORD_BREAK.sub("_", re.sub("['`]", "", anyascii(words)))
    return "_".join(re.findall(r"[a-z0-9]+", latin.lower()))


def legal(original: str, kind: Kind) -> str:
    """The name itself if it is legal, and otherwise its words."""
    if LEGAL[kind].fullmatch(original):
        return original
    words = re.findall(r"[A-Za-z0-9]+", original if original.isascii() else snake_case(original))
    return "_".join(words if words and words[0][0].isalpha() else [kind, *words])[:MAX_LENGTH]


def unique(name: str, taken: Container[str]) -> str:
    suffixes = ("" if number == 1 else f"_{number}" for number in count(1))
    names = (name[: MAX_LENGTH - len(suffix)] + suffix for suffix in suffixes)
    return next(name for name in names if name not in taken)


def replacements(
    originals: Iterable[str], kind: Kind, reserved: Iterable[str] = ()
) -> dict[str, str]:
    """A name of its own for each that is illegal or reserved, whichever order they come in."""
    taken = set(reserved)
    wanted = set(originals)
    unusable = [one for one in wanted if one in taken or not LEGAL[kind].fullmatch(one)]
    taken |= wanted
    found = {}
    for original in sorted(unusable):
        found[original] = unique(legal(original, kind), taken)
        taken.add(found[original])
    return found


def is_made_from(name: str, original: str) -> bool:
    """Whether an import gave an argument this name, and no person chose it."""
    return bool(re.fullmatch(rf"([a-z]+_)?({legal(original, 'argument')}|argument)(_\d+)?", name))


def with_hint(part: dict[str, Any], original: str) -> dict[str, Any]:
    """An argument's schema, with a description that starts with what the service calls it."""
    hint = "".join(filter(str.isprintable, original[:LONGEST_HINT]))
    described = part.get("description", "")
    if described.startswith(hint):
        return part
    return part | {"description": f"{hint}: {described}" if described else hint}


def renamed(schema: Any, new: dict[str, str]) -> Any:
    """An object's schema with other names for its properties, wherever it mentions them."""
    if not isinstance(schema, dict):
        return schema

    def listed(names: list[str]) -> list[str]:
        return [new.get(name, name) for name in names]

    changed = dict(schema)
    for keyword, part in schema.items():
        match keyword:
            case "required":
                changed[keyword] = listed(part)
            case "properties":
                changed[keyword] = {new.get(name, name): one for name, one in part.items()}
            case "dependentRequired":
                changed[keyword] = {new.get(name, name): listed(one) for name, one in part.items()}
            case "dependentSchemas":
                changed[keyword] = {new.get(k, k): renamed(one, new) for k, one in part.items()}
            case "if" | "then" | "else" | "not":
                changed[keyword] = renamed(part, new)
            case "allOf" | "anyOf" | "oneOf":
                changed[keyword] = [renamed(one, new) for one in part]
    return changed
