"""The form for a tool. Whatever it does not show survives a save."""

from copy import deepcopy
from typing import Any, get_args

from django import forms
from django.utils.translation import gettext_lazy as _

from tools_admin.catalog.wording_only import TOOL_FIELDS
from tools_admin.definitions.http_target import JSON, MULTIPART, HttpRequest
from tools_admin.definitions.tool_and_agent import Definition, without_dangling_names
from tools_admin.forms import refusals
from tools_admin.forms.fields import EFFECTS, Lines, Text, choices
from tools_admin.forms.labels import LabelsForm
from tools_admin.forms.parameter import ParameterForm
from tools_admin.lib import languages
from tools_admin.models import Source
from tools_admin.sources.registry import kind_of

BLANK = Definition(name="", description="", request=HttpRequest(method="GET", path="/"))
METHODS = get_args(HttpRequest.model_fields["method"].annotation)
REQUEST_FIELDS = ["source", "method", "path", "idempotency_header"]


class ToolForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=64)
    description = Text(label=_("Description: what it does, when to use it, and when not"), rows=3)
    examples = Lines(label=_("Example requests, one to a line"))
    effect = forms.ChoiceField(label=_("Effect"), choices=list(EFFECTS.items()))
    timeout = forms.FloatField(label=_("Timeout, in seconds"))
    source = forms.ChoiceField(label=_("Source"))
    method = forms.ChoiceField(label=_("Method"), choices=choices(METHODS)[1:])
    path = forms.CharField(label=_("Path, such as /orders/{order_id}"))
    idempotency_header = forms.CharField(
        label=_("The service's own header for the idempotency key"), required=False
    )
    keep = Lines(label=_("Result fields to keep, such as items.name. Empty keeps all"), rows=1)
    untrusted = forms.BooleanField(label=_("Outsiders can write its results"), required=False)
    sends_out = forms.BooleanField(label=_("Its arguments reach outsiders"), required=False)
    idempotent = forms.BooleanField(label=_("It honours the idempotency key"), required=False)
    clean_errors = forms.BooleanField(
        label=_("When it reports an error, it has changed nothing"), required=False
    )
    sensitive = forms.MultipleChoiceField(
        label=_("Mask in the audit log"), required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, data: Any, base: Definition | None, *, is_admin: bool) -> None:
        self.base = base = base or BLANK
        initial = base.model_dump() | (base.request.model_dump() if base.request else {})
        super().__init__(data, initial=initial, use_required_attribute=False)
        names = base.argument_names
        self.fields["sensitive"].choices = choices(names)[1:]  # type: ignore[attr-defined]
        http = [
            one.name for one in Source.objects.order_by("name") if kind_of(one).key == "request"
        ]
        self.fields["source"].choices = choices(http)  # type: ignore[attr-defined]
        for key in [] if base.request else REQUEST_FIELDS:
            del self.fields[key]
        if not base.remote:
            del self.fields["clean_errors"]
        for key, field in self.fields.items():
            field.disabled = not is_admin and key not in TOOL_FIELDS
        codes = languages.offered(base.labels)
        self.labels = [LabelsForm(data, code, base.labels) for code in codes]
        if is_admin and not base.function:
            # After the stored parameters come those being added, and one blank row.
            while self.data.get(f"p{len(names)}-name"):
                names.append("")
            # A blank row that was not on the page yet must not count as changed.
            data = data and {f"p{len(names)}-type": "string"} | data.dict()
            names.append("")
        self.rows = [
            ParameterForm(data, f"p{number}", base, name, is_admin)
            for number, name in enumerate(names)
        ]

    def is_valid(self) -> bool:
        return all([super().is_valid(), *(row.is_valid() for row in [*self.rows, *self.labels])])

    def has_row_errors(self) -> bool:
        return any(row.errors for row in [*self.rows, *self.labels])

    def places(self) -> refusals.Places:
        places = refusals.by_name(self)
        places |= {f"request.{key}": places[key] for key in REQUEST_FIELDS if key in places}
        for row in self.rows:
            if name := row["name"].value():
                places.pop(name, None)  # A refusal may begin with an argument's name.
                places |= {f"{key}.{name}": row[key] for key in ["bound", "fixed", "lookup"]}
                places[f"parameters.properties.{name}"] = row["type"]
        for form in self.labels:
            places |= {f"labels.{form.language}.{field.name}": field for field in form}
        return places

    def definition(self) -> Definition:
        content: dict[str, Any] = deepcopy({"fixed": {}, "lookup": {}} | self.base.model_dump())
        for key in self.changed_data:
            holder = content["request"] if key in HttpRequest.model_fields else content
            holder[key] = self.cleaned_data[key]
        for row in self.rows:
            row.apply(content)
        for form in self.labels:
            form.apply(content["labels"])
        return with_room_for_files(Definition.model_validate(without_dangling_names(content)))


def with_room_for_files(definition: Definition) -> Definition:
    """JSON cannot hold a file, so a body that is given one becomes a multipart form."""
    request = definition.request
    if not (request and definition.file_arguments) or request.whole_body:
        return definition
    if request.content_type not in {JSON, ""}:
        return definition
    as_form = request.model_copy(update={"content_type": MULTIPART})
    return definition.model_copy(update={"request": as_form})
