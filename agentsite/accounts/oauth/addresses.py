"""The addresses by which clients know the authorization server and what it protects."""

from urllib.parse import quote, unquote

from django.conf import settings
from django.http.request import split_domain_port, validate_host

from agentsite.accounts.models import Scope
from chat.runtime import site_url

RESOURCE_METADATA = "/.well-known/oauth-protected-resource"


def issuer(host: str) -> str:
    """The site's address, given a request's Host header.

    A client compares it with the one it was given, which on a local site has any of three names.
    """
    if not settings.AGENTSITE_URL and validate_host(
        split_domain_port(host)[0], settings.ALLOWED_HOSTS
    ):
        return f"http://{host.lower()}"
    return site_url.of_site()


def path_of(agent_name: str) -> str:
    return f"/mcp/{quote(agent_name, safe='')}"


def agent_in(resource: str, issuer: str) -> str:
    """The name in a resource indicator (RFC 8707), or nothing if that is not one of this site's."""
    start, _, name = resource.removesuffix("/").rpartition("/")
    return unquote(name) if f"{start}/".lower() == issuer.lower() + path_of("") else ""


def challenge(host: str, agent_name: str | None, *, had_token: bool) -> str:
    """The `WWW-Authenticate` value of the gateway's 401, which tells a client where to sign in."""
    parts = ['error="invalid_token"'] if had_token else []
    if agent_name:
        parts.append(f'resource_metadata="{issuer(host)}{RESOURCE_METADATA}{path_of(agent_name)}"')
    return "Bearer " + ", ".join([*parts, f'scope="{Scope.TOOLS}"'])
