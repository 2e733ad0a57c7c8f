"""The variables for OpenID Connect and sign-up. The settings read them, so no models here."""

import re
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from agentsite import environment as env

LOOPBACK = {"localhost", "127.0.0.1", "::1"}


def entries(name: str) -> list[str]:
    # Semicolons, because a directory's group names have commas and spaces in them.
    return [entry.strip() for entry in env.text(name).split(";") if entry.strip()]


def pairs(name: str) -> list[tuple[str, str]]:
    split = (entry.partition("=") for entry in entries(name))
    found = [(ours.strip(), theirs.strip()) for ours, _, theirs in split]
    if not all(ours and theirs for ours, theirs in found):
        raise ImproperlyConfigured(f"{name} must look like ours=theirs; ours=theirs.")
    return found


class Oidc:
    def __init__(self, issuer: str) -> None:
        self.issuer = issuer.rstrip("/")
        self.client_id = env.text("AGENTSITE_OIDC_CLIENT_ID")
        self.client_secret = env.text("AGENTSITE_OIDC_CLIENT_SECRET")
        self.name = env.text("AGENTSITE_OIDC_NAME") or str(urlsplit(issuer).hostname)
        self.scopes = ["openid", *(env.names("AGENTSITE_OIDC_SCOPES") or ["profile", "email"])]
        self.username_claim = env.text("AGENTSITE_OIDC_USERNAME_CLAIM") or "email"
        self.groups_claim = env.text("AGENTSITE_OIDC_GROUPS_CLAIM") or "groups"
        # A group here, and the provider's group that gives it.
        self.groups = pairs("AGENTSITE_OIDC_GROUPS")
        self.default_groups = entries("AGENTSITE_OIDC_DEFAULT_GROUPS")
        self.staff = entries("AGENTSITE_OIDC_STAFF")
        # An attribute, and the claim that fills it.
        self.attributes = dict(pairs("AGENTSITE_OIDC_ATTRIBUTES"))


def oidc() -> Oidc | None:
    if not (issuer := env.address("AGENTSITE_OIDC_ISSUER", ["https", "http"])):
        return None
    parts = urlsplit(issuer)
    # TLS is what vouches for the provider's answers.
    if parts.scheme == "http" and parts.hostname not in LOOPBACK:
        raise ImproperlyConfigured("AGENTSITE_OIDC_ISSUER must start with https://.")
    config = Oidc(issuer)
    if not config.client_id:
        raise ImproperlyConfigured("AGENTSITE_OIDC_ISSUER needs AGENTSITE_OIDC_CLIENT_ID.")
    for key in config.attributes:
        if key in {"id", "username", "email"} or not re.fullmatch(r"[\w-]+", key):
            raise ImproperlyConfigured(f"AGENTSITE_OIDC_ATTRIBUTES cannot set “{key}”.")
    return config


def sign_up_is_open() -> bool:
    choice = env.choice("AGENTSITE_SIGN_UP", ["open", "closed"], "closed")
    if choice == "open" and not env.text("AGENTSITE_EMAIL_URL"):
        raise ImproperlyConfigured("Open sign-up needs AGENTSITE_EMAIL_URL, to verify addresses.")
    return choice == "open"
