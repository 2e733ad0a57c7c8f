from typing import Any

from django.contrib import admin
from django.urls import path

from tools_admin.console import editing, grid, source_pages, trying


def page(route: str, view: Any, name: str, **fixed: str) -> Any:
    return path(route, admin.site.admin_view(view), fixed, name=name)


app_name = "catalog"
urlpatterns = [
    page("tool/new/preview/", editing.preview, "preview"),
    page("tool/<int:pk>/preview/", editing.preview, "preview"),
    page("tool/<int:pk>/try/", trying.page, "try"),
    page("source/new/", source_pages.page, "new_source"),
    page("source/<int:pk>/", source_pages.page, "source"),
    page("rights/", grid.page, "grid"),
    page("rights/user/<int:user_id>/<int:tool_id>/why/", grid.about_user, "why"),
]
for who in grid.WHO:
    urlpatterns.append(
        page(f"rights/{who}/<int:row_id>/<int:tool_id>/", grid.one_cell, f"set_{who}", who=who)
    )
for kind in editing.KINDS:
    urlpatterns += [
        page(f"{kind}/new/", editing.edit, f"new_{kind}", kind=kind),
        page(f"{kind}/<int:pk>/", editing.edit, kind, kind=kind),
        page(f"{kind}/<int:pk>/act/", editing.act, f"{kind}_act", kind=kind),
        page(f"{kind}/<int:pk>/versions/", editing.history, f"{kind}_versions", kind=kind),
    ]
