"""The storefront as a website of Agentsite: its entry in the catalog, and the tokens it signs."""

import logging
import secrets
import time
from base64 import b64encode

import jwt
from django.conf import settings

from agentsite.demo.models import Customer, Storefront
from audit import log
from tools_admin.catalog import websites
from tools_admin.definitions.website import VISITORS, WebsiteSettings, as_origin
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, Website

logger = logging.getLogger(__name__)

NAME, AGENT, GROUP = "shop", "demo-shop", "Demo customers"
TOKEN_SECONDS = 600


def serve_at(addresses: list[str]) -> None:
    """Make these its origins in place of the last start's, and keep those that staff added."""
    origins = []
    for address in addresses:
        try:
            origins.append(as_origin(address))
        except CatalogError as error:  # Plain HTTP, and not on this machine.
            logger.warning("The demo's storefront has no chat at one of its %s.", error)
    with log.exclusive():
        storefront = Storefront.objects.first() or Storefront(website=create(origins))
        website = storefront.website
        added = [one for one in website.settings.origins if one not in storefront.origins]
        websites.save(
            log.SYSTEM,
            website.name,
            website.settings.model_copy(update={"origins": origins + added}),
            {},
            website.agents.all(),
            website.groups.all(),
            website.enabled,
        )
        storefront.origins = origins
        storefront.save()


def create(origins: list[str]) -> Website:
    if Website.objects.filter(name=NAME).exists():
        raise CatalogError(f"there is already a website called {NAME}")
    logo = (settings.ASSETS / "static/shop/icon.svg").read_bytes()
    entry = WebsiteSettings(
        origins=origins,
        secret=secrets.token_hex(32),
        attributes=["customer_id"],
        # A demo that an earlier version loaded has granted them nothing.
        visitors=Agent.objects.filter(name=AGENT, groups__name=VISITORS).exists(),
        title="Hearth & Trail",
        logo=f"data:image/svg+xml;base64,{b64encode(logo).decode()}",
        color="#9a4a24",
    )
    return websites.save(log.SYSTEM, NAME, entry, {}, [AGENT], [GROUP])


def token_for(customer: Customer) -> str:
    """Empty if staff have removed the website's secret. A real shop keeps its own copy."""
    website = Storefront.objects.get().website
    secret = website.settings.secrets(website.read_values()).get("secret")
    claims = {
        "sub": customer.number,
        "aud": NAME,
        "exp": int(time.time()) + TOKEN_SECONDS,
        "email": customer.email,
        "customer_id": customer.number,
    }
    return jwt.encode(claims, secret, "HS256") if secret else ""
