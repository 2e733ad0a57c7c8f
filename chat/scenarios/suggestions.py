"""“Suggest a wording”, from the click to a draft that the gate is trying. It publishes nothing."""

import logging
from contextlib import suppress
from functools import partial
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from pydantic import ValidationError

from audit import log
from audit.lib import sql
from audit.lib.text import storable
from chat.billing import budgets, spending
from chat.llm.null_listener import NullListener
from chat.llm.protocol import Abandoned, ModelError, Usage
from chat.models import OPEN_ATTEMPT, Attempt, Suggestion
from chat.providers import selection, unwatched
from chat.runtime import dispatch, process
from chat.scenarios import publish_gate, wording
from tools_admin.access import controls
from tools_admin.catalog import versions
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import CatalogError, Outdated, reason_for
from tools_admin.lib import threads
from tools_admin.models import Tool, User

logger = logging.getLogger(__name__)

MOST_OPEN = 4
NOTE = "Suggested by the model, from failed scenarios"


def tools_for(attempt: Attempt) -> list[Tool]:
    """Those of its agent that it failed over, the expected one first."""
    agent = attempt.scenario.agent
    if not agent or attempt.status != "failed":
        return []
    names = wording.involved_in(attempt)
    found = Tool.objects.filter(name__in=names, pk__in=agent.live.definition.tools)
    return sorted(found, key=lambda tool: names.index(tool.name))


def start(actor: User, attempt: Attempt, tool_id: int) -> None:
    """Asking again, while the first is under way or is still the draft, does nothing."""
    controls.require(actor, "change_tool")
    with log.exclusive():
        if not (tool := next((one for one in tools_for(attempt) if one.pk == tool_id), None)):
            raise CatalogError(_("This failure is not about that tool."))
        last = attempt.suggestions.last()
        if last and (last.is_open or (last.is_the_draft and last.based_on.tool_id == tool.pk)):
            return
        check(actor, tool)
        under_way = Suggestion.objects.filter(status__in=OPEN_ATTEMPT)
        if under_way.filter(based_on__tool=tool).exists():
            raise CatalogError(_("A wording is already being suggested for %s.") % tool.name)
        if under_way.count() >= MOST_OPEN:
            raise CatalogError(_("Too many wordings are being suggested. Try again in a minute."))
        failures = wording.failures_like(attempt, tool.name)
        suggestion = attempt.suggestions.create(
            actor=actor,
            based_on=tool.live,
            question=wording.question_about(tool.live.definition, failures),
            language=translation.get_language() or "en",
            lease_until=process.lease_end(),
        )
        suggestion.quoted.set(one.scenario_id for one in failures)
        facts = {"run": attempt.run_id, "attempts": [one.pk for one in failures]}
        record("wording.asked", actor, suggestion, **facts, digest=digest(suggestion.question))
        dispatch.on_commit(dispatch.SUGGEST, suggestion.pk)


def check(actor: User, tool: Tool) -> None:
    """What must hold at the click, and again before the model is asked."""
    controls.require(actor, "change_tool")
    if tool.draft:
        raise CatalogError(_("%s has a draft. Publish or discard that first.") % tool.name)
    if why_not := budgets.why_not(actor, budgets.of_user(actor)):
        raise CatalogError(why_not)


def perform(key: int) -> None:
    queued = Suggestion.objects.filter(pk=key, status="queued")
    if not process.update(queued, status="running", lease_until=process.lease_end()):
        return
    if not (suggestion := held(key).first()):
        return
    with translation.override(suggestion.language):
        try:
            problem = draft(suggestion, ask(suggestion))
        except Abandoned:
            problem = interrupted()
        except ModelError as error:
            problem = f"{_(error.sentence)} {error.said}".strip()
        except CatalogError as error:
            problem = str(error)
        except PermissionDenied:
            problem = _("Whoever asked for it may no longer edit tools.")
        except Exception:
            logger.exception("Suggestion %s failed", key)
            problem = _("Something went wrong on our side. The cause is in the server's log.")
    end(suggestion, held(key), problem)


