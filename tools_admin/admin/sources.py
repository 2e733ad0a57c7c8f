from django.contrib import admin

from audit.admin import ReadOnlyAdmin
from tools_admin.models import Source


@admin.register(Source)
class SourceAdmin(ReadOnlyAdmin):
    """Sources come from the catalog file. Their headers are never shown."""

    list_display = fields = ["name", "kind", "base_url"]
    ordering = ["name"]
