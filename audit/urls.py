from typing import Any

from django.urls import path
from django.views.decorators.http import require_safe

from audit import views


def for_auditors(view: Any) -> Any:
    return views.guarded("audit.view_event", require_safe(view))


app_name = "audit"
urlpatterns = [
    path("", for_auditors(views.events), name="events"),
    path("export.<str:format>", for_auditors(views.download), name="download"),
    path("event/<int:number>/", for_auditors(views.event), name="event"),
    path("event/<int:number>/request/", for_auditors(views.model_request), name="request"),
    path("turn/<int:turn>/", for_auditors(views.trace), name="trace"),
]
