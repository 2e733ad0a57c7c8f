"""Claim a turn, perform its next step, save it, and go on until it ends or needs a person."""

import logging
import uuid
from contextlib import ExitStack, suppress
from datetime import datetime
from itertools import groupby

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from audit.lib import prepared
from chat.calls import call_state
from chat.engine import first_calls, loop, model_step, tool_step, turn_state
from chat.exceptions import NotFound
from chat.models import Call, Turn
from chat.runtime import process
from chat.runtime.fair_share import shares
from chat.toolset import available
from tools_admin.definitions.tool_and_agent import AgentDefinition

logger = logging.getLogger(__name__)


@prepared.query
def due_turn(turn: int, now: datetime) -> QuerySet[Turn]:
    due = Turn.objects.filter(pk=turn, status="queued", not_before__lte=now)
    return due.select_related("agent_version", "user").select_for_update(of=["self"], no_key=True)


@prepared.query
def calls_of(turn: int) -> QuerySet[Call]:
    return Call.objects.filter(turn=turn).select_related("version")


def claim(turn_id: int, on_exit: ExitStack) -> Turn | None:
    """Take the lease, if the turn is due and its user has a thread to spare until `on_exit`."""
    with transaction.atomic():
        turn = due_turn.first(turn_id, timezone.now())
        if not (turn and shares.take(turn.user_id, turn.pk)):
            return None
        on_exit.callback(shares.give_back, turn.user_id)
        turn.status, turn.lease, turn.lease_until = "running", uuid.uuid4(), process.lease_end()
        turn.progress = ""
        turn.save(update_fields=["status", "lease", "lease_until", "progress"])
    return turn


def run_turn(turn_id: int) -> None:
    """Safe to call twice, or from two workers: only one of them gets the lease."""
    with ExitStack() as on_exit:
        if not process.stopping.is_set() and (turn := claim(turn_id, on_exit)):
            work_on(turn)


def work_on(turn: Turn) -> None:
    lease = turn.lease
    with (
        translation.override(turn.language),
        timezone.override(turn.time_zone),
        suppress(turn_state.LeaseLost, NotFound),
    ):
        try:
            while turn.status == "running":
                advance(turn)
        except (turn_state.LeaseLost, NotFound):
            raise
        except (OperationalError, InterfaceError):
            logger.exception("Turn %s lost the database, and is left to the sweeper", turn.pk)
        except Exception:
            logger.exception("Turn %s failed", turn.pk)
            turn.refresh_from_db(fields=["steps"])
            turn.lease = lease
            with turn_state.holding(turn):
                turn_state.fail(
                    turn, _("Something went wrong on our side. The cause is in the server's log.")
                )


def advance(turn: Turn) -> None:
    """Do in one transaction all that needs no network, and then the one thing that does."""
    started: list[Call] = []
    with turn_state.holding(turn):
        if process.stopping.is_set():
            return turn_state.move(turn, "queued")
        current = available.current(turn.conversation)
        first_calls.prepare(turn, current)
        while not started and (step := next_step(turn)).do != "ask":
            if step.do == "run":
                started = [call for call in step.calls if tool_step.start(call, current)]
            elif step.blocker:
                for call in step.calls:
                    call_state.end(call, call_state.held_back_by(step.blocker))
            elif step.do == "wait":
                turn_state.move(turn, "waiting")
                return turn_state.announce(turn)
            else:
                return turn_state.fail(
                    turn, why_given_up(turn.agent_version.definition, step.reason)
                )
        if not started and not current.has_agent:
            return turn_state.fail(turn, _("This assistant is no longer available to you."))
    if started:
        tool_step.perform(started, turn)
    else:
        model_step.ask(turn, current)


def next_step(turn: Turn) -> loop.Step:
    made = calls_of(turn.pk)
    replies = [list(group) for _, group in groupby(made, lambda call: call.message_id)]
    for call in replies[-1] if replies else []:
        call.conversation, call.turn, call.user = turn.conversation, turn, turn.user
    agent = turn.agent_version.definition
    return loop.next_step(replies, agent.max_steps - turn.steps, agent.max_tries)


def why_given_up(agent: AgentDefinition, reason: str) -> str:
    limits = {"steps": agent.max_steps, "tries": agent.max_tries}
    return {
        "steps": _("The assistant was stopped: it reached its limit of steps (%(steps)d)."),
        "mistakes": _("The assistant was stopped: it kept meeting the same error (%(tries)d×)."),
        "repeats": _("The assistant was stopped: it kept making the same call (%(tries)d×)."),
    }[reason] % limits
