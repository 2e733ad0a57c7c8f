"""A row of the tool form. Only what was touched is written, so the rest of a schema survives."""

import math
from copy import deepcopy
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from audit.lib.text import as_text, to_json
from tools_admin.catalog import lookups
from tools_admin.definitions import arguments, schemas, tool_files
from tools_admin.definitions.http_target import HttpRequest
from tools_admin.definitions.tool_and_agent import Definition, Schema, steps_of
from tools_admin.forms import refusals
from tools_admin.forms.fields import Lines, Text, as_number

TYPES: dict[str, tuple[Any, Schema]] = {
    "string": (_("text"), {"type": "string"}),
    "integer": (_("whole number"), {"type": "integer"}),
    "number": (_("number"), {"type": "number"}),
    "boolean": (_("yes or no"), {"type": "boolean"}),
    "strings": (_("list of text"), {"type": "array", "items": {"type": "string"}}),
    "integers": (_("list of whole numbers"), {"type": "array", "items": {"type": "integer"}}),
    "file": (_("file"), tool_files.SCHEMA),
    "files": (_("list of files"), {"type": "array", "items": tool_files.SCHEMA}),
}
RANGES = {"string": ("minLength", "maxLength"), "array": ("minItems", "maxItems")}
SHOWN = {"type", "description", "enum", "format", "examples", "example", "title"}
# By the key of a request that lists the argument. One that is in none goes by the path and method.
PLACES = {
    "": _("usual place"),
    "query": _("query"),
    "headers": _("header"),
    "body": _("body"),
    "whole_body": _("whole body"),
}
LISTS = ["query", "headers", "body"]
REWORDABLE = {"description", "values", "example"}


def type_of(part: Schema) -> str:
    """Its key in TYPES, or "" for one that the form cannot make."""

    def outline(one: Schema) -> Schema:
        is_file = one.get("format") == tool_files.FORMAT
        return {"type": one.get("type"), **({"format": tool_files.FORMAT} if is_file else {})}

    plain = outline(part)
    if plain["type"] == "array" and isinstance(part.get("items"), dict):
        plain["items"] = outline(part["items"])
    return next((key for key, (_, schema) in TYPES.items() if schema == plain), "")


def range_of(part: Schema) -> tuple[str, str]:
    return RANGES.get(
        next(iter(sorted(schemas.types_of(part) - {"null"})), ""), ("minimum", "maximum")
    )


def as_typed(value: Any) -> str:
    is_plain = isinstance(value, str) and value == value.strip() != "" and value.isprintable()
    return value if is_plain else to_json(value)


def place_of(request: HttpRequest, name: str) -> str:
    if name and name == request.whole_body:
        return "whole_body"
    return next((key for key in LISTS if name in getattr(request, key)), "")


def as_lookups(definition: Definition, name: str) -> str:
    """A tool's name or, for fields inside it, "sku: find_products, shop.id: list_shops"."""
    found = ((steps_of(p, definition.argument_names), t) for p, t in definition.lookup.items())
    own = ((".".join(steps[1:]), tool) for steps, tool in found if steps[0] == name)
    return ", ".join(f"{field}: {tool}" if field else tool for field, tool in own)


def put(schema: Schema, keyword: str, value: Any) -> None:
    if value in ("", []):
        schema.pop(keyword, None)
    else:
        schema[keyword] = value


