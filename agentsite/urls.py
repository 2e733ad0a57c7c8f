"""The site's addresses, gathered from its apps."""

from django.contrib import admin
from django.urls import include, path, re_path

from agentsite.accounts.views.mail import set_language
from agentsite.api import api, not_found
from agentsite.console import clients
from agentsite.gateway import endpoint
from agentsite.server import branding, health, metrics
from agentsite.websites import widget
from chat.views import spend
from tools_admin.views import jwks

admin.autodiscover()

handler500 = branding.server_error
urlpatterns = [
    re_path(r"^mcp/(?P<agent_name>[^/]+)/?$", endpoint.view),
    path("api/", api.urls),  # Early, since a turn can begin there.
    path("", include("chat.urls")),
    path("language/", set_language, name="set_language"),
    path("logo", branding.logo),
    path("embed.js", widget.loader),
    path("embed/<str:name>/", widget.frame),
    path(".well-known/jwks.json", jwks.page, name="jwks"),
    path("healthz", health.ready),
    path("readyz", health.ready),
    path("livez", health.alive),
    path("metrics", metrics.page),
    re_path("^api/", not_found),
    path("", include("agentsite.accounts.urls")),
    path("", include("agentsite.messengers.urls")),
    path("connect/", include("agentsite.connecting.urls")),
    path("shop/", include("agentsite.demo.urls")),
    path("admin/catalog/", include("tools_admin.urls")),
    path("admin/catalog/", include("agentsite.console.changes.urls")),
    path("admin/catalog/", include("agentsite.documents.urls")),
    path(
        "admin/catalog/agent/<int:pk>/clients/",
        admin.site.admin_view(clients.page),
        name="agent_clients",
    ),
    path("admin/websites/", include("agentsite.console.websites.urls")),
    path("admin/audit/", include("audit.urls")),
    path("admin/usage/", admin.site.admin_view(spend.page), name="spend"),
    path("admin/usage/export.csv", admin.site.admin_view(spend.download), name="spend_csv"),
    path("admin/", admin.site.urls),
]
