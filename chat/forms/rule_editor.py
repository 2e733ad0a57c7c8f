"""Forms that edit a tool's rules with no JSON to type, and conversions to and from them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from pydantic import ValidationError as PydanticError

from audit.lib.text import as_text, to_json
from tools_admin.access import rule_text
from tools_admin.definitions import arguments, checks, schemas
from tools_admin.definitions.tool_and_agent import (
    MAX_CONDITIONS,
    MAX_RULES,
    Definition,
    Limit,
    Rule,
)
from tools_admin.exceptions import CatalogError, reason_for
from tools_admin.forms import refusals
from tools_admin.forms.fields import as_number, choices
from tools_admin.lib import json_input

Row = dict[str, Any]


def usable_arguments(definition: Definition) -> list[str]:
    return [
        name
        for name in definition.offered_parameters["properties"]
        if checks.is_always_given(definition, name)
    ]


@dataclass(frozen=True)
class Condition:
    argument: str
    operator: str
    operand: Any

    def as_shown(self) -> tuple[str, str, str]:
        is_list = self.operator.endswith("enum") and isinstance(self.operand, list)
        text = "; ".join(map(as_text, self.operand)) if is_list else as_text(self.operand)
        return self.argument, self.operator, text


def stored_condition(text: str) -> Condition | None:
    """Parse the condition in a hidden field, or return None if that is empty or damaged."""
    with suppress(ValueError):
        match json_input.parse(text):
            case [str(argument), str(operator), operand]:
                return Condition(argument, operator, operand)
    return None


class ConditionForm(forms.Form):
    argument = forms.ChoiceField(label=_("Argument"))
    operator = forms.ChoiceField(label=_("Test"), choices=list(rule_text.OPERATORS.items()))
    value = forms.CharField(label=_("Value"), strip=False)
    # The operand as stored. It is kept for as long as the row reads the same, so nothing is lost.
    kept = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, definition: Definition, data: Row, prefix: str) -> None:
        super().__init__({f"{prefix}-{key}": value for key, value in data.items()}, prefix=prefix)
        self.definition = definition
        self.fields["argument"].choices = choices(usable_arguments(definition))  # type: ignore[attr-defined]
        self.original = stored_condition(data.get("kept", ""))
        if self.original and self.original.operator not in rule_text.OPERATORS:
            self.fields["operator"].choices += [(self.original.operator,) * 2]  # type: ignore[attr-defined]

    def clean(self) -> Row:
        if self.errors:
            return self.cleaned_data
        name, operator, text = (self.cleaned_data[key] for key in ["argument", "operator", "value"])
        if self.original and self.original.as_shown() == (name, operator, text):
            operand = self.original.operand
        elif operator not in rule_text.OPERATORS:
            raise forms.ValidationError(_("This test can be changed only in the catalog file."))
        elif operator.endswith("enum"):
            operand = [
                self.listed_value(name, part.strip()) for part in text.split(";") if part.strip()
            ]
        else:
            operand = text.strip() if operator.endswith("pattern") else as_number(text.strip())
        self.condition = name, rule_text.as_schema(operator, operand)
        return self.cleaned_data

    def listed_value(self, name: str, text: str) -> Any:
        """Convert one value of a list. Refuse one that the argument can never have, as a typo."""
        schema = self.definition.offered_parameters["properties"][name]
        value = arguments.converted(schema, text)
        if schemas.violations(schema, value):
            message = _("%(name)s can never be “%(value)s”. Separate values with semicolons.")
            raise forms.ValidationError(message % {"name": name, "value": text})
        return value


class RuleForm(forms.Form):
    then = forms.ChoiceField(label=_("Then"))
    message = forms.CharField(label=_("Message, if denied"), required=False, max_length=2000)
    sum = forms.ChoiceField(label=_("Only while the sum of"), required=False)
    total = forms.CharField(label=_("stays within"), required=False)
    per = forms.ChoiceField(
        label=_("for"), choices=[("user", _("each user")), ("all", _("everyone"))]
    )
    hours = forms.CharField(label=_("over hours"), required=False)

    def __init__(self, definition: Definition, data: Row, prefix: str) -> None:
        super().__init__({f"{prefix}-{key}": value for key, value in data.items()}, prefix=prefix)
        self.definition = definition
        self.conditions = [
            ConditionForm(definition, row, f"{prefix}-{number}")
            for number, row in enumerate(data["conditions"])
        ]
        properties = definition.offered_parameters["properties"]
        numeric = [
            n
            for n in usable_arguments(definition)
            if checks.has_type(properties[n], checks.NUMERIC)
        ]
        self.can_limit = bool(numeric)
        outcomes = dict(rule_text.OUTCOMES)
        if definition.effect == "irreversible":
            del outcomes["run"]
        self.fields["sum"].choices = choices(numeric)  # type: ignore[attr-defined]
        self.fields["then"].choices = list(outcomes.items())  # type: ignore[attr-defined]

    def clean(self) -> Row:
        if self.errors or not all(condition.is_valid() for condition in self.conditions):
            raise forms.ValidationError(_("This rule is not complete."))
        when: dict[str, Row] = {}
        for name, schema in (condition.condition for condition in self.conditions):
            if when.setdefault(name, {}).keys() & schema.keys():
                raise forms.ValidationError(_("%s has the same kind of test twice.") % name)
            when[name] |= schema
        data = self.cleaned_data
        try:
            self.rule = Rule(
                when=when, then=data["then"], message=data["message"], up_to=self.limit()
            )
            checks.check_rule(self.definition, self.rule)
        except (CatalogError, PydanticError) as error:
            raise forms.ValidationError(self.in_own_words(reason_for(error))) from None
        return data

    def in_own_words(self, reason: str) -> str:
        """With this form's labels for a rule's keys, and for the tests of JSON Schema."""
        for keyword in rule_text.OPERATORS.keys() - set(self.definition.argument_names):
            reason = re.sub(rf"^{keyword}\b", f"“{rule_text.OPERATORS[keyword]}”", reason)
        return refusals.labelled(reason.removeprefix("when."), refusals.by_name(self))

    def limit(self) -> Limit | None:
        data = self.cleaned_data
        if not (data["sum"] or data["total"]):
            return None
        if not (data["sum"] and data["total"] and data["hours"]):
            raise forms.ValidationError(_("A limit needs an argument, a total and hours."))
        total, hours = as_number(data["total"]), as_number(data["hours"])
        return Limit(sum=data["sum"], total=total, per=data["per"], hours=hours)


def new_row() -> Row:
    return {"then": "staff", "per": "user", "hours": "24", "conditions": []}


def row_of(rule: Rule) -> Row:
    row: Row = new_row() | {"then": rule.then, "message": rule.message}
    if limit := rule.up_to:
        numbers = {"total": rule_text.number(limit.total), "hours": rule_text.number(limit.hours)}
        row |= {"sum": limit.sum, "per": limit.per, **numbers}
    for stored in rule_text.conditions(rule):
        name, operator, text = Condition(*stored).as_shown()
        shown = {"argument": name, "operator": operator, "value": text}
        row["conditions"].append(shown | {"kept": to_json(stored)})
    return row


def posted_rows(post: QueryDict) -> list[Row]:
    def read(form: type[forms.Form], prefix: str) -> Row:
        return {name: post[key] for name in form.base_fields if (key := f"{prefix}-{name}") in post}

    rows = []
    for number in range(MAX_RULES):
        if row := read(RuleForm, f"rule-{number}"):
            found = (read(ConditionForm, f"rule-{number}-{n}") for n in range(MAX_CONDITIONS))
            rows.append(new_row() | row | {"conditions": list(filter(None, found))})
    return rows
