from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from tools_admin.admin.common import AuditedAdmin
from tools_admin.models import Source


@admin.register(Source)
class SourceAdmin(AuditedAdmin):
    """Sources come from the catalog file. Their headers are never shown."""

    list_display = fields = ["name"]
    ordering = ["name"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
