"""The groups that a catalog file names. One that may be a typing mistake is not created."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any

from django.contrib.auth.models import Group

from audit import log
from tools_admin.access import roles
from tools_admin.catalog import plans
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, Source

ALIKE = 0.85


def named_under(key: str, entries: Iterable[dict[str, Any]]) -> Iterator[str]:
    """Whatever is not a list of labels is left for the entry's own checks."""
    for entry in entries:
        for label in entry[key] if isinstance(entry.get(key), list) else []:
            kind, _, name = (part.strip() for part in str(label).partition(":"))
            if kind == "group":
                yield name


def joined_through(websites: Iterable[dict[str, Any]]) -> set[str]:
    lists = [entry["groups"] for entry in websites if isinstance(entry.get("groups"), list)]
    return {name for names in lists for name in names if isinstance(name, str)}


def named_in(content: dict[str, Any]) -> list[str]:
    entries = [*content["tools"], *content["agents"]]
    names = {name for key in plans.PEOPLE for name in named_under(key, entries)}
    names |= joined_through(content.get("websites", []))
    return sorted(names - set(roles.ROLES))


def implied(content: dict[str, Any]) -> list[str]:
    """For an export that lists no groups. Where a catalog is in use, a new name may be a slip."""
    if Source.objects.exists() or Agent.objects.exists():
        return []
    names = named_in(content)
    others = {*names, *Group.objects.values_list("name", flat=True)}
    return [name for name in names if not lookalike(name, others)]


def create(
    actor: log.Actor,
    listed: list[str],
    entries: list[dict[str, Any]],
    websites: list[dict[str, Any]],
) -> None:
    """Create the groups that the file lists, and those it grants to unless they look mistyped.

    A wrong name in `grants` gives nobody anything. Anywhere else it leaves people waiting.
    """
    plan = plans.current()
    existing = {group.name for group in plan.rows(Group).values()}
    listed = [name.strip() for name in listed]
    granted = set(named_under("grants", entries)) | joined_through(websites)
    known = existing | set(listed)
    for name in joined_through(websites) - known:
        if (plain := name.removeprefix("group:")) != name:
            raise CatalogError(f"in a website's groups, write {plain}, and not {name}")
    known |= {name for name in granted - known if not lookalike(name, known | granted)}
    named = {*granted, *named_under("approvers", entries), *named_under("handoff", entries)}
    if unknown := sorted(named - known):
        near = {name: lookalike(name, known | named) for name in unknown}
        names = [f"{name} (did you mean {near[name]}?)" if near[name] else name for name in unknown]
        raise CatalogError(
            f"there is no group called {', '.join(names)}. To create a group, "
            "list it at the top of the file, as in groups: [NAME]"
        )
    for name in sorted(known - existing):
        if not 0 < len(name) <= 150:
            raise CatalogError(f"group:{name}: a group's name has 1 to 150 characters")
        plan.add_group(actor, name)


def lookalike(name: str, names: set[str]) -> str:
    """Names that differ only in a number, such as team1 and team2, are meant to differ."""
    stem = re.sub(r"\d", "", name)
    others = {one.casefold(): one for one in sorted(names) if re.sub(r"\d", "", one) != stem}
    close = get_close_matches(name.casefold(), others, 1, ALIKE)
    return others[close[0]] if close else ""
