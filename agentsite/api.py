from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI, Swagger
from ninja.security import HttpBearer

from agentsite.accounts import tokens
from chat.api import router
from chat.refusals import Refused, TooFast


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Any:
        return tokens.owner_of(token)


api = NinjaAPI(
    title="Agentsite",
    version="1",
    description="Get a token with `agentsite adduser NAME --token`.",
    auth=TokenAuth(),
    # By default the page would send our address to an online validator.
    docs=Swagger(settings={"validatorUrl": None}),
)
api.add_router("", router)


@api.exception_handler(Refused)
def refused(request: HttpRequest, refusal: Any) -> HttpResponse:
    headers = {"Retry-After": refusal.retry_after} if isinstance(refusal, TooFast) else {}
    return JsonResponse({"detail": str(refusal)}, status=refusal.status, headers=headers)
