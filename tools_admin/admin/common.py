from contextlib import nullcontext
from typing import Any

from django.http import HttpRequest, HttpResponse
from unfold.admin import ModelAdmin

from audit import log


class AuditedAdmin(ModelAdmin):
    """Nothing here is deleted, because the past refers to it. It is switched off instead."""

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # Checking and saving are one step, so what the form checked is still true when it saves.
        with log.exclusive() if request.method == "POST" else nullcontext():
            return super().changeform_view(request, *args, **kwargs)

    def construct_change_message(self, *args: Any, **kwargs: Any) -> list[Any]:
        return []  # The audit log has the change.
