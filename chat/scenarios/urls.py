from typing import Any

from django.contrib import admin
from django.contrib.auth.decorators import permission_required
from django.urls import path, re_path

from chat.scenarios.pages import editing, results, transfers


def guarded(view: Any) -> Any:
    return admin.site.admin_view(
        permission_required("chat.view_scenario", raise_exception=True)(view)
    )


urlpatterns = [
    path("scenarios/", guarded(editing.listing), name="scenarios"),
    path("scenarios/new/", guarded(editing.edit), name="scenario"),
    path("scenarios/<int:pk>/", guarded(editing.edit), name="scenario"),
    path("scenarios/import/", guarded(transfers.upload), name="import_scenarios"),
    path("scenarios/export/", guarded(transfers.download), name="export_scenarios"),
    path("scenarios/training/", guarded(transfers.download_training), name="training"),
    path("scenarios/training/<int:turn>/", guarded(transfers.for_training), name="for_training"),
    path("scenarios/runs/", guarded(results.start), name="start_run"),
    path("scenarios/runs/<int:pk>/", guarded(results.run_page), name="run"),
    path("scenarios/runs/<int:pk>/progress/", guarded(results.progress), name="run_progress"),
    path("scenarios/attempts/<int:pk>/", guarded(results.attempt_page), name="attempt"),
    re_path(
        r"^catalog/(?P<kind>tool|agent)/(?P<pk>[1-9][0-9]{0,9})/gate/$",
        guarded(results.gate_page),
        name="gate",
    ),
]
