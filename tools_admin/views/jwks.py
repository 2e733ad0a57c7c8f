"""The public keys by which a service checks a `signed_user` token."""

from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from tools_admin.sources.signed import keys


@require_safe
@cache_control(public=True, max_age=keys.NOTICE.seconds // 2)
def page(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"keys": keys.published()})
