"""Changes to a tool or an agent that make no new version: its switch, flag, preview and people."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied
from django.utils.translation import gettext

from audit import log
from tools_admin.definitions import checks
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, Tool, User

People = Iterable[User | Group]


def require(actor: log.Actor, permission: str, app: str = "tools_admin") -> None:
    """Raise PermissionDenied unless the actor has it. Commands and the system have them all."""
    trusted = actor in (log.COMMAND_LINE, log.SYSTEM)
    if not (trusted or (isinstance(actor, User) and actor.has_perm(f"{app}.{permission}"))):
        raise PermissionDenied


def switch(actor: log.Actor, target: Tool | Agent, *, enabled: bool) -> None:
    require(actor, "grant")
    with log.exclusive():
        if type(target).objects.filter(pk=target.pk, enabled=not enabled).update(enabled=enabled):
            kind = f"{target._meta.model_name}.switched"
            log.record(kind, actor, target.name, status="on" if enabled else "off")
        target.enabled = enabled
        if enabled and isinstance(target, Tool) and not target.reviewed:
            Tool.objects.filter(pk=target.pk).update(reviewed=True)


def flag(actor: log.Actor, tool: Tool, why: str) -> None:
    require(actor, "change_tool")
    with log.exclusive():
        if Tool.objects.filter(pk=tool.pk).exclude(flag=why).update(flag=why):
            log.record("tool.flagged", actor, tool.name, {"flag": why or None})
        tool.flag = why


def set_preview(actor: log.Actor, tool: Tool, preview: Tool | None) -> None:
    require(actor, "grant")
    if preview:
        checks.check_preview(tool.live.definition, preview.live.definition)
    with log.exclusive():
        stored = Tool.objects.filter(pk=tool.pk)
        before = {"preview": stored.values_list("preview__name", flat=True).get()}
        stored.update(preview=preview)
        after = {"preview": preview and preview.name}
        log.record_change("tool.changed", actor, tool.name, before, after)


def set_grants(actor: log.Actor, target: Tool | Agent, people: People) -> None:
    set_people(actor, target, "grants", {User: target.users, Group: target.groups}, people)


def set_denied(actor: log.Actor, tool: Tool, users: People) -> None:
    set_people(actor, tool, "denials", {User: tool.denied_users}, users)


def set_approvers(actor: log.Actor, tool: Tool, people: People) -> None:
    lists = {User: tool.approver_users, Group: tool.approver_groups}
    set_people(actor, tool, "approvers", lists, people)


def set_people(
    actor: log.Actor, target: Tool | Agent, right: str, lists: dict[Any, Any], people: People
) -> None:
    with log.exclusive():
        before, after = {one for held in lists.values() for one in held.filter()}, set(people)
        change_people(actor, target, right, lists, after - before, before - after)


def change_people(
    actor: log.Actor,
    target: Tool | Agent,
    right: str,
    lists: dict[Any, Any],
    added: set[User | Group],
    removed: set[User | Group],
) -> None:
    require(actor, "grant")
    if not (added or removed):
        return
    if any(type(one) not in lists for one in added):
        raise CatalogError(gettext("denied: only users can be denied, not groups"))
    for kind, held in lists.items():
        held.add(*(one for one in added if isinstance(one, kind)))
        held.remove(*(one for one in removed if isinstance(one, kind)))
    change = {"added": labels(added), "removed": labels(removed)}
    log.record(f"{target._meta.model_name}.{right}_changed", actor, target.name, change)


def set_right(actor: log.Actor, target: Tool | Agent, who: User | Group, right: str) -> None:
    """Set "allow", "deny" or "" (neither) for one user or group, without reading the others."""
    is_user = isinstance(who, User)
    lists: dict[str, Any] = {"grants": target.users if is_user else target.groups}
    if is_user and isinstance(target, Tool):
        lists["denials"] = target.denied_users
    with log.exclusive():
        for name, held in lists.items():
            has = {who} if held.filter(pk=who.pk).exists() else set()
            wants = {who} if right == {"grants": "allow", "denials": "deny"}[name] else set()
            change_people(actor, target, name, {type(who): held}, wants - has, has - wants)


def labels(people: People) -> list[str]:
    return sorted(f"{one._meta.model_name}:{one}" for one in people)
