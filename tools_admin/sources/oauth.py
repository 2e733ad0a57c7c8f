"""Access tokens from OAuth2's client-credentials grant, kept in this process's memory."""

import re
import threading
import time
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote_plus

import httpx2

from tools_admin.definitions.auth import OAuth2
from tools_admin.exceptions import Unavailable
from tools_admin.lib import json_input
from tools_admin.lib.deadline import http_client
from tools_admin.sources import transport

TIMEOUT = 10
MAX_BYTES = 100_000
UNSTATED_LIFETIME = 300
RENEW_EARLY = 60
UNREACHABLE = "The service's token endpoint cannot be reached."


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
            slot.token, lifetime = request_token(auth)
            slot.good_until = now + lifetime - min(RENEW_EARLY, lifetime / 2)
        return slot.token
    finally:
        slot.lock.release()


def forget(auth: OAuth2, token: str) -> None:
    """Another call may have renewed the token since this one was refused."""
    slot = slots.get(auth)
    if slot and slot.token == token:
        slot.good_until = 0


def basic_form(auth: OAuth2) -> str:
    pair = f"{quote_plus(auth.client_id)}:{quote_plus(auth.client_secret)}"
    return b64encode(pair.encode()).decode()


def request_token(auth: OAuth2) -> tuple[str, float]:
    form = {"grant_type": "client_credentials"} | ({"scope": auth.scope} if auth.scope else {})
    status, body = post(auth.token_url, form, {"Authorization": f"Basic {basic_form(auth)}"})
    if status in {400, 401, 403}:
        # RFC 6749 has every server take the header, yet many read only the form.
        form |= {"client_id": auth.client_id, "client_secret": auth.client_secret}
        status, body = post(auth.token_url, form, {})
    if not httpx2.codes.is_success(status):
        raise Unavailable(f"The service's token endpoint gave no token (HTTP {status}).")
    try:
        answer = json_input.parse(body)
    except ValueError:
        answer = None
    token = answer.get("access_token") if isinstance(answer, dict) else None
    if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
        raise Unavailable("The service's token endpoint answered without a usable token.")
    return token, lifetime_of(answer.get("expires_in"))


def lifetime_of(stated: Any) -> float:
    """Some servers write the number as a string."""
    return float(stated) if re.fullmatch(r"\d{1,12}(\.\d+)?", str(stated)) else UNSTATED_LIFETIME


def post(url: str, form: dict[str, str], headers: dict[str, str]) -> tuple[int, bytes]:
    headers = {"Accept": "application/json", "Accept-Encoding": "identity", **headers}
    try:
        with (
            http_client(TIMEOUT, verify=transport.tls()) as client,
            client.stream("POST", url, data=form, headers=headers) as response,
        ):
            return response.status_code, transport.read(response, MAX_BYTES)
    except (httpx2.HTTPError, httpx2.InvalidURL):
        raise Unavailable(UNREACHABLE) from None
