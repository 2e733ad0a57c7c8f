"""The public keys at a `jwks_url`, which each process keeps for a while."""

import math
import threading
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import httpx2
from django.utils.translation import gettext as _

from tools_admin.lib import json_input, threads
from tools_admin.sources.openapi import download

FRESH_SECONDS = 600
# While the provider is down its last keys go on working, but not for ever: one may be withdrawn.
USABLE_SECONDS = 3600
# Anyone can send a token with a new `kid`, and must not be able to flood the provider so.
PAUSE_SECONDS = 10
TIMEOUT = 5
MAX_BYTES = 200_000

Key = dict[str, Any]


class NoKeys(Exception):
    """The message says why, as half a sentence."""


@dataclass
class KeySet:
    url: str
    keys: list[Key] = field(default_factory=list)
    fetched_at: float = -math.inf
    tried_at: float = -math.inf
    problem: str = ""
    lock: threading.Lock = field(default_factory=threading.Lock)

    def matching(self, kid: str | None, seconds: float) -> list[Key]:
        is_recent = monotonic() - self.fetched_at < seconds
        return [key for key in self.keys if is_recent and kid in (None, key.get("kid"))]

    def refresh(self, *, wait: bool) -> None:
        """One thread asks at a time."""
        threads.release_connection()
        if not self.lock.acquire(timeout=TIMEOUT if wait else 0):
            return
        try:
            if monotonic() - self.tried_at >= PAUSE_SECONDS:
                self.fetch()
                self.tried_at = monotonic()
        finally:
            self.lock.release()

    def fetch(self) -> None:
        try:
            content = download.download(httpx2.URL(self.url), TIMEOUT, MAX_BYTES)
            self.keys, self.fetched_at, self.problem = signing_keys(content), monotonic(), ""
        except httpx2.TimeoutException:
            self.problem = _("it did not arrive within %s seconds") % TIMEOUT
        except (httpx2.HTTPError, httpx2.InvalidURL):
            self.problem = _("the server cannot be reached, or broke off")
        except ValueError as error:
            self.problem = str(error)


known: dict[str, KeySet] = {}


def signing_keys(content: bytes) -> list[Key]:
    """A key whose private part is published proves nothing."""
    try:
        listed = json_input.parse(content)["keys"]
        return [key for key in listed if key.get("use", "sig") == "sig" and "d" not in key]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError(_("it is not a JSON Web Key Set")) from None


def called(url: str, kid: str | None) -> list[Key]:
    """The keys with this id, or all of them for a token that names none."""
    held = known.get(url) or known.setdefault(url, KeySet(url))
    if not held.matching(kid, FRESH_SECONDS):
        held.refresh(wait=not held.matching(kid, USABLE_SECONDS))
    if not (keys := held.matching(kid, USABLE_SECONDS)) and held.problem:
        raise NoKeys(held.problem)
    return keys