def held(key: int) -> QuerySet[Suggestion]:
    return Suggestion.objects.filter(pk=key, status="running")


def ask(suggestion: Suggestion) -> str:
    """The model's answer, which has been billed and kept, whatever it says."""
    actor, tool = suggestion.actor, suggestion.based_on.tool
    check(actor, tool)
    agent, allowances = suggestion.attempt.scenario.agent, budgets.of_user(actor)
    assert agent
    choice = selection.named(agent.live.definition.model)
    request, sent = wording.request_for(suggestion.question), len(suggestion.question)

    def charge(usage: Usage, received: int) -> None:
        bill = spending.bill_for(choice.name, choice.prices, usage, sent, received)
        facts = vars(bill) | {"usage": vars(bill.usage)}
        with transaction.atomic():
            spending.charge(bill, actor.username, agent.name, "chat")
            record("wording.billed", log.MODEL, suggestion, **facts)
        budgets.warn(allowances, bill)

    threads.release_connection()
    renewal = partial(renew, suggestion.pk)
    reply = unwatched.ask(choice.connect(), request, NullListener(), charge, renewal)
    answer = wording.answer_in(reply)
    with transaction.atomic():
        Suggestion.objects.filter(pk=suggestion.pk).update(answer=answer)
        record("wording.replied", log.MODEL, suggestion, digest=digest(answer))
    return answer


def renew(key: int) -> None:
    if process.stopping.is_set() or not process.update(held(key), lease_until=process.lease_end()):
        raise Abandoned
    threads.release_connection()


def draft(suggestion: Suggestion, answer: str) -> str:
    """Save the answer as an edit by whoever asked, and begin the gate's run. Or say why not."""
    actor, base = User.objects.get(pk=suggestion.actor_id), suggestion.based_on
    tool = base.tool
    try:
        definition = wording.reworded(base.definition, answer)
        with log.exclusive():
            versions.save_draft(actor, tool, definition, NOTE, seen=base.number)
            tool.refresh_from_db()
            if not tool.draft:
                raise CatalogError(_("It would leave the tool as it is."))
            if not held(suggestion.pk).update(draft=tool.draft):
                raise Abandoned
    except Outdated:  # Its own words name a person, whom erasing would not find here.
        return _("The tool was changed meanwhile, so nothing was saved.")
    except (CatalogError, ValidationError) as error:
        return _("The model offered nothing usable. %s") % reason_for(error)
    with suppress(CatalogError):  # Too many runs are under way. The gate's page has the button.
        publish_gate.run_again(actor, tool, repeat=1)
    return ""


def end(suggestion: Suggestion, rows: QuerySet[Suggestion], problem: str) -> None:
    with transaction.atomic():
        if rows.update(status="ended", problem=storable(problem)):
            record(
                "wording.ended", log.SYSTEM, suggestion, **{"problem": problem} if problem else {}
            )


def record(kind: str, actor: log.Actor, suggestion: Suggestion, **facts: Any) -> None:
    facts = {"suggestion": suggestion.pk, **facts}
    status = "failed" if "problem" in facts else ""
    tool, user = suggestion.based_on.definition.name, suggestion.actor.username
    log.record(kind, actor, tool, facts, status=status, user=user)


def interrupted() -> str:
    return _("The server was interrupted while this was running.")


def sweep() -> None:
    """Send a lost task again. What a dead worker held ends, since it may have been paid for."""
    if not sql.exists("chat_suggestion", "status <> 'ended' AND lease_until < %(now)s"):
        return
    lapsed = Suggestion.objects.filter(status__in=OPEN_ATTEMPT, lease_until__lt=timezone.now())
    for one in list(lapsed):
        if process.update(
            lapsed.filter(pk=one.pk, status="queued"), lease_until=process.lease_end()
        ):
            dispatch.on_commit(dispatch.SUGGEST, one.pk)
        else:
            with translation.override(one.language):
                end(one, lapsed.filter(pk=one.pk), interrupted())
