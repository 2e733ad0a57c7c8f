"""Rules in people's words, for the form that edits them and the cards that cite them."""

from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from audit.lib.text import as_text, to_json
from tools_admin.definitions.tool_and_agent import Rule, Schema

OPERATORS = {
    "maximum": _("is at most"),
    "exclusiveMaximum": _("is less than"),
    "minimum": _("is at least"),
    "exclusiveMinimum": _("is more than"),
    "enum": _("is one of"),
    "not enum": _("is none of"),
    "pattern": _("matches the pattern"),
    "not pattern": _("does not match the pattern"),
    "minItems": _("has at least this many items:"),
    "maxItems": _("has at most this many items:"),
}
OUTCOMES = {
    "run": _("run at once"),
    "user": _("the user confirms"),
    "staff": _("one member of staff approves"),
    "user_then_staff": _("the user confirms, then staff approve"),
    "two_staff": _("two members of staff approve"),
    "deny": _("deny"),
}


def conditions(rule: Rule) -> list[tuple[str, str, Any]]:
    """A rule's conditions as (argument, operator, operand). An operator is any schema keyword."""
    return [
        (name, *as_operator(keyword, operand))
        for name, schema in rule.when.items()
        for keyword, operand in schema.items()
    ]


def as_operator(keyword: str, operand: Any) -> tuple[str, Any]:
    if keyword == "not" and len(operand) == 1 and f"not {next(iter(operand))}" in OPERATORS:
        return f"not {next(iter(operand))}", next(iter(operand.values()))
    return keyword, operand


def as_schema(operator: str, operand: Any) -> Schema:
    if operator.startswith("not "):
        return {"not": {operator.removeprefix("not "): operand}}
    return {operator: operand}


def number(value: float) -> str:
    return to_json(int(value) if type(value) is float and value.is_integer() else value)


def describe(rule: Rule) -> str:
    parts = []
    for name, operator, operand in conditions(rule):
        is_list = operator.endswith("enum")
        shown = ", ".join(map(as_text, operand)) if is_list else as_text(operand)
        parts.append(f"{name} {OPERATORS.get(operator, operator)} {shown}")
    if limit := rule.up_to:
        values = {"sum": limit.sum, "total": number(limit.total), "hours": number(limit.hours)}
        for_one = gettext("this user's %(sum)s adds up to at most %(total)s in %(hours)s h")
        for_all = gettext("everyone's %(sum)s adds up to at most %(total)s in %(hours)s h")
        parts.append((for_one if limit.per == "user" else for_all) % values)
    return f"{'; '.join(parts) or gettext('always')} → {OUTCOMES[rule.then]}"
