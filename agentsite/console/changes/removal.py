"""A removal with all that it touches: the catalog, scenarios, calls and conversations."""

from collections.abc import Iterator
from contextlib import suppress

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit import log
from chat.calls import call_state, results
from chat.engine import turn_state
from chat.exceptions import NotFound
from chat.models import Call, CallStatus, Conversation, Scenario
from chat.models.conversations import CHATS
from chat.providers import selection
from chat.scenarios import store
from tools_admin.catalog import mentions, plans, removal
from tools_admin.catalog.removal import Dependant, Thing
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import CatalogError, Outdated
from tools_admin.models import Agent, LanguageModel, Source, Tool
from tools_admin.sources.personal import store as accounts


def dependants(thing: Thing) -> list[Dependant]:
    """Those that block the removal come first, and then counts."""
    found = [*in_chats(thing), *removal.dependants(thing)]
    if isinstance(thing, Tool):
        for one in mentions.find([thing.name], ""):
            if one.target != thing:
                found.append(Dependant(one.target, _("Its wording mentions this tool, and stays.")))
    return sorted(found, key=lambda one: (not one.blocks, one.row is not None))


def in_chats(thing: Thing) -> Iterator[Dependant]:
    if isinstance(thing, LanguageModel):
        every = list(LanguageModel.objects.all())
        answers = selection.among(every, "")
        if (answers.home, answers.name) == ("console", thing.name):
            for agent in plans.stored(Agent):
                if not all(one.model for one in removal.both_of(agent)):
                    said = _("It uses the default model. Make another the default first.")
                    yield Dependant(agent, said, True)
        return
    if isinstance(thing, Agent):
        for scenario in thing.scenarios.all():
            yield Dependant(scenario, _("It is deleted, with its results."))
        conversations = Conversation.objects.filter(CHATS, agent=thing)
        if count := conversations.exclude(handoff_status="").count():
            said = _("Conversations that staff must first close in the inbox: %d.")
            yield Dependant(None, said % count, True)
        if count := conversations.count():
            yield Dependant(
                None, _("Conversations that can be read but not continued: %d.") % count
            )
    elif ids := removal.ids_of(removal.tools_going_with(thing)):
        for scenario in Scenario.objects.exclude(agent=None):
            expected = [call["tool"] for call in scenario.content.get("expect") or []]
            if ids & {*expected, *scenario.content.get("never", [])}:
                said = _("It names a tool that would go. Change or delete it first.")
                yield Dependant(scenario, said, True)
    for status, said in [
        (CallStatus.WAITING, _("Waiting calls, which end and never run: %d.")),
        (CallStatus.UNKNOWN, _("Calls with an unknown outcome, which staff can still settle: %d.")),
    ]:
        if count := calls_of(thing).filter(status=status).count():
            yield Dependant(None, said % count)


def calls_of(thing: Thing) -> QuerySet[Call]:
    if isinstance(thing, Agent):
        return Call.objects.filter(conversation__agent=thing)
    return Call.objects.filter(tool__in=removal.tools_going_with(thing))


def digest_of(found: list[Dependant]) -> str:
    """Changes if the removal would touch something in the catalog that was not on the list."""
    return digest([[one.row._meta.label, one.row.pk] for one in found if one.row])


def remove(actor: log.Actor, thing: Thing, seen: str) -> None:
    """`seen` is the digest of the dependants that the actor was shown. A repeat does nothing."""
    removal.require_right_to(actor, thing)
    with log.exclusive():
        thing.refresh_from_db()
        if thing.removed_at:
            return
        found = dependants(thing)
        if any(one.blocks for one in found):
            raise CatalogError(_("Nothing was removed, since something still needs it."))
        if seen != digest_of(found):
            raise Outdated(_("Nothing was removed: what depends on it has changed. Look again."))
        waiting = list(calls_of(thing).filter(status=CallStatus.WAITING))
        for scenario in thing.scenarios.all() if isinstance(thing, Agent) else []:
            store.remove(actor, scenario)
        credentials = accounts.rows_of(thing) if isinstance(thing, Source) else []
        removal.remove(actor, thing)
    # The gate would refuse them anyway. This spares people deciding what can never run.
    for one in waiting:
        end_if_waiting(actor, one)
    accounts.revoke_all(actor, credentials)


def end_if_waiting(actor: log.Actor, found: Call) -> None:
    with suppress(NotFound), turn_state.locked_call(found) as call:  # It may have been erased.
        if call.status == CallStatus.WAITING:
            refusal = results.denied(gettext_noop("This tool is no longer available."))
            call_state.end(call, refusal, actor)
            turn_state.resume_after(call)
