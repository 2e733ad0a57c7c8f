"""Making, rotating and retiring the secret with which a website signs its tokens."""

import secrets

from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from audit import log
from tools_admin.catalog import sources, websites
from tools_admin.exceptions import CatalogError, Outdated
from tools_admin.models import User, Website


def new_seed() -> str:
    return secrets.token_hex(16)


def generated(actor: User, seed: str) -> str:
    """A form carries a seed, so that sending it twice makes the same secret and not two."""
    return salted_hmac("website secret", f"{actor.pk} {seed}", algorithm="sha256").hexdigest()


def stored(website: Website, key: str = "secret") -> str:
    """Empty if it has none, or if the key that encrypted it has been lost."""
    values = sources.stored_values(website)
    return website.settings.secrets(values).get(key, "") if values else ""


def mark_of_previous(website: Website) -> str:
    """Tells one old secret from another, and says nothing of either."""
    return salted_hmac("previous secret", stored(website, "previous_secret")).hexdigest()


def rotate(actor: User, pk: int, secret: str) -> None:
    with log.exclusive():
        website = Website.objects.get(pk=pk)
        current = stored(website)
        if current == secret:
            return
        if not website.settings.secret:
            raise Outdated(_("This website no longer uses a secret. Reload the page."))
        if stored(website, "previous_secret"):
            raise CatalogError(_("An old secret is still accepted. Retire it first."))
        previous = website.settings.secret if current else ""
        # A lost key took the webhook's secret too, and a website cannot be saved without it.
        lost = {} if current else {"webhook_secret": secrets.token_hex(32)}
        change(actor, website, secret=secret, previous_secret=previous, **lost)


def retire(actor: User, pk: int, seen: str) -> None:
    """`seen` is the mark of the old secret that the actor meant."""
    with log.exclusive():
        website = Website.objects.get(pk=pk)
        if not website.settings.previous_secret:
            return
        if seen != mark_of_previous(website):
            raise Outdated(_("The secret was rotated again meanwhile, so nothing was retired."))
        change(actor, website, previous_secret="")


def change(actor: User, website: Website, **keys: str) -> None:
    settings = website.settings.model_copy(update=keys)
    agents, groups = website.agents.all(), website.groups.all()
    websites.save(actor, website.name, settings, {}, agents, groups, website.enabled)
