from typing import Any

from django.urls import path

from agentsite.console.websites import views, webhook
from audit.views import guarded


def page(route: str, view: Any, name: str) -> Any:
    return path(route, guarded("tools_admin.change_website", view), name=name)


urlpatterns = [
    page("", views.listing, "websites"),
    page("new/", views.edit, "website"),
    page("new/preview/", views.preview, "website_preview"),
    page("<int:pk>/", views.edit, "website"),
    page("<int:pk>/preview/", views.preview, "website_preview"),
    page("<int:pk>/secret/", views.change_secret, "website_secret"),
    page("<int:pk>/token/", views.try_token, "website_token"),
    page("<int:pk>/webhook/", webhook.change, "website_webhook"),
    page("<int:pk>/webhook/test/", webhook.send_test, "website_webhook_test"),
]
