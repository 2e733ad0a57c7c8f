from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from unfold.admin import ModelAdmin

from audit.models import Event
from audit.text import to_json

SUMMARY_LENGTH = 90


class ReadOnlyAdmin(ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def as_block(value: Any) -> str:
    return format_html('<pre class="json">{}</pre>', to_json(value, indent=2))


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["when", "kind", "actor", "subject", "status", "summary"]
    list_display_links = ["when", "kind"]
    list_filter = ["kind", "status", "at"]
    list_per_page = 50
    search_fields = ["actor", "user", "subject"]
    ordering = ["-number"]
    show_full_result_count = False
    fields = ["when", "kind", "actor", "user", "subject", "status", "content", "related", "seal"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        # A payload can be megabytes long, and the list shows only its opening.
        opening = Left("payload__body", SUMMARY_LENGTH + 1)
        return super().get_queryset(request).annotate(opening=opening)

    @admin.display(description=_("when (UTC)"), ordering="at")
    def when(self, event: Event) -> str:
        return f"{event.at:%Y-%m-%d %H:%M:%S}"

    @admin.display(description=_("details"))
    def summary(self, event: Any) -> str:
        opening = Truncator(event.opening or "").chars(SUMMARY_LENGTH)
        return format_html('<code class="summary">{}</code>', "" if opening == "{}" else opening)

    @admin.display(description=_("details"))
    def content(self, event: Event) -> str:
        return as_block(event.details)

    @admin.display(description=_("conversation"))
    def related(self, event: Event) -> str:
        if not event.conversation:
            return "-"
        return format_html(
            '<a class="link" href="{}?conversation={}">{}</a>',
            reverse("admin:audit_event_changelist"),
            event.conversation,
            _("All events of this conversation"),
        )
