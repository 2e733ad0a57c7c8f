"""The addresses of the scenario pages, each open only to staff who may view scenarios."""

from functools import partial

from django.urls import path, re_path

from audit import views
from chat.views.scenarios import edit, import_export, results, suggestion

guarded = partial(views.guarded, "chat.view_scenario")

urlpatterns = [
    path("scenarios/", guarded(edit.listing), name="scenarios"),
    path("scenarios/new/", guarded(edit.edit), name="scenario"),
    path("scenarios/<int:pk>/", guarded(edit.edit), name="scenario"),
    path("scenarios/import/", guarded(import_export.upload), name="import_scenarios"),
    path("scenarios/export/", guarded(import_export.download), name="export_scenarios"),
    path("scenarios/training/", guarded(import_export.download_training), name="training"),
    path(
        "scenarios/training/<int:turn>/", guarded(import_export.for_training), name="for_training"
    ),
    path("scenarios/runs/", guarded(results.start), name="start_run"),
    path("scenarios/runs/<int:pk>/", guarded(results.run_page), name="run"),
    path("scenarios/runs/<int:pk>/progress/", guarded(results.progress), name="run_progress"),
    path("scenarios/attempts/<int:pk>/", guarded(results.attempt_page), name="attempt"),
    path("scenarios/attempts/<int:pk>/wording/", guarded(suggestion.fragment), name="suggestion"),
    re_path(
        r"^catalog/(?P<kind>tool|agent)/(?P<pk>[1-9][0-9]{0,9})/gate/$",
        guarded(results.gate_page),
        name="gate",
    ),
]
