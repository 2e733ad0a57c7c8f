"""Who has which agent and tool, and who may approve."""

from functools import lru_cache
from typing import Any

from django.db.models import Q, QuerySet

from audit.lib import prepared
from tools_admin.access.roles import ADMINISTRATORS, APPROVERS
from tools_admin.definitions import arguments
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.models import Agent, AgentVersion, Tool, ToolVersion, User


def granted(
    model: type[Tool] | type[Agent], user: User, as_if_on: int | None = None
) -> QuerySet[Any]:
    """`as_if_on` is the id of one that is being tried, and counts even if it is switched off."""
    # Activity is asked of the database too: `user` may have been loaded a while ago.
    own = model.objects.filter(users=user, users__is_active=True)
    by_group = model.objects.filter(groups__user=user, groups__user__is_active=True)
    either = Q(pk__in=own.values("pk")) | Q(pk__in=by_group.values("pk"))
    is_on = Q(enabled=True) | Q(pk=as_if_on) if as_if_on else Q(enabled=True)
    return model.objects.filter(either, is_on).select_related("published").order_by("name")


def agents_for(user: User) -> QuerySet[Agent]:
    return granted(Agent, user)


def granted_tools(user: User, as_if_on: int | None = None) -> QuerySet[Tool]:
    return granted(Tool, user, as_if_on).exclude(denied_users=user)


@prepared.query
def user_by_id(user: int) -> QuerySet[User]:
    return User.objects.filter(pk=user)


@prepared.query
def granted_agent(user: Any, agent: int) -> QuerySet[Agent]:
    return agents_for(user).filter(pk=agent)


@lru_cache(maxsize=256)
def granted_among(tools: tuple[str, ...]) -> prepared.query[Tool]:
    def build(user: Any, as_if_on: int) -> QuerySet[Tool]:
        found = granted_tools(user, as_if_on).filter(pk__in=tools or [0])
        return found.select_related("published__source").defer("upstream", "drafted_upstream")

    return prepared.query(build)


def tools_for(
    user: User, agent: AgentVersion, tried: ToolVersion | None = None
) -> list[ToolVersion]:
    """Those of the agent's tools that this user can call: live, but for a version being `tried`."""
    tools = granted_among(tuple(agent.definition.tools))(user.pk, tried.tool_id if tried else 0)
    versions = [tried if tried and tried.tool_id == tool.pk else tool.live for tool in tools]
    usable = [one for one in versions if bound_values(user, one.definition) is not None]
    # Sorted here, since databases differ on the order of names, and the model sees it.
    return sorted(usable, key=lambda version: version.definition.name)


def fact(user: User, origin: str) -> Any:
    facts = {**user.attributes, "username": user.username, "email": user.email, "id": user.pk}
    value = facts.get(origin.removeprefix("user."))
    return None if value == "" else value


def bound_values(user: User, definition: Definition) -> dict[str, Any] | None:
    """The arguments that the server fills in, or None if the user lacks one of them."""
    values = {}
    for name, origin in definition.bound.items():
        if (value := fact(user, origin)) is None:
            return None
        values[name] = arguments.converted(definition.parameters["properties"].get(name), value)
    return values


def tools_approved_by(staff: User) -> QuerySet[Tool]:
    """Tools that name this person among their approvers, or name nobody if they are an Approver."""
    if not (staff.is_active and staff.is_staff):
        return Tool.objects.none()
    condition = Q(approver_users=staff) | Q(approver_groups__user=staff)
    if staff.groups.filter(name=APPROVERS).exists():
        condition |= Q(approver_users=None, approver_groups=None)
    return Tool.objects.filter(condition).distinct()


def approvers_of(tool: Tool) -> QuerySet[User]:
    """The same relation as `tools_approved_by`, from the other side."""
    named = Q(approves=tool) | Q(groups__approves=tool)
    names_any = tool.approver_users.exists() or tool.approver_groups.exists()
    condition = named if names_any else Q(groups__name=APPROVERS)
    return User.objects.filter(condition, is_active=True, is_staff=True).distinct()


def administrators() -> QuerySet[User]:
    return User.objects.filter(groups__name=ADMINISTRATORS, is_active=True, is_staff=True)
