"""To the provider and back. The client is slow to import, and most sites never need it."""

from collections.abc import Callable
from typing import Any

from allauth.account.utils import get_next_redirect_url
from django.conf import settings
from django.http import Http404, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET


def with_provider(request: Any, step: Callable[[Any], HttpResponse]) -> HttpResponse:
    if not settings.AGENTSITE_OIDC:
        raise Http404
    from agentsite.accounts.oidc.provider import Provider, failure

    try:
        return step(Provider(request))
    except (OSError, KeyError) as error:  # It is unreachable, or its answer lacks a field.
        return failure(request, error)


@never_cache
@require_GET
def start(request: Any) -> HttpResponse:
    """A link, not a form: under `form-action 'self'` a POST may not redirect to another host."""
    wanted = get_next_redirect_url(request)
    return with_provider(request, lambda provider: provider.redirect(request, "login", wanted))


@never_cache
@require_GET
def finish(request: Any) -> HttpResponse:
    return with_provider(request, lambda provider: provider.finish())
