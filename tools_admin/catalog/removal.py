"""Removing a tool, an agent, a source or a model. Its row stays, hidden, for history to refer to.

This knows only the catalog. `agentsite.console.changes.removal` adds scenarios, calls and chats.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from audit import log
from tools_admin.access.controls import require
from tools_admin.catalog import lookups, model_names, plans, versions
from tools_admin.definitions.tool_and_agent import AgentDefinition
from tools_admin.models import Agent, LanguageModel, Listing, Source, Tool
from tools_admin.models.credentials import Authorization, Credential, Registration

Thing = Tool | Agent | Source | LanguageModel
KINDS: dict[str, Any] = {"tool": Tool, "agent": Agent, "source": Source, "model": LanguageModel}


@dataclass(frozen=True)
class Dependant:
    """What the removal does to `row` or, if that `blocks` it, what must be done first.

    Without a row, it is about things that come and go, such as waiting calls.
    """

    row: Any
    what: str
    blocks: bool = False


def kind_of(thing: Thing) -> str:
    return next(kind for kind, model in KINDS.items() if isinstance(thing, model))


def forget_in_others(thing: Source | LanguageModel, name: str) -> None:
    """Only the last to have given up a name is found by it."""
    for other in type(thing).objects.exclude(pk=thing.pk):
        if name in other.former_names:
            other.former_names.remove(name)
            other.save(update_fields=["former_names"])


def tools_going_with(thing: Thing) -> QuerySet[Tool]:
    if isinstance(thing, Source):
        return Tool.objects.filter(published__source=thing)
    return Tool.objects.filter(pk=thing.pk) if isinstance(thing, Tool) else Tool.objects.none()


def ids_of(tools: QuerySet[Tool]) -> set[str]:
    """As agents and scenarios hold them."""
    return set(map(str, tools.values_list("pk", flat=True)))


def both_of(agent: Agent) -> list[AgentDefinition]:
    return [agent.live.definition, agent.working.definition]


def agents_naming(model: str) -> list[Agent]:
    return [
        agent
        for agent in plans.stored(Agent)
        if any(getattr(one, key) == model for one in both_of(agent) for key in model_names.KEYS)
    ]


def agents_with(ids: set[str]) -> list[Agent]:
    every = plans.stored(Agent)
    return [agent for agent in every if any(ids & set(one.tools) for one in both_of(agent))]


def dependants(thing: Thing) -> Iterator[Dependant]:
    if isinstance(thing, LanguageModel):
        for agent in agents_naming(thing.name):
            yield Dependant(agent, _("It names this model. Give it another first."), True)
    elif isinstance(thing, Agent):
        for website in thing.websites.order_by("name"):
            if website.agents.count() == 1:
                yield Dependant(website, _("This is its only agent. Give it another first."), True)
            else:
                yield Dependant(website, _("It stops offering this agent."))
    else:
        yield from dependants_of_tools(tools_going_with(thing))
    if isinstance(thing, Source):
        if count := thing.credentials.count():
            yield Dependant(
                None, _("People's connected accounts, whose tokens are wiped: %d.") % count
            )
        if count := thing.documents.count():
            yield Dependant(None, _("Documents, which are deleted: %d.") % count)
        for tool in Tool.objects.filter(draft__source=thing).exclude(published__source=thing):
            yield Dependant(tool, _("Its draft uses this source. Change that first."), True)
        for tool in tools_going_with(thing).only("name").order_by("name"):
            yield Dependant(tool, _("It is removed too."))


def dependants_of_tools(tools: QuerySet[Tool]) -> Iterator[Dependant]:
    ids, names = ids_of(tools), {str(key): name for key, name in tools.values_list("pk", "name")}
    for agent in agents_with(ids):
        both = both_of(agent)
        lost = {key for one in both for key in one.tools} & ids
        yield Dependant(agent, _("Tools that it loses: %d.") % len(lost))
        for key in sorted({one.first_tool for one in both} & ids):
            yield Dependant(agent, _("It no longer has to start with %s.") % names[key])
        for key in sorted({key for one in both for key in one.prefetch} & ids):
            yield Dependant(agent, _("%s no longer runs before the model is asked.") % names[key])
        # Dropping the pair would offer at once a tool that was meant to be held back.
        needed = {key for one in both for held, key in one.after.items() if held not in ids}
        for key in sorted(needed & ids):
            said = _("It offers another tool only after %s. Change that order first.")
            yield Dependant(agent, said % names[key], True)
    # Dropping the look-up would let invented values through.
    for tool in lookups.tools_using(set(names.values())):
        if str(tool.pk) not in ids:
            yield Dependant(tool, _("It looks values up with this. Change that first."), True)
    for tool in Tool.objects.filter(preview__in=tools).exclude(pk__in=tools).order_by("name"):
        yield Dependant(tool, _("Its approvers lose their preview."))


def require_right_to(actor: log.Actor, thing: Thing) -> None:
    require(actor, "grant")
    require(actor, f"change_{thing._meta.model_name}")


def remove(actor: log.Actor, thing: Thing) -> None:
    """The caller holds `log.exclusive`, and has seen that nothing blocks this."""
    require_right_to(actor, thing)
    tools = tools_going_with(thing)
    facts: dict[str, Any] = {}
    if isinstance(thing, Source):
        facts["tools"] = sorted(tools.values_list("name", flat=True))
        facts["connected_accounts"] = thing.credentials.count()
    remove_tools(actor, tools)
    own: QuerySet[Any] = type(thing).objects.filter(pk=thing.pk)
    if isinstance(thing, Agent):
        for website in thing.websites.all():
            before = {"agents": sorted(map(str, website.agents.all()))}
            website.agents.remove(thing)
            after = {"agents": sorted(map(str, website.agents.all()))}
            log.record_change("website.changed", actor, website.name, before, after)
        take_back_rights(own, ["users", "groups", "handoff_users", "handoff_groups"])
        own.update(removed_at=timezone.now(), enabled=False, draft=None)
    elif isinstance(thing, Source):
        for table in [Listing, Credential, Authorization, Registration]:
            table._default_manager.filter(source=thing).delete()
        own.update(removed_at=timezone.now(), encrypted_values="")
    elif isinstance(thing, LanguageModel):
        off = dict.fromkeys(["enabled", "is_default", "stands_in"], False)
        own.update(removed_at=timezone.now(), encrypted_key="", **off)
    if isinstance(thing, Source | LanguageModel):
        forget_in_others(thing, thing.name)
    log.record(f"{kind_of(thing)}.removed", actor, thing.name, facts)
    thing.refresh_from_db()


def remove_tools(actor: log.Actor, tools: QuerySet[Tool]) -> None:
    """Their approvers stay, to settle calls whose outcome is unknown."""
    ids, note = ids_of(tools), "Without removed tools"
    for agent in agents_with(ids):
        if agent.draft:
            versions.save_draft(actor, agent, without(agent.working.definition, ids), note)
        versions.publish_untried(actor, agent, without(agent.live.definition, ids), note)
    with plans.editing() as plan:
        for tool in plans.stored(Tool).filter(preview__in=tools).exclude(pk__in=tools):
            plan.set_preview(actor, tool, None)
    take_back_rights(tools, ["users", "groups", "denied_users"])
    tools.update(decide_in_messengers=False)
    # What is no longer at its source is new if it ever comes back.
    tools.filter(flag=Tool.Flag.GONE).update(function="", operation="")
    tools.update(removed_at=timezone.now(), enabled=False, draft=None, preview=None, flag="")


def without(agent: AgentDefinition, ids: set[str]) -> AgentDefinition:
    return agent.model_copy(
        update={
            "tools": [key for key in agent.tools if key not in ids],
            "prefetch": [key for key in agent.prefetch if key not in ids],
            "first_tool": "" if agent.first_tool in ids else agent.first_tool,
            "after": {held: key for held, key in agent.after.items() if held not in ids},
        }
    )


def take_back_rights(rows: QuerySet[Any], fields: list[str]) -> None:
    for name in fields:
        links = getattr(rows.model, name).through.objects
        links.filter(**{f"{rows.model._meta.model_name}__in": rows}).delete()
