"""A tool's question as a form, from the flat JSON Schema that MCP allows for one."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.utils import timezone
from django.utils.translation import gettext as _

from audit.lib.text import as_text, from_json
from chat.exceptions import Invalid
from chat.models import in_words
from tools_admin.definitions import arguments, schemas


class QuestionForm(forms.Form):
    """Fields go by their position, since a server can call them anything."""

    def __init__(self, question: dict[str, Any], data: Mapping[str, Any] | None = None) -> None:
        super().__init__(data, auto_id=f"question-{question['id']}-%s", label_suffix="")
        schema = question["schema"]
        self.parts: dict[str, dict[str, Any]] = schema["properties"]
        for position, (name, part) in enumerate(self.parts.items()):
            field = field_for(part, required=name in schema.get("required", []))
            field.label = label_of(name, part)
            field.help_text, field.initial = part.get("description", ""), initial_of(part)
            if isinstance(field, forms.DateTimeField):
                field.label += f" ({timezone.get_current_timezone_name()})"
            self.fields[f"answer-{position}"] = field

    def content(self) -> dict[str, Any]:
        """Raise `Invalid` for the first field that is wrong. Empty ones are left out."""
        content = {}
        for field, (name, part) in zip(self, self.parts.items(), strict=True):
            if field.errors:
                raise Invalid(f"{field.label}: {field.errors[0]}")
            if (value := self.cleaned_data[field.name]) not in (None, "", []):
                content[name] = as_json(value, part)
                if problem := problem_with(content[name], part):
                    raise Invalid(f"{field.label}: {problem}")
        return content


def problem_with(value: Any, part: dict[str, Any]) -> str:
    """What a field cannot check by itself, in words for a person and not for a model."""
    for error in schemas.violations(part, arguments.converted(part, value)):
        match error.validator:
            case "minItems":
                return _("Choose at least %d.") % error.validator_value
            case "maxItems":
                return _("Choose at most %d.") % error.validator_value
            case "type" if "integer" in schemas.types_of(part):
                return str(forms.IntegerField.default_error_messages["invalid"])
        return str(RegexValidator.message)
    return ""


def answer_rows(question: dict[str, Any]) -> list[tuple[str, str]]:
    """The answer in the words of the form that was filled in."""
    rows, parts = [], question["schema"]["properties"]
    for name, value in (question.get("content") or {}).items():
        part = parts.get(name, {})
        titles = {"true": _("Yes"), "false": _("No")} if isinstance(value, bool) else {}
        titles |= {as_text(allowed): title for allowed, title in choices_in(part)}
        texts = map(as_text, value if isinstance(value, list) else [value])
        rows.append((label_of(name, part), ", ".join(titles.get(one, one) for one in texts)))
    return rows


def label_of(name: str, part: dict[str, Any]) -> str:
    return part.get("title") or in_words(name)


def choices_in(part: dict[str, Any]) -> list[tuple[Any, str]]:
    """Each allowed value, with its title."""
    part = schemas.holder_of_values(part)
    if values := part.get("enum"):
        titles = part.get("enumNames")
        if not (isinstance(titles, list) and len(titles) == len(values)):
            titles = values
        return list(zip(values, map(as_text, titles), strict=True))
    options = part.get("oneOf") or part.get("anyOf") or []
    if not all(isinstance(one, dict) and "const" in one for one in options):
        return []
    return [(one["const"], one.get("title") or as_text(one["const"])) for one in options]


def field_for(part: dict[str, Any], *, required: bool) -> forms.Field:
    types = schemas.types_of(part) - {"null"}
    if choices := [(as_text(value), title) for value, title in choices_in(part)]:
        if types == {"array"}:
            ticks = forms.CheckboxSelectMultiple
            return forms.MultipleChoiceField(choices=choices, required=required, widget=ticks)
        return forms.ChoiceField(choices=[("", ""), *choices], required=required)
    if types == {"boolean"}:
        return forms.BooleanField(required=False)
    if types and types <= schemas.NUMERIC:
        low, high = (bound_of(part, word) for word in ("minimum", "maximum"))
        field = forms.DecimalField(min_value=low, max_value=high, required=required)
        field.widget.attrs["step"] = "any"
        return field
    match part.get("format"):
        case "email":
            return forms.EmailField(required=required)
        case "date":
            return forms.DateField(required=required, widget=forms.DateInput({"type": "date"}))
        case "date-time":
            picker = forms.DateTimeInput({"type": "datetime-local"})
            return forms.DateTimeField(required=required, widget=picker)
    return forms.CharField(
        required=required, min_length=part.get("minLength"), max_length=part.get("maxLength")
    )


def bound_of(part: dict[str, Any], keyword: str) -> Decimal | None:
    return Decimal(as_text(part[keyword])) if keyword in part else None


def initial_of(part: dict[str, Any]) -> Any:
    default = part.get("default")
    if default is None or (isinstance(default, bool) and not choices_in(part)):
        return default
    return list(map(as_text, default)) if isinstance(default, list) else as_text(default)


def as_json(value: Any, part: dict[str, Any]) -> Any:
    if values := {as_text(allowed): allowed for allowed, _title in choices_in(part)}:
        return [values[one] for one in value] if isinstance(value, list) else values[value]
    if isinstance(value, Decimal):
        return from_json(str(value))
    return value.isoformat() if isinstance(value, date) else value
