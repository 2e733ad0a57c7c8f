"""What a person has outside the site: an authenticator app, and an identity provider."""

import base64
import re
import time
from contextlib import contextmanager

import httpx2
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from audit.models import Event

PASSWORD = "a long enough phrase"
NEW_PASSWORD = {"new_password1": "another long phrase", "new_password2": "another long phrase"}


def code_for(secret):
    return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(time.time()).decode()


def link_in(text):
    return re.search(r"http[^\s<]+/accounts/[^\s<]+", text)[0]


def sign_in(client, name="customer", password=PASSWORD, **more):
    return client.post("/accounts/login/", {"username": name, "password": password, **more})


def enter(client, code):
    return client.post("/accounts/login/code/", {"code": code})


def is_signed_in(client):
    return client.get("/accounts/me/").status_code == 200


def use_link(client, link):
    return client.post(client.get(link).url, NEW_PASSWORD, follow=True)


def actors_of(kind):
    return list(Event.objects.filter(kind=kind).order_by("number").values_list("actor", flat=True))


class IdentityProvider:
    def __init__(self, url):
        self.url = url

    def knows(self, subject, **claims):
        httpx2.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def answer(self, request_url, **form):
        """Fill in the provider's page, and return where it sends the browser."""
        assert request_url.startswith(self.url)
        return httpx2.post(request_url, data=form).headers["location"]


@contextmanager
def identity_provider():
    from oidc_provider_mock import run_server_in_thread

    with run_server_in_thread() as server:
        yield IdentityProvider(f"http://localhost:{server.server_port}")
