"""What the console's pages for tools and agents share."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminTextareaWidget

from audit import log
from tools_admin import catalog
from tools_admin.definition import digest


class Text(forms.CharField):
    """Browsers send line breaks as CRLF, which must not count as an edit."""

    def __init__(self, *, rows: int = 4, **options: Any) -> None:
        super().__init__(widget=UnfoldAdminTextareaWidget({"rows": rows}), **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Lines(Text):
    """A list, typed one item to a line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)

    def prepare_value(self, value: Any) -> str:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return as_lines(super().clean(value))


def as_lines(text: str) -> list[str]:
    return list(dict.fromkeys(line.strip() for line in text.split("\n") if line.strip()))


class AuditedAdmin(ModelAdmin):
    """Nothing here is deleted, because the past refers to it. It is switched off instead."""

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # Checking and saving are one step, so what the form checked is still true when it saves.
        with log.exclusive() if request.method == "POST" else nullcontext():
            return super().changeform_view(request, *args, **kwargs)


def state_of(target: Any) -> str:
    """Changes whenever anything that the form would overwrite does."""
    if not target.pk:
        return ""
    people = [getattr(target, field.name).all() for field in target._meta.many_to_many]
    own = [target.published_id, target.enabled, getattr(target, "preview_id", None)]
    return digest([own, [catalog.labels(some) for some in people]])


class VersionedForm(forms.ModelForm):
    based_on = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["based_on"] = state_of(self.instance)

    def clean(self) -> dict[str, Any]:
        super().clean()
        if self.cleaned_data.get("based_on", "") != self.initial["based_on"]:
            raise forms.ValidationError(
                _(
                    "Someone else changed this while you were editing, so nothing was saved. "
                    "Open it again in a new tab, and copy your changes there."
                )
            )
        return self.cleaned_data

    def chosen(self, users: str, groups: str) -> Iterable[Any]:
        return [*self.cleaned_data[users], *self.cleaned_data[groups]]


class GrantedAdmin(AuditedAdmin):
    """Anyone who may change the wording sees the rights; changing those takes `grant`."""

    rights_fields = ["enabled", "groups", "users"]
    search_fields = ["name"]
    ordering = ["name"]

    def get_queryset(self, request: HttpRequest) -> Any:
        rows = super().get_queryset(request).select_related("published")
        return rows.prefetch_related("groups", "users")

    def may_grant(self, request: Any) -> bool:
        return request.user.has_perm("tools_admin.grant")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [*self.readonly_fields, *([] if self.may_grant(request) else self.rights_fields)]

    def save_related(self, request: Any, form: Any, formsets: Any, change: bool) -> None:
        if self.may_grant(request):
            catalog.switch(request.user, form.instance, enabled=form.cleaned_data["enabled"])
            catalog.set_grants(request.user, form.instance, form.chosen("users", "groups"))

    def construct_change_message(self, *args: Any, **kwargs: Any) -> list[Any]:
        return []  # The audit log has the change.

    @admin.display(description=_("granted to"))
    def granted_to(self, target: Any) -> str:
        names = [str(one) for one in [*target.groups.all(), *target.users.all()]]
        return ", ".join(names[:5]) + ("…" if len(names) > 5 else "") or str(_("nobody"))
