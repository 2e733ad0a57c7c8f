"""What the console's pages for users do differently for the people of websites."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from audit.lib.text import storable
from tools_admin.models import User, Website


@admin.display(description=_("From their website"))
def as_claimed(person: User) -> str:
    facts = {"sub": person.subject, "email": person.email, **person.attributes}
    shown = ((key, value) for key, value in facts.items() if value)
    return format_html_join("", "<div>{}={}</div>", shown) or "-"


@admin.display(description=_("website"))
def comes_from(person: User) -> str:
    return str(person.website)


READ_ONLY = [comes_from, as_claimed]
FIELDSETS = [
    (None, {"fields": READ_ONLY}),
    (_("Rights"), {"fields": ["is_active", "groups", "based_on"]}),
]


class ByWebsite(admin.SimpleListFilter):
    """Websites' people would bury the rest, so they are listed only when they are looked for."""

    title, parameter_name = _("website"), "website"

    def __init__(self, request: HttpRequest, *args: Any) -> None:
        super().__init__(request, *args)
        self.is_search = any(request.GET.get(key) for key in ["q", "groups__id__exact"])

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(Website.objects.order_by("name").values_list("name", "name"))

    def choices(self, changelist: Any) -> Iterator[Any]:
        unfiltered, *websites = super().choices(changelist)
        yield unfiltered if self.is_search else unfiltered | {"display": _("This site's own users")}
        yield from websites

    def queryset(self, request: HttpRequest, queryset: QuerySet[User]) -> QuerySet[User]:
        if name := self.value():
            return queryset.filter(website__name=storable(name))
        return queryset if self.is_search else queryset.filter(website=None)
