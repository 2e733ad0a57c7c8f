from collections.abc import Callable
from typing import Any

from django.http import HttpResponse

from audit import log


def record_refusals(respond: Callable[[Any], HttpResponse]) -> Callable[[Any], HttpResponse]:
    """Records pages that a role does not open, and API calls without a good token."""

    def middleware(request: Any) -> HttpResponse:
        response = respond(request)
        # The API's own 403s are recorded where they arise, with the token's owner.
        if response.status_code == 403 and request.user.is_authenticated:
            log.record_denial(request.user, request.path, "not permitted")
        elif response.status_code == 401:
            why = getattr(request, "why_refused", "no valid token")
            log.record_denial(log.VISITOR, request.path, why)
        return response

    return middleware
