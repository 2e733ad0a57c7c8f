"""The site's description of itself, which an MCP server's provider fetches to know its client."""

from typing import Any

from django.http import Http404, JsonResponse
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from tools_admin.sources.personal import clients


@require_safe
@cache_control(public=True, max_age=3600)
def page(request: Any) -> JsonResponse:
    if not clients.document_address():
        raise Http404
    return JsonResponse(clients.document(reverse("connect_callback")))
