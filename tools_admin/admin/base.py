"""The base class of the console's admin pages."""

from contextlib import nullcontext
from typing import Any

from django.contrib.admin.widgets import RelatedFieldWidgetWrapper
from django.http import HttpRequest, HttpResponse
from unfold.admin import ModelAdmin

from audit import log


class AuditedAdmin(ModelAdmin):
    """An admin page that never deletes a row, which the past refers to. It is switched off."""

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        """Without unfold's menu of pop-up editors, which a keyboard cannot open."""
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if field and isinstance(field.widget, RelatedFieldWidgetWrapper):
            for verb in ["add", "change", "delete", "view"]:
                setattr(field.widget, f"can_{verb}_related", False)
        return field

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # Checking and saving are one step, so what the form checked is still true when it saves.
        with log.exclusive() if request.method == "POST" else nullcontext():
            return super().changeform_view(request, *args, **kwargs)

    def construct_change_message(self, *args: Any, **kwargs: Any) -> list[Any]:
        return []  # The audit log has the change.
