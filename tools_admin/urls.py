from typing import Any

from django.contrib import admin
from django.urls import path

from tools_admin.views import editor, rights_grid, sources, try_tool


def page(route: str, view: Any, name: str, **fixed: str) -> Any:
    return path(route, admin.site.admin_view(view), fixed, name=name)


app_name = "catalog"
urlpatterns = [
    page("tool/new/preview/", editor.preview, "preview"),
    page("tool/<int:pk>/preview/", editor.preview, "preview"),
    page("tool/<int:pk>/try/", try_tool.page, "try"),
    page("source/new/", sources.page, "new_source"),
    page("source/<int:pk>/", sources.page, "source"),
    page("rights/", rights_grid.page, "grid"),
    page("rights/user/<int:user_id>/<int:tool_id>/why/", rights_grid.about_user, "why"),
]
for who in rights_grid.WHO:
    urlpatterns.append(
        page(
            f"rights/{who}/<int:row_id>/<int:tool_id>/", rights_grid.one_cell, f"set_{who}", who=who
        )
    )
for kind in editor.KINDS:
    urlpatterns += [
        page(f"{kind}/new/", editor.edit, f"new_{kind}", kind=kind),
        page(f"{kind}/<int:pk>/", editor.edit, kind, kind=kind),
        page(f"{kind}/<int:pk>/act/", editor.act, f"{kind}_act", kind=kind),
        page(f"{kind}/<int:pk>/versions/", editor.history, f"{kind}_versions", kind=kind),
    ]
