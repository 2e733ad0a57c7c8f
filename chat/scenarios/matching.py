"""Whether a call's arguments are those that a scenario expects."""

import re
from typing import Any

from django.utils.translation import gettext

MISSING: Any = object()
OPERATORS = {"$any_of": list, "$like": str, "$contains": str, "$optional": bool}


def is_operator(wanted: Any) -> bool:
    return isinstance(wanted, dict) and any(str(key).startswith("$") for key in wanted)


def checked(wanted: Any) -> Any:
    """Return it, or raise ValueError for a mistyped operator, which would never match."""
    if is_operator(wanted):
        for key, value in wanted.items():
            if key not in OPERATORS:
                raise ValueError(
                    gettext("%(key)s is not one of %(operators)s")
                    % {"key": key, "operators": ", ".join(OPERATORS)}
                )
            if not isinstance(value, OPERATORS[key]):
                raise ValueError(
                    gettext("%(key)s takes a value of type %(type)s")
                    % {"key": key, "type": OPERATORS[key].__name__}
                )
    if isinstance(wanted, dict | list):
        for inner in wanted.values() if isinstance(wanted, dict) else wanted:
            checked(inner)
    return wanted


def loosely(text: str) -> str:
    """Drop case, spaces and punctuation, but keep decimal points and minus signs."""
    return re.sub(r"[\s,/_*^'\"]|\.(?!\d)|(?<=\w)-|-(?!\d)", "", text).casefold()


def fits(wanted: Any, given: Any) -> bool:
    if is_operator(wanted):
        return fits_operators(wanted, given)
    if wanted is None:
        return given is None or given is MISSING
    if isinstance(wanted, dict):
        return (
            isinstance(given, dict)
            and given.keys() <= wanted.keys()
            and not mismatches(wanted, given)
        )
    if isinstance(wanted, list):
        return (
            isinstance(given, list) and len(given) == len(wanted) and all(map(fits, wanted, given))
        )
    return wanted == given and isinstance(wanted, bool) == isinstance(given, bool)


def fits_operators(wanted: dict[str, Any], given: Any) -> bool:
    if given is MISSING:
        return wanted.get("$optional", False)
    if not isinstance(given, str) and wanted.keys() & {"$like", "$contains"}:
        return False
    return (
        ("$any_of" not in wanted or any(fits(one, given) for one in wanted["$any_of"]))
        and ("$like" not in wanted or loosely(wanted["$like"]) == loosely(given))
        and ("$contains" not in wanted or wanted["$contains"].casefold() in given.casefold())
    )


def mismatches(wanted: dict[str, Any], given: dict[str, Any]) -> list[str]:
    """The names of the wanted arguments that do not match. Extra arguments are allowed."""
    return [name for name, value in wanted.items() if not fits(value, given.get(name, MISSING))]
