"""Requests to the addresses that an MCP server names, which are not trusted."""

import time
from contextlib import closing
from ipaddress import ip_address
from typing import Any, TypeVar

import httpx2
from django.utils.translation import gettext
from pydantic import BaseModel, ValidationError

from tools_admin.definitions.connection import Connection, is_web_address
from tools_admin.exceptions import CannotConnect, NotSetUp
from tools_admin.lib import threads, tls
from tools_admin.lib.deadline import http_client
from tools_admin.sources import transport

Document = TypeVar("Document", bound=BaseModel)

SECONDS_IN_ALL = 20
MAX_BYTES = 100_000
LONGEST_ADDRESS = 2000


def is_loopback(address: str) -> bool:
    host = httpx2.URL(address).host
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def origin_of(address: str) -> str:
    url = httpx2.URL(address)
    return f"{url.scheme}://{url.netloc.decode()}"


class Reader:
    """All of its requests share one time limit. Only the source's origin gets its headers."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.deadline = time.monotonic() + SECONDS_IN_ALL

    def checked(self, address: str) -> str:
        own = self.connection.base_url
        if len(address) > LONGEST_ADDRESS or "#" in address or not is_web_address(address):
            raise NotSetUp(gettext("The service names an address that cannot be used."))
        is_plain = httpx2.URL(address).scheme == "http"
        if is_plain and not (httpx2.URL(own).scheme == "http" or is_loopback(own)):
            raise NotSetUp(gettext("The service names an address that is not https."))
        return address

    def send(self, address: str, json: Any = None, *, reads: bool = True) -> httpx2.Response:
        """A GET or, with `json`, a POST. A body that is too long comes back empty."""
        headers = httpx2.Headers({"Accept": "application/json", "Accept-Encoding": "identity"})
        if origin_of(self.checked(address)) == origin_of(self.connection.base_url):
            headers.update(self.connection.headers)
            headers.pop("Authorization", None)
        method, left = "POST" if json else "GET", max(0.001, self.deadline - time.monotonic())
        threads.release_connection()
        try:
            with http_client(left, verify=tls.context()) as client:
                request = client.build_request(method, address, json=json, headers=headers)
                with closing(transport.send(client, request, follow=True)) as response:
                    body = transport.read(response, MAX_BYTES) if reads else b""
        except (httpx2.HTTPError, httpx2.InvalidURL):
            raise CannotConnect(unreachable()) from None
        if response.status_code >= 500:
            raise CannotConnect(unreachable())
        challenge = [one for one in response.headers.raw if one[0].lower() == b"www-authenticate"]
        content = body if len(body) <= MAX_BYTES else b""
        return httpx2.Response(response.status_code, headers=challenge, content=content)

    def first(self, addresses: list[str], kind: type[Document]) -> Document | None:
        found = (parsed(self.send(address), kind) for address in dict.fromkeys(addresses))
        return next(filter(None, found), None)


def parsed(response: httpx2.Response, kind: type[Document]) -> Document | None:
    try:
        return kind.model_validate_json(response.content) if response.is_success else None
    except ValidationError:
        return None


def unreachable() -> str:
    return gettext("The service cannot be reached just now. Try again later.")
