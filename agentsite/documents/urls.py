from django.urls import path

from agentsite.documents import views
from audit.views import guarded

urlpatterns = [
    path(
        f"source/<int:pk>/documents/{route}", guarded("tools_admin.change_source", view), name=name
    )
    for route, view, name in [
        ("", views.page, "documents"),
        ("list/", views.listing, "documents_list"),
        ("upload/", views.upload, "documents_upload"),
        ("<int:number>/", views.download, "documents_download"),
        ("remove/", views.remove, "documents_remove"),
        ("search/", views.try_search, "documents_search"),
    ]
]
