"""Finding misspelled limits in a schema, since JSON Schema ignores keywords it does not know."""

import re
from numbers import Number
from typing import Any

from django.utils.translation import gettext

from tools_admin.definitions import schemas
from tools_admin.definitions.schemas import APPLIES_TO, NUMBERS, NUMERIC
from tools_admin.definitions.tool_and_agent import Schema
from tools_admin.files.yaml_loader import Unquoted, at_line

# What other validators call a limit, by the type that it is on.
FOR_NUMBERS = {"min": "minimum", "ge": "minimum", "gte": "minimum", "gt": "exclusiveMinimum"}
FOR_NUMBERS |= {"max": "maximum", "le": "maximum", "lte": "maximum", "lt": "exclusiveMaximum"}
USUAL_NAMES = {
    **dict.fromkeys(NUMERIC, FOR_NUMBERS),
    "string": {"min": "minLength", "max": "maxLength"},
    "array": {"min": "minItems", "max": "maxItems"},
}
SOUNDS_LIKE_A_LIMIT = re.compile(
    r"(min|max|limit|allowed|upper|lower|less|greater|regex|at.?(most|least)|(one|any|all).?of).*"
    r"|[gl](e|t|te)|cap|range|between|length|len|choices|options|values|match(es)?|unique",
    re.IGNORECASE,
)


class IneffectiveLimit(ValueError):
    """Something in a schema looks like a limit and would limit nothing."""


def stated_types(schema: Schema) -> set[str]:
    stated = schema.get("type")
    return {one for one in (stated if isinstance(stated, list) else [stated]) if type(one) is str}


def with_usual_names(schema: Schema, types: set[str]) -> Schema:
    """The schema with limits renamed to JSON Schema's keywords: `max` on a number is `maximum`."""
    kinds = types - {"null"}
    names = USUAL_NAMES.get(kinds.pop(), {}) if len(kinds) == 1 else {}
    renamed: Schema = {}
    for keyword, operand in schema.items():
        number = operand.as_value if isinstance(operand, Unquoted) else operand
        is_number = isinstance(number, Number) and not isinstance(number, bool)
        usual = names.get(keyword)
        if usual and is_number and usual not in schema and usual not in renamed:
            renamed[usual] = number
        else:
            renamed[keyword] = operand
    return renamed


def located(mapping: Any, key: str, problem: str) -> str:
    """The problem with its key's line number, if that is known. JSON's parser keeps none."""
    line = getattr(mapping, "lines", {}).get(key)
    return at_line(line, problem) if line else problem


def mend(schema: Any, place: str) -> None:
    """Give limits their usual names, in place. Raise `IneffectiveLimit` for the rest."""
    if not isinstance(schema, dict):
        return
    types = stated_types(schema)
    renamed = with_usual_names(schema, types)
    schema.clear()
    schema.update(renamed)
    for keyword, part in schema.items():
        if problem := problem_with(keyword, part, types):
            raise IneffectiveLimit(located(schema, keyword, f"{place}: {problem}"))
        inner: Any = {}
        if keyword in {*schemas.NAMED_PARTS, "$defs", "definitions"} and isinstance(part, dict):
            inner = {f"{keyword}.{name}": one for name, one in part.items()}
        elif keyword in schemas.LISTED_PARTS and isinstance(part, list):
            inner = {f"{keyword}.{number}": one for number, one in enumerate(part)}
        elif keyword in schemas.SINGLE_PARTS:
            inner = {keyword: part}
        for step, one in inner.items():
            mend(one, f"{place}.{step}")


def problem_with(keyword: str, operand: Any, types: set[str]) -> str:
    if (
        keyword in APPLIES_TO
        and types
        and types <= schemas.TYPES
        and not types & APPLIES_TO[keyword]
    ):
        return gettext("%(keyword)s does not apply to %(name)s") % {
            "keyword": keyword,
            "name": ", ".join(sorted(types)),
        }
    if keyword in NUMBERS and isinstance(operand, str):
        return gettext("%s takes a number like 1000 or 19.99, without quotes") % keyword
    if keyword == "pattern" and isinstance(operand, str) and "\b" in operand:
        return gettext(r"between double quotes \b is a backspace; write \\b")
    if keyword in schemas.KEYWORDS or keyword.startswith("x-"):
        return ""
    if " " in keyword or keyword.endswith("."):
        return gettext("“%s” is not a keyword; put a text that has a comma in quotes") % keyword
    if problem := schemas.near_miss(keyword):
        return problem
    if SOUNDS_LIKE_A_LIMIT.fullmatch(keyword):
        return (
            gettext("%s would limit nothing; use a keyword such as maximum, enum or pattern")
            % keyword
        )
    return ""
