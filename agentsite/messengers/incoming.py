"""What every request from a messenger must pass before it is read."""

from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.utils import translation
from django.views.decorators.csrf import csrf_exempt
from pydantic import ValidationError

from agentsite.messengers.service import Service

# A press brings the whole of its message back with it.
MOST_BYTES = 256 * 1024


def refusal(status: int, why: str) -> HttpResponse:
    return HttpResponse(why, "text/plain", status)


def endpoint(
    service: Service,
    is_genuine: Callable[[HttpRequest, bytes], bool],
    handle: Callable[[bytes], HttpResponse],
) -> Callable[..., HttpResponse]:
    @csrf_exempt
    def view(request: Any) -> HttpResponse:
        if not service.is_on:
            raise Http404
        if request.method != "POST":
            return refusal(405, "Only POST is allowed.")
        if len(body := request.read(MOST_BYTES + 1)) > MOST_BYTES:
            return refusal(413, f"The body is over {MOST_BYTES} bytes.")
        if not is_genuine(request, body):
            return refusal(403, f"This is not from {service.title}, or is too old.")
        try:
            with translation.override("en"):
                return handle(body)
        except ValidationError:
            return refusal(400, f"This is not what {service.title} sends.")

    return view