class ParameterForm(forms.Form):
    name = forms.RegexField(r"^[^{}\x00-\x1f]{1,64}$", label=_("Name"))
    type = forms.ChoiceField(label=_("Type"), required=False)
    required = forms.BooleanField(label=_("Required"), required=False)
    description = Text(label=_("Description"), required=False, rows=1)
    values = Lines(label=_("Allowed values, one to a line"), rows=1)
    format = forms.CharField(
        label=_("Format"), required=False, widget=forms.TextInput({"list": "formats"})
    )
    example = Text(label=_("Example"), required=False, rows=1)
    least = forms.CharField(label=_("At least"), required=False)
    most = forms.CharField(label=_("At most"), required=False)
    bound = forms.CharField(
        label=_("Bound to"), required=False, widget=forms.TextInput({"list": "facts"})
    )
    fixed = forms.CharField(label=_("Fixed value"), required=False)
    lookup = forms.CharField(
        label=_("Looked up with"), required=False, widget=forms.TextInput({"list": "reads"})
    )
    place = forms.ChoiceField(label=_("Sent in"), required=False, choices=list(PLACES.items()))
    sent_as = forms.CharField(label=_("Sent under the name"), required=False)
    remove = forms.BooleanField(label=_("Remove"), required=False)

    def __init__(
        self, data: Any, prefix: str, definition: Definition, name: str, is_admin: bool
    ) -> None:
        """An empty `name` makes the row for adding a parameter."""
        self.original = name
        self.part = part = definition.parameters["properties"].get(name, {})
        self.known_values = {
            as_typed(value): value for value in schemas.holder_of_values(part).get("enum", [])
        }
        least, most = range_of(part)
        initial = {
            "name": name,
            "type": type_of(part) if name else "string",
            "required": name in definition.parameters.get("required", []),
            "description": part.get("description", ""),
            "values": list(self.known_values),
            "format": "" if type_of(part) == "file" else part.get("format", ""),
            "example": as_text(next(iter(part.get("examples", [])), part.get("example", ""))),
            "least": as_text(part.get(least, "")),
            "most": as_text(part.get(most, "")),
            "bound": definition.bound.get(name, ""),
            "fixed": as_typed(definition.fixed[name]) if name in definition.fixed else "",
            "lookup": as_lookups(definition, name),
        }
        if request := definition.request:
            initial |= {"place": place_of(request, name), "sent_as": request.names.get(name, "")}
        super().__init__(
            data,
            prefix=prefix,
            initial=initial,
            empty_permitted=not name,
            use_required_attribute=False,
        )
        if not request:
            del self.fields["place"], self.fields["sent_as"]
        kinds = [(key, label) for key, (label, _schema) in TYPES.items()]
        as_it_is = (
            [] if initial["type"] else [("", " / ".join(sorted(schemas.types_of(part))) or "–")]
        )
        self.fields["type"].choices = as_it_is + kinds  # type: ignore[attr-defined]
        for key, field in self.fields.items():
            field.disabled = not is_admin and key not in REWORDABLE
        if name:
            self.fields["name"] = forms.CharField(disabled=True)

    @property
    def hidden_keywords(self) -> list[str]:
        simple_items = {"items"} if type_of(self.part) else set()
        return [
            key for key in self.part if key not in SHOWN | {*range_of(self.part)} | simple_items
        ]

    def clean_least(self) -> Any:
        return self.limit("least")

    def clean_most(self) -> Any:
        return self.limit("most")

    def clean_lookup(self) -> dict[str, str]:
        """By the field inside the argument, which is empty for the argument itself."""
        data = self.cleaned_data
        pairs = [one.rpartition(":") for one in data["lookup"].split(",") if one.strip()]
        tools = {field.strip(): tool.strip() for field, _colon, tool in pairs}
        if "lookup" not in self.changed_data:
            return tools
        if len(tools) < len(pairs):
            raise forms.ValidationError(_("A value can be looked up with only one tool."))
        if tools and (data.get("bound") or data.get("fixed")):
            raise forms.ValidationError(_("A bound or fixed value needs no look-up."))
        with refusals.as_field_error():
            lookups.require_reads(tools.values())
        return tools

    def limit(self, key: str) -> Any:
        text = self.cleaned_data[key]
        return as_number(text) if text and {key, "type"} & {*self.changed_data} else text

    def apply(self, content: dict[str, Any]) -> None:
        if not self.has_changed():
            return
        schema, bound, fixed = content["parameters"], content["bound"], content["fixed"]
        data, name = self.cleaned_data, self.cleaned_data["name"]
        if not self.original and name in {*schema["properties"], *bound, *fixed}:
            raise forms.ValidationError(_("There is already a parameter called %s.") % name)
        others = [one for one in schema.get("required", []) if one != name]
        if data["remove"]:
            put(schema, "required", others)
            schema["properties"].pop(name, None)
            bound.pop(name, None)
            fixed.pop(name, None)
            return
        if "required" in self.changed_data:
            put(schema, "required", [*others, name] if data["required"] else others)
        put(bound, name, data["bound"])
        if "lookup" in self.changed_data:
            self.apply_lookups(content)
        if not data["fixed"]:
            fixed.pop(name, None)
        elif {"fixed", "type"} & {*self.changed_data}:
            # Saving converts it to the parameter's type.
            fixed[name] = "" if data["fixed"] == as_typed("") else data["fixed"]
        # An argument that the server fills in needs no schema.
        if (part := self.edited_part()) or not (data["bound"] or data["fixed"]):
            schema["properties"][name] = part
        if content["request"]:
            self.apply_to_request(content["request"])

    def apply_lookups(self, content: dict[str, Any]) -> None:
        name, names = self.cleaned_data["name"], content["parameters"]["properties"]
        others = {p: t for p, t in content["lookup"].items() if steps_of(p, names)[0] != name}
        own = self.cleaned_data["lookup"].items()
        content["lookup"] = others | {f"{name}.{f}" if f else name: tool for f, tool in own}

    def apply_to_request(self, request: dict[str, Any]) -> None:
        name, place = self.cleaned_data["name"], self.cleaned_data["place"]
        put(request["names"], name, self.cleaned_data["sent_as"])
        if "place" not in self.changed_data:
            return
        for key in LISTS:
            request[key] = [one for one in request[key] if one != name] + [name] * (key == place)
        if place == "whole_body":
            request["whole_body"] = name
        elif request["whole_body"] == name:
            request["whole_body"] = ""
        # Each place has its own styles.
        if name in request["styles"] and request["styles"][name]["style"] != "json":
            del request["styles"][name]

    def edited_part(self) -> Schema:
        data, part, changed = self.cleaned_data, deepcopy(self.part), set(self.changed_data)
        known = self.known_values
        if data["type"] and ("type" in changed or not self.original):
            # What the old type's other keywords said means nothing for the new one.
            part, changed, known = deepcopy(TYPES[data["type"]][1]), set(self.fields), {}
        least, most = range_of(part)
        plain = {"description": "description", "format": "format", "least": least, "most": most}
        if data["type"] == "file":  # Its format is what makes it one.
            del plain["format"]
        for key, keyword in plain.items():
            if key in changed:
                put(part, keyword, data[key])
        if "values" in changed:
            holder = schemas.holder_of_values(part)
            values = [known.get(line, arguments.converted(holder, line)) for line in data["values"]]
            put(holder, "enum", values)
        if "example" in changed:
            first = [arguments.converted(part, data["example"])] if data["example"] else []
            put(part, "examples", first + part.get("examples", [])[1:])
            part.pop("example", None)
            if first and schemas.violations(part, first[0]):
                message = _("The example for %s is not an allowed value.")
                raise forms.ValidationError(message % data["name"])
        if {"least", "most"} & changed and part.get(least, -math.inf) > part.get(most, math.inf):
            raise forms.ValidationError(_("For %s, “at least” is above “at most”.") % data["name"])
        return part
