"""Changes to websites, from the catalog file and the console alike."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from django.contrib.auth.models import Group
from django.utils.translation import gettext

from audit import log
from audit.lib import sql
from tools_admin.access import roles
from tools_admin.access.controls import require
from tools_admin.catalog import plans, sources
from tools_admin.definitions import website as definition
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.definitions.website import VISITORS, WebsiteSettings
from tools_admin.exceptions import CatalogError, SecretNeeded
from tools_admin.models import Agent, Tool, User, Website

# It begins the usernames of the website's people, up to a colon.
NAME = re.compile(r"[\w-]{1,64}", re.ASCII)
JOIN_GROUP = """
    INSERT INTO tools_admin_user_groups (user_id, group_id)
    SELECT id, %s FROM tools_admin_user WHERE website_id = %s AND subject <> ''
    ON CONFLICT DO NOTHING
"""


def save(
    actor: log.Actor,
    name: str,
    settings: WebsiteSettings,
    values: Mapping[str, str],
    agents: Iterable[Agent | str],
    groups: Iterable[Group | str],
    enabled: bool = True,
) -> Website:
    """Create or change the website. `values` are for ${NAME}s, and one that it lacks is kept."""
    require(actor, "change_website")
    if not NAME.fullmatch(name):
        raise CatalogError(gettext("name: use 1 to 64 Latin letters, digits, _ or -"))
    settings, written_out = definition.checked(settings).by_reference(name)
    with plans.editing() as plan:
        website = plan.first(Website, "name", name) or Website(name=name)
        old = sources.stored_values(website)
        values = values_for(settings, {**values, **written_out}, old)
        offered, joined = agents_called(agents), groups_called(groups)
        if settings.visitors and not plan.first(Group, "name", VISITORS):
            plan.add_group(actor, VISITORS)
        before = state_of(website) if website.pk else {}
        website.enabled = enabled
        website.set_settings(settings, values)
        after = state(website, offered, joined)
        renewed = {"values_set": [key for key in values if values[key] != old.get(key)] or None}
        if before != after or old != values:
            kind = "website.changed" if before else "website.created"
            plan.record_change(kind, actor, name, for_the_log(before), for_the_log(after) | renewed)
            plan.then(partial(write, website, offered, joined))
    return website


def values_for(
    settings: WebsiteSettings, given: Mapping[str, str], old: Mapping[str, str]
) -> dict[str, str]:
    values = {key: given.get(key, "").strip() or old.get(key, "") for key in settings.variables()}
    if missing := [key for key, value in values.items() if not value]:
        raise SecretNeeded(gettext("the environment variable %s is not set") % missing[0])
    secrets = settings.secrets(values)
    for key, secret in secrets.items():
        definition.check_secret(key, secret)
    if secrets.pop("webhook_secret", None) in secrets.values():
        raise CatalogError(gettext("webhook_secret: it must differ from the secret of the tokens"))
    return values


def agents_called(names: Iterable[Agent | str]) -> list[Agent]:
    found = {name: plans.current().first(Agent, "name", name) for name in map(str, names)}
    if not found:
        raise CatalogError(gettext("agents: name at least one"))
    for name, agent in found.items():
        if not agent:
            raise CatalogError(gettext("agents: there is no agent called %s") % name)
    return list(found.values())


def groups_called(names: Iterable[Group | str]) -> list[Group]:
    found = {name: plans.current().first(Group, "name", name) for name in map(str, names)}
    for name, group in found.items():
        if not group:
            raise CatalogError(gettext("groups: there is no group called %s") % name)
    check_groups(found.values())
    return list(found.values())


def check_groups(groups: Iterable[Group]) -> None:
    approving = plans.current().everyone_in(Tool, "approvers")
    for group in groups:
        if group.name in roles.ROLES or group in approving:
            problem = gettext(
                "groups: %s is a role or approves a tool, and a website's people are never staff"
            )
            raise CatalogError(problem % group)


def state_of(website: Website) -> dict[str, Any]:
    """What is stored, under the keys of its entry in a catalog file."""
    return state(website, website.agents.all(), website.groups.all())


def state(website: Website, agents: Iterable[Agent], groups: Iterable[Group]) -> dict[str, Any]:
    lists = {"agents": sorted(map(str, agents)), "groups": sorted(map(str, groups))}
    return website.settings.model_dump() | lists | {"enabled": website.enabled}


def for_the_log(facts: dict[str, Any]) -> dict[str, Any]:
    return facts | ({"logo": f"image {digest(facts['logo'])[:8]}"} if facts.get("logo") else {})


def write(website: Website, agents: list[Agent], groups: list[Group]) -> None:
    """The people who are already here join and leave groups at once."""
    # A sign-in holds this row too, so it is either seen below or sees the change.
    Website.objects.select_for_update().filter(pk=website.pk).exists()
    website.save()
    website.agents.set([agent.pk for agent in agents])
    before, after = set(website.groups.values_list("pk", flat=True)), {one.pk for one in groups}
    website.groups.set(after)
    members = User.groups.through.objects.filter(user__website=website, user__subject__gt="")
    members.filter(group__in=before - after).delete()
    for group in after - before:
        sql.run(JOIN_GROUP, group, website.pk)
