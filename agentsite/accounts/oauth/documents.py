"""Clients whose id is the https address of a document that describes them.

Whoever wrote the link chose that address, so only public hosts are asked, for signed-in users.
A name that points elsewhere a moment later gains nothing: no host inside has its certificate.
"""

import socket
from contextlib import closing
from ipaddress import ip_address

import httpx2
from django.conf import settings
from django.core.cache import cache
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from agentsite.accounts import throttle, tokens
from agentsite.accounts.oauth.clients import Client, Unusable, parts_of
from tools_admin.lib import threads, tls
from tools_admin.lib.deadline import http_client
from tools_admin.models import User
from tools_admin.sources import transport

SECONDS = 5
MAX_BYTES = 10_000
KEPT_SECONDS = 600
# For each user, in five minutes.
MOST_FETCHES = 20


class Document(Client):
    client_id: str
    token_endpoint_auth_method: str = "none"
    token_endpoint_auth_methods_supported: list[str] = []


def client_at(address: str, user: User) -> Client:
    """Raises `Unusable`. It may wait on the network."""
    if not settings.AGENTSITE_FETCH_CLIENTS:
        raise Unusable(
            _("This site does not fetch clients' descriptions. The client must register.")
        )
    key = f"client:{tokens.hashed(address)}"
    if kept := cache.get(key):
        return Client.model_validate_json(kept)
    try:
        throttle.count_attempt([throttle.Limit(f"client documents for {user.pk}", MOST_FETCHES)])
    except ValidationError:
        raise Unusable(_("Too many tries. Wait five minutes.")) from None
    document = parsed(fetch(address), address)
    cache.set(key, document.model_dump_json(), KEPT_SECONDS)
    return document


def fetch(address: str) -> bytes:
    """Follows no redirect, and says the same of every failure, so that it maps no network."""
    parts = parts_of(address)
    has_path = parts and parts.path.strip("/") and not {".", ".."} & set(parts.path.split("/"))
    if not (parts and parts.hostname and has_path):
        raise Unusable(_("The client's id is not the address of a document."))
    headers = {"Accept": "application/json", "Accept-Encoding": "identity"}
    threads.release_connection()
    try:
        if threads.in_background(is_public, parts.hostname).result(SECONDS):
            with http_client(SECONDS, verify=tls.context()) as client:
                request = client.build_request("GET", address, headers=headers)
                with closing(transport.send(client, request, follow=False)) as response:
                    is_plain = response.headers.get("Content-Encoding", "identity") == "identity"
                    if response.status_code == 200 and is_plain:
                        return transport.read(response, MAX_BYTES)
    except (OSError, UnicodeError, httpx2.HTTPError, httpx2.InvalidURL):
        pass
    raise Unusable(_("The client's description could not be fetched from a public address."))


def is_public(host: str) -> bool:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return all(ip_address(place[0]).is_global for *_kind, place in found)


def parsed(body: bytes, address: str) -> Document:
    if len(body) > MAX_BYTES:
        raise Unusable(_("The client's description is longer than %d bytes.") % MAX_BYTES)
    try:
        document = Document.model_validate_json(body)
    except ValueError:
        raise Unusable(
            _("The client's description is not JSON with client_id and redirect_uris.")
        ) from None
    if document.client_id != address:
        raise Unusable(_("The client's description is about another client."))
    methods = [document.token_endpoint_auth_method, *document.token_endpoint_auth_methods_supported]
    if "none" not in methods:
        raise Unusable(
            _("The client wants to sign in with a key or a secret, which this site does not take.")
        )
    return document
