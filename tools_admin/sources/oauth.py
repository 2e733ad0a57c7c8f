"""Asking a token endpoint, and keeping client-credentials tokens in this process's memory."""

import re
import threading
import time
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote_plus, urlencode

import httpx2
from django.utils.translation import gettext_noop

from tools_admin import error_texts
from tools_admin.definitions.auth import OAuth2
from tools_admin.definitions.http_target import FORM
from tools_admin.exceptions import Unavailable
from tools_admin.lib import json_input, tls
from tools_admin.lib.deadline import http_client
from tools_admin.sources import transport

TIMEOUT = 10
MAX_BYTES = 100_000
UNSTATED_LIFETIME = 300
RENEW_EARLY = 60
ERROR_CODE = re.compile(r"(invalid|unauthorized|unsupported|access|bad|incorrect)_[a-z_]{1,30}")
UNREACHABLE = gettext_noop("The service's token endpoint cannot be reached.")


@dataclass(frozen=True, repr=False)
class Token:
    access_token: str
    refresh_token: str
    # In seconds, or None if the server does not say.
    lifetime: float | None
    scope: str


class Refused(Unavailable):
    """The endpoint answered, and gave no token. `code` is OAuth's, such as "invalid_grant"."""

    def __init__(self, status: int, code: str) -> None:
        said = f"HTTP {status}, {code}" if code else f"HTTP {status}"
        super().__init__(error_texts.NO_TOKEN % {"cause": said})
        self.status, self.code = status, code


@dataclass
class Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    token: str = field(default="", repr=False)
    good_until: float = 0


slots: dict[OAuth2, Slot] = {}


def token_for(auth: OAuth2) -> str:
    slot = slots.setdefault(auth, Slot())
    # Calls that arrive together share one request, but do not queue up behind a dead endpoint.
    if not slot.lock.acquire(timeout=TIMEOUT):
        raise Unavailable(UNREACHABLE)
    try:
        now = time.monotonic()
        if now >= slot.good_until:
            token = request_token(auth.token_url, grant(auth), auth.client_id, auth.client_secret)
            slot.token = token.access_token
            lifetime = UNSTATED_LIFETIME if token.lifetime is None else token.lifetime
            slot.good_until = now + lifetime - min(RENEW_EARLY, lifetime / 2)
        return slot.token
    finally:
        slot.lock.release()


def forget(auth: OAuth2, token: str) -> None:
    """Another call may have renewed the token since this one was refused."""
    slot = slots.get(auth)
    if slot and slot.token == token:
        slot.good_until = 0


def grant(auth: OAuth2) -> str:
    from oauthlib.oauth2 import BackendApplicationClient  # It is slow to import.

    return BackendApplicationClient(auth.client_id).prepare_request_body(
        scope=auth.scope or None, audience=auth.audience, resource=auth.resource
    )


def basic_form(client_id: str, client_secret: str) -> str:
    return b64encode(f"{quote_plus(client_id)}:{quote_plus(client_secret)}".encode()).decode()


def request_token(url: str, form: str, client_id: str, client_secret: str) -> Token:
    """Send any grant's form, as oauthlib prepares it with `include_client_id=False`.

    Raises `Refused`, or `Unavailable` if there is no telling what the endpoint made of it.
    """
    status, answer = post_as_client(url, form, client_id, client_secret)
    texts = {key: value for key, value in answer.items() if isinstance(value, str)}
    # Some servers refuse with status 200. Only a code is repeated, since prose may quote a secret.
    if not httpx2.codes.is_success(status) or ("error" in texts and "access_token" not in texts):
        code = texts.get("error", "")
        raise Refused(status, code if ERROR_CODE.fullmatch(code) else "")
    if not re.fullmatch(r"[!-~]+", token := texts.get("access_token", "")):
        raise Unavailable(
            gettext_noop("The service's token endpoint answered without a usable token.")
        )
    lifetime = lifetime_of(answer.get("expires_in"))
    return Token(token, texts.get("refresh_token", ""), lifetime, texts.get("scope", ""))


def lifetime_of(stated: Any) -> float | None:
    """Some servers write the number as a string."""
    return float(stated) if re.fullmatch(r"\d{1,12}(\.\d+)?", str(stated)) else None


def post_as_client(
    url: str, form: str, client_id: str, client_secret: str
) -> tuple[int, dict[str, Any]]:
    """The status and the JSON object, if any, that a token or revocation endpoint answers with."""
    client = {"client_id": client_id}
    if client_secret:
        basic = {"Authorization": f"Basic {basic_form(client_id, client_secret)}"}
        status, answer = post(url, form, basic)
        # RFC 6749 has every server take the header, yet many read only the form.
        if status not in {400, 401, 403} or answer.get("error") == "invalid_grant":
            return status, answer
        client["client_secret"] = client_secret
    return post(url, f"{form}&{urlencode(client)}", {})


def post(url: str, form: str, headers: dict[str, str]) -> tuple[int, dict[str, Any]]:
    headers = {"Accept": "application/json", "Accept-Encoding": "identity", **headers}
    headers["Content-Type"] = FORM
    try:
        with (
            http_client(TIMEOUT, verify=tls.context()) as client,
            client.stream("POST", url, content=form, headers=headers) as response,
        ):
            body = transport.read(response, MAX_BYTES)
    except (httpx2.HTTPError, httpx2.InvalidURL):
        raise Unavailable(UNREACHABLE) from None
    try:
        answer = json_input.parse(body)
    except ValueError:
        answer = None
    return response.status_code, answer if isinstance(answer, dict) else {}
