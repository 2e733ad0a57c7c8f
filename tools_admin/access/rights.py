"""Who has which agent and tool, and who may approve."""

from copy import deepcopy
from typing import Any

from django.db.models import OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL

from audit.lib import instances, sql
from tools_admin.access.roles import ADMINISTRATORS, APPROVERS
from tools_admin.definitions import arguments
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.models import Agent, AgentVersion, Source, Tool, ToolVersion, User
from tools_admin.sources import identity

# The ids of what one user is granted, directly or by a group, while their account is active.
# It is SQL because every step asks, and building it would cost many times more than running it.
GRANTED = """
    SELECT own.{0}_id FROM tools_admin_{0}_users own
    JOIN tools_admin_user person ON person.id = own.user_id AND person.is_active
    WHERE own.user_id = %s
    UNION
    SELECT shared.{0}_id FROM tools_admin_{0}_groups shared
    JOIN tools_admin_user_groups member ON member.group_id = shared.group_id
    JOIN tools_admin_user person ON person.id = member.user_id AND person.is_active
    WHERE member.user_id = %s
"""
# A website's person has none but its agents, and those only while it is switched on.
GRANTED_AGENTS = f"""{GRANTED.format("agent")}
    EXCEPT SELECT other.id FROM tools_admin_user person, tools_admin_agent other
    WHERE person.id = %s AND person.website_id IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM tools_admin_website_agents offered
        JOIN tools_admin_website website ON website.id = offered.website_id AND website.enabled
        WHERE offered.website_id = person.website_id AND offered.agent_id = other.id
    )
"""
GRANTED_TOOLS = f"""{GRANTED.format("tool")}
    EXCEPT SELECT tool_id FROM tools_admin_tool_denied_users WHERE user_id = %s
"""


def granted(
    model: type[Tool] | type[Agent], user: User, as_if_on: int | None = None
) -> QuerySet[Any]:
    """`as_if_on` is the id of one that is being tried, and counts even if it is switched off."""
    ids = GRANTED_TOOLS if model is Tool else GRANTED_AGENTS
    own = model.objects.filter(pk__in=RawSQL(ids, [user.pk] * ids.count("%s")))
    is_on = Q(enabled=True) | Q(pk=as_if_on) if as_if_on else Q(enabled=True)
    return own.filter(is_on).select_related("published").order_by("name")


def agents_for(user: User) -> QuerySet[Agent]:
    return granted(Agent, user)


def granted_tools(user: User) -> QuerySet[Tool]:
    return granted(Tool, user)


def with_agent(user: int, agent: int) -> tuple[User, AgentVersion | None]:
    """The user as they are now and, if they have this agent, its live version."""
    query = f"""
        SELECT version.id, version.text,
            EXISTS (SELECT 1 FROM tools_admin_agent_handoff_groups WHERE agent_id = agent.id)
            OR EXISTS (SELECT 1 FROM tools_admin_agent_handoff_users WHERE agent_id = agent.id),
            {instances.columns(User, "asker")}
        FROM tools_admin_user asker
        LEFT JOIN tools_admin_agent agent
            ON agent.id = %s AND agent.enabled AND agent.id IN ({GRANTED_AGENTS})
        LEFT JOIN tools_admin_agentversion version ON version.id = agent.published_id
        WHERE asker.id = %s
    """
    [(key, text, has_handoff, *values)] = sql.frequent_rows(query, agent, *[user] * 4)
    version = None
    if key:
        version = instances.new(AgentVersion, id=key, agent_id=agent, text=text)
        version.has_handoff = bool(has_handoff)
    return instances.load(User, values), version


def has_gateway(user: User, agent: AgentVersion) -> bool:
    """Whether outside agents may use it for a user who has it. Never for a website's person."""
    return agent.definition.gateway and not user.website_id


def tools_for(
    user: User, agent: AgentVersion, tried: ToolVersion | None = None, *, named: str | None = None
) -> list[ToolVersion]:
    """Those of the agent's tools that this user can call: live, but for a version being `tried`.

    With `named`, only the one of that name, which spares reading a big catalog.
    """
    name = [] if named is None else [named]
    listed = ", ".join(str(int(key)) for key in agent.definition.tools or ["0"])
    query = f"""
        SELECT {instances.columns(ToolVersion, "version")}, {instances.columns(Source, "source")}
        FROM tools_admin_toolversion version
        JOIN tools_admin_tool tool ON tool.published_id = version.id
        LEFT JOIN tools_admin_source source ON source.id = version.source_id
        WHERE tool.id IN ({listed}) AND (tool.enabled OR tool.id = %s)
        AND tool.id IN ({GRANTED_TOOLS}) {"AND tool.name = %s" if name else ""}
    """
    versions = []
    for row in sql.frequent_rows(query, tried.tool_id if tried else 0, *[user.pk] * 3, *name):
        live, live.source = instances.load_each([ToolVersion, Source], row)
        versions.append(tried if tried and tried.tool_id == live.tool_id else live)
    usable = [one for one in versions if bound_values(user, one.definition) is not None]
    sources = {one.source for one in usable if one.source}
    closed = {one for one in sources if not identity.can_act_as(one.connection, user)}
    usable = [one for one in usable if one.source not in closed]
    if user.is_visitor:
        usable = [one for one in usable if suits_visitors(one.definition)]
    # Sorted here, since databases differ on the order of names, and the model sees it.
    return sorted(usable, key=lambda version: version.definition.name)


def suits_visitors(tool: Definition) -> bool:
    """Nobody knows who a visitor is, so they change nothing and nothing is theirs."""
    return tool.is_read and not tool.bound


def bound_values(user: User, definition: Definition) -> dict[str, Any] | None:
    """The arguments that the server fills in, or None if the user lacks one of them."""
    values = deepcopy(definition.fixed) if definition.fixed else {}
    for name, origin in definition.bound.items():
        if (value := user.fact(origin)) is None:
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
    # A removed tool can still have a call whose outcome is unknown.
    return Tool.with_removed.filter(condition).distinct()


def approvers_of(tool: Tool) -> QuerySet[User]:
    """The same relation as `tools_approved_by`, from the other side."""
    named = Q(approves=tool) | Q(groups__approves=tool)
    names_any = tool.approver_users.exists() or tool.approver_groups.exists()
    condition = named if names_any else Q(groups__name=APPROVERS)
    return User.objects.filter(condition, is_active=True, is_staff=True).distinct()


def agents_taken_over_by(staff: User) -> QuerySet[Agent]:
    """Those that name this person in their `handoff`."""
    if not (staff.is_active and staff.is_staff):
        return Agent.objects.none()
    return Agent.objects.filter(Q(handoff_users=staff) | Q(handoff_groups__user=staff)).distinct()


def handoff_staff(agent: int | OuterRef) -> QuerySet[User]:
    """The same relation as `agents_taken_over_by`, from the other side."""
    named = Q(takes_over=agent) | Q(groups__takes_over=agent)
    return User.objects.filter(named, is_active=True, is_staff=True).distinct()


def administrators() -> QuerySet[User]:
    return User.objects.filter(groups__name=ADMINISTRATORS, is_active=True, is_staff=True)
