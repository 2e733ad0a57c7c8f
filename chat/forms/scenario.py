"""The form for a scenario. It always has one empty message and one empty call to fill in."""

from textwrap import dedent
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from audit.lib.text import to_json
from chat.actions.messaging import MAX_PAGE_LENGTH
from chat.llm.protocol import ASK_FOR_A_PERSON
from chat.scenarios.formats import unquoted_values
from chat.scenarios.spec import MAX_CALLS, MAX_TURNS, USUAL_RESULT, Spec
from tools_admin.access import rule_text
from tools_admin.files import reader, yaml_writer
from tools_admin.forms import refusals
from tools_admin.forms.fields import Lines, Text, choices
from tools_admin.models import Agent, Tool

MODES = {
    "ordered": _("These calls, in this order"),
    "unordered": _("These calls, in any order"),
    "none": _("No call at all"),
    "any": _("Any calls"),
}
OUTCOMES = {
    "": _("The tool returns this"),
    "error": _("The tool fails, saying this"),
    "rejected": _("A person declines it"),
}
CALL_KEYS = ["tool", "turn", "then", "optional", "arguments", "outcome", "result"]


def parsed(text: str, meant: reader.Meaning | None = None) -> Any:
    try:
        return reader.parse(text.encode(), as_json=False, meant=meant)
    except ValueError as error:
        raise forms.ValidationError(_("This cannot be read as YAML or JSON: %s.") % error) from None


class Arguments(Text):
    tool = ""

    def clean(self, value: Any) -> dict[str, Any]:
        arguments = parsed(
            super().clean(value),
            lambda data: unquoted_values.arguments_as_meant(
                data, unquoted_values.shape_of(self.tool)
            ),
        )
        if not isinstance(arguments := arguments or {}, dict):
            raise forms.ValidationError(_("Write one to a line, like order_id: A-1024."))
        return arguments


def as_typed(value: Any) -> str:
    if value and isinstance(value, dict):
        return yaml_writer.as_yaml(value).strip()
    return to_json(value)


class ScenarioForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=200)
    agent = forms.ChoiceField(label=_("Agent"))
    user = forms.CharField(label=_("As this user"), max_length=150)
    note = forms.CharField(label=_("Note"), required=False, max_length=2000)
    mode = forms.ChoiceField(label=_("What it should call"), choices=list(MODES.items()))
    never = forms.MultipleChoiceField(
        label=_("Tools that it must not call"), required=False, widget=forms.CheckboxSelectMultiple
    )
    asks = forms.IntegerField(
        label=_("Turn in which it asks a question back"),
        required=False,
        min_value=1,
        max_value=MAX_TURNS,
    )
    answer_has = Lines(label=_("Words in the last answer, one phrase to a line"))
    attached = Text(
        label=_("Attached files, in YAML: a list with each one's name, and its text and turn"),
        required=False,
        rows=1,
    )

    def __init__(self, data: Any, content: dict[str, Any]) -> None:
        self.content, expect = content, content.get("expect")
        say = [content["say"]] if isinstance(content.get("say"), str) else content.get("say", [])
        mode = "unordered" if content.get("any_order") else "ordered"
        mode = "none" if expect == [] else "any" if expect is None and say else mode
        initial = content | {"mode": mode, "asks": content.get("asks") or None}
        if files := content.get("files"):
            initial["attached"] = dedent(yaml_writer.as_yaml(files)).strip()
        initial |= {f"say{number}": text for number, text in enumerate(say)}
        initial |= {f"page{number}": text for number, text in enumerate(content.get("pages", []))}
        for number, call in enumerate(expect or []):
            initial |= {f"{key}{number}": value for key, value in typed(call).items()}
        super().__init__(data, initial=initial, use_required_attribute=False)

        fields: dict[str, Any] = self.fields
        tools = sorted({*Tool.objects.values_list("name", flat=True), ASK_FOR_A_PERSON})
        agents = Agent.objects.order_by("name").values_list("name", flat=True)
        fields["agent"].choices = [(name, name) for name in agents]
        fields["never"].choices = [(name, name) for name in tools]
        self.turn_count = self.rows_of("say", MAX_TURNS)
        self.call_count = self.rows_of("tool", MAX_CALLS)
        for number in range(self.turn_count):
            fields[f"say{number}"] = Text(
                label=_("Turn %d") % (number + 1), required=not number, rows=1
            )
            fields[f"page{number}"] = forms.CharField(
                label=_("Sent from this page of a website"),
                required=False,
                max_length=MAX_PAGE_LENGTH,
            )
        for number in range(self.call_count):
            fields |= {f"{key}{number}": field for key, field in call_fields(tools).items()}
            fields[f"arguments{number}"].tool = self.data.get(f"tool{number}", "")

    def rows_of(self, key: str, most: int) -> int:
        values = self.data if self.is_bound else self.initial
        filled = max((n + 1 for n in range(most) if values.get(f"{key}{n}")), default=0)
        return min(filled + 1, most)

    def turns(self) -> list[tuple[Any, Any]]:
        return [(self[f"say{number}"], self[f"page{number}"]) for number in range(self.turn_count)]

    def calls(self) -> list[dict[str, Any]]:
        return [
            {key: self[f"{key}{number}"] for key in CALL_KEYS} for number in range(self.call_count)
        ]

    def places(self) -> refusals.Places:
        others = {"files": "attached", "say": "say0", "pages": "page0", "expect": "mode"}
        places = refusals.by_name(self) | {key: self[name] for key, name in others.items()}
        said = [say for say, _page in self.turns() if say.data]
        places |= {f"say.{number}": say for number, say in enumerate(said)}
        for number, call in enumerate(one for one in self.calls() if one["tool"].data):
            places[f"expect.{number}"] = call["tool"]
            places |= {f"expect.{number}.{key}": field for key, field in call.items()}
        return places

    def clean_attached(self) -> Any:
        return parsed(self.cleaned_data["attached"]) or []

    def clean(self) -> dict[str, Any]:
        """Check that each result can be parsed, and mark a bad one at its own field."""
        data = self.cleaned_data
        for number in range(self.call_count):
            try:
                if data.get(f"tool{number}") and data.get(f"outcome{number}") != "error":
                    parsed(data.get(f"result{number}", ""))
            except forms.ValidationError as error:
                self.add_error(f"result{number}", error)
        return data

    def spec(self) -> Spec:
        data = self.cleaned_data
        rows = [{key: data[field.name] for key, field in call.items()} for call in self.calls()]
        expect = [expected(row) for row in rows if row["tool"]]
        if bool(expect) != (data["mode"] in {"ordered", "unordered"}):
            raise forms.ValidationError(
                _("“What it should call” does not agree with the calls listed.")
            )
        said = [(data[say.name], data[page.name]) for say, page in self.turns() if data[say.name]]
        pages = [page for _text, page in said]
        return Spec.model_validate(
            {key: data[key] for key in ["name", "agent", "user", "note", "never", "answer_has"]}
            | {
                "say": [text for text, _page in said],
                "pages": pages if any(pages) else [],
                "files": data["attached"],
                "expect": None if data["mode"] == "any" else expect,
                "any_order": data["mode"] == "unordered",
                "asks": data["asks"] or 0,
                "until": self.content.get("until", "answer"),
            }
        )


def call_fields(tools: list[str]) -> dict[str, forms.Field]:
    rulings = [("", _("Anything but a denial")), *rule_text.OUTCOMES.items()]
    return {
        "tool": forms.ChoiceField(label=_("Tool"), choices=choices(tools), required=False),
        "turn": forms.IntegerField(
            label=_("In turn"), required=False, min_value=1, max_value=MAX_TURNS
        ),
        "then": forms.ChoiceField(label=_("The rules say"), choices=rulings, required=False),
        "optional": forms.BooleanField(label=_("May be left out"), required=False),
        "arguments": Arguments(label=_("Arguments that must match"), required=False),
        "outcome": forms.ChoiceField(
            label=_("What happens"), choices=list(OUTCOMES.items()), required=False
        ),
        "result": Text(label=_("Result, in YAML or JSON"), required=False),
    }


def typed(call: dict[str, Any]) -> dict[str, Any]:
    outcome = "rejected" if call.get("rejected") else "error" if call.get("error") else ""
    result = call.get("error") or (as_typed(call["result"]) if "result" in call else "")
    arguments = as_typed(call["arguments"]) if call.get("arguments") else ""
    return call | {"arguments": arguments, "outcome": outcome, "result": result}


def expected(row: dict[str, Any]) -> dict[str, Any]:
    call = {key: row[key] for key in ["tool", "turn", "then", "optional", "arguments"] if row[key]}
    if row["outcome"] == "error":
        return call | {"error": row["result"] or "It failed."}
    result = parsed(row["result"]) if row["result"] else USUAL_RESULT
    return call | {"rejected": row["outcome"] == "rejected", "result": result}
