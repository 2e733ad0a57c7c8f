from typing import Any

from django.contrib import admin
from django.contrib.auth.decorators import permission_required
from django.urls import path
from django.views.decorators.http import require_safe

from audit import views


def for_auditors(view: Any) -> Any:
    guard = permission_required("audit.view_event", raise_exception=True)
    return admin.site.admin_view(guard(require_safe(view)))


app_name = "audit"
urlpatterns = [
    path("", for_auditors(views.events), name="events"),
    path("export.<str:format>", for_auditors(views.download), name="download"),
    path("event/<int:number>/", for_auditors(views.event), name="event"),
    path("event/<int:number>/request/", for_auditors(views.model_request), name="request"),
    path("turn/<int:turn>/", for_auditors(views.trace), name="trace"),
]
