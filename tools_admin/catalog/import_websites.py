"""The `websites` of a catalog file."""

import os
from functools import partial
from typing import Any

from audit import log
from tools_admin.catalog import plans, websites
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.definitions.website import WebsiteSettings
from tools_admin.exceptions import CatalogError
from tools_admin.models import Website

# Origins, agents and what vouches for people always come from the file.
FROM_THE_FILE = {"origins", "agents", "secret", "jwks_url", "issuer", "audience"}


class Entry(WebsiteSettings):
    name: str
    agents: list[str]
    groups: list[str] = []
    enabled: bool = True


def import_website(actor: log.Actor, data: dict[str, Any]) -> list[str]:
    """Return the keys whose values were kept."""
    plan = plans.current()
    stored = plan.first(Website, "name", Entry.model_validate(data).name)
    kept = set_in_the_console(stored, data) if stored else {}
    entry = Entry.model_validate(kept | data)
    settings = WebsiteSettings(**entry.model_dump(include=set(WebsiteSettings.model_fields)))
    website = websites.save(
        actor, entry.name, settings, os.environ, entry.agents, entry.groups, entry.enabled
    )
    plan.then(partial(note_imported, website, data.keys() - FROM_THE_FILE - {"name"}))
    return list(kept)


def set_in_the_console(website: Website, data: dict[str, Any]) -> dict[str, Any]:
    """As for a tool, what an entry leaves out stays, unless the last import set it."""
    replaced = {*data, *FROM_THE_FILE, *(["previous_secret"] if data.get("jwks_url") else [])}
    return {
        key: value
        for key, value in websites.state_of(website).items()
        if key not in replaced
        and value != Entry.model_fields[key].default
        and digest(value) != website.imported.get(key)
    }


def note_imported(website: Website, keys: set[str]) -> None:
    state = websites.state_of(website)
    Website.objects.filter(pk=website.pk).update(imported={k: digest(state[k]) for k in keys})


def check_the_others(entries: list[dict[str, Any]]) -> None:
    """The file may have made approvers of a group of a website that it does not mention."""
    for website in Website.objects.exclude(name__in=[entry["name"] for entry in entries]):
        try:
            websites.check_groups(website.groups.all())
        except CatalogError as error:
            raise CatalogError(f"Nothing was imported: website {website}: {error}.") from None
