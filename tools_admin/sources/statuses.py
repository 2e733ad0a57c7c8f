"""What an HTTP status proves about the request that it answers."""

from http import HTTPStatus

from django.utils.translation import gettext_noop

# A server finds that it cannot write an acceptable answer (406) once the work is done, and gateways
# report a backend that is slow (408) or has crashed (424) after passing the request on.
SENT_AFTERWARDS = {406, 408, 424}
# Numbers that HTTP does not define, such as 499, are gateways' words for a broken exchange.
REFUSALS = {status for status in HTTPStatus if 400 <= status < 500} - SENT_AFTERWARDS

# Asking in another way would not help with these.
NO_USE_RETRYING = {
    401: gettext_noop("The service refused this application's credentials (HTTP 401)."),
    408: gettext_noop("The service timed out (HTTP 408)."),
    429: gettext_noop("The service is overloaded (HTTP 429)."),
}


def changed_nothing(status: int, *, is_read: bool) -> bool:
    """Whether this is a client error after which everything is certainly as it was."""
    return 400 <= status < 500 if is_read else status in REFUSALS
