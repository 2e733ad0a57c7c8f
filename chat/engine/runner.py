"""Working on a turn until it ends or needs a person.

Each transaction saves what the last step brought, and prepares the next. Between two of them
comes the one thing that needs the network: asking the model, running tools, or embedding a query.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import groupby
from uuid import UUID

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from audit.lib import instances, sql
from chat.calls import call_state, gate, results
from chat.calls.history import STORED, History
from chat.engine import first_calls, loop, model_step, tool_search_step, turn_state
from chat.engine.model_step import Endpoint, ModelStep
from chat.engine.tool_step import ToolStep
from chat.exceptions import NotFound
from chat.models import Call, CallStatus, Turn, TurnStatus
from chat.runtime import process
from chat.runtime.fair_share import shares
from chat.toolset import available, find_tools
from tools_admin.definitions.tool_and_agent import AgentDefinition
from tools_admin.models import AgentVersion, User

logger = logging.getLogger(__name__)

Step = ModelStep | ToolStep | tool_search_step.ToolSearchStep


def run_turn(turn_id: int) -> None:
    """Safe to call twice, or from two workers: only one of them gets the lease."""
    if process.stopping.is_set():
        return
    if not ((turn := due_turn(turn_id)) and shares.take(turn.user_id, turn.pk)):
        return
    try:
        with (
            translation.override(turn.language),
            timezone.override(turn.time_zone),
            suppress(turn_state.LeaseLost, NotFound),
        ):
            Runner(turn).run()
    finally:
        shares.give_back(turn.user_id)


def due_turn(key: int) -> Turn | None:
    """The turn, with its user and its agent's version, if it is queued and its time has come."""
    query = f"""
        SELECT {instances.columns(Turn, "turn")}, {instances.columns(User, "asker")},
            {instances.columns(AgentVersion, "version")}
        FROM chat_turn turn JOIN tools_admin_user asker ON asker.id = turn.user_id
        JOIN tools_admin_agentversion version ON version.id = turn.agent_version_id
        WHERE turn.id = %s AND status = 'queued'
    """
    for row in sql.rows(query, key):
        turn, turn.user, turn.agent_version = instances.load_each([Turn, User, AgentVersion], row)
        return turn if turn.not_before <= timezone.now() else None
    return None


class Runner:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.lease: UUID | None = None  # Once the claim is committed.
        # The turn's calls, for as long as nobody else can have changed them.
        is_new = not (turn.steps or turn.agent_version.definition.prefetch)
        self.calls: list[Call] | None = [] if is_new else None
        self.meanings: find_tools.Meanings = {}

    def run(self) -> None:
        try:
            step = self.claim()
            while self.turn.status == TurnStatus.RUNNING:
                step = self.take(step)
        except (turn_state.LeaseLost, NotFound):
            raise
        except (OperationalError, InterfaceError):
            logger.exception("Turn %s lost the database, and is left to the sweeper", self.turn.pk)
        except Exception:
            logger.exception("Turn %s failed", self.turn.pk)
            notice = _("Something went wrong on our side. Try again later.")
            with turn_state.locked(self.turn.conversation_id):
                turn_state.fail(self.as_stored(), notice, "The cause is in the server's log.")

    def as_stored(self) -> Turn:
        """The turn as a rollback left it. Raise `LeaseLost` if it is no longer ours."""
        status = TurnStatus.RUNNING if self.lease else TurnStatus.QUEUED
        ours = Turn.objects.select_for_update().filter(status=status, lease=self.lease)
        if not (turn := ours.filter(pk=self.turn.pk).first()):
            raise turn_state.LeaseLost
        return turn

    def claim(self) -> Step | None:
        turn, endpoint = self.turn, model_step.connect(self.turn)
        # A turn that is overdue or taken over may kill its worker in this very transaction. Its
        # claim is committed by itself, so that the next death is counted.
        lease = timedelta(seconds=settings.AGENTSITE_LEASE_SECONDS)
        is_suspect = turn.takeovers or timezone.now() - turn.not_before > lease
        with turn_state.holding(turn):
            turn_state.claim(turn)
            step = None if is_suspect else self.advance(endpoint)
        self.lease = turn.lease
        return step

    def take(self, step: Step | None) -> Step | None:
        """Perform the step, and in one transaction save it and prepare the next."""
        try:
            if step:
                step.perform()
            # A reply leads to tools or to the end, so no model is made ready after one.
            endpoint = None if isinstance(step, ModelStep) else model_step.connect(self.turn)
            with turn_state.holding(self.turn):
                if not isinstance(step, ModelStep):  # That one saves the turn itself.
                    turn_state.renew(self.turn)
                made = step.save() if step else []
                if self.calls is not None:
                    self.calls = (
                        None if any(one.is_open for one in self.calls) else self.calls + made
                    )
                is_running = self.turn.status == TurnStatus.RUNNING
                return self.advance(endpoint) if is_running else None
        except Exception as error:
            if step:
                step.rescue()
            if isinstance(step, ToolStep) and isinstance(error, OperationalError):
                self.hand_back()
            raise

    def hand_back(self) -> None:
        """Requeue the turn now that the database is back, and raise `LeaseLost`.

        If a call is still running, the turn is left to the sweeper, which gives that a result.
        """
        with turn_state.locked(self.turn.conversation_id):
            turn = self.as_stored()
            if any(call.status == CallStatus.RUNNING for call in turn_state.unanswered(turn)):
                return
            turn_state.requeue(turn)
        raise turn_state.LeaseLost

    def advance(self, endpoint: Endpoint | None) -> Step | None:
        """Do all that needs no network, and return what does."""
        turn = self.turn
        if process.stopping.is_set():
            turn_state.requeue(turn)
            return None
        if self.calls is None:
            self.calls = list(turn.calls.select_related("version"))
        offer, agent = available.current(turn.conversation), turn.agent_version.definition
        offer.meanings.update(self.meanings)
        if searching := tool_search_step.needed(turn, offer):
            self.meanings = searching.meanings
            return searching
        self.calls += first_calls.prefetch(turn, offer)
        for call in self.calls:
            call.conversation, call.user = turn.conversation, turn.user
        step = settle(self.calls, agent, turn.steps, offer)
        if step.do == "run":
            return ToolStep(list(step.calls), turn)
        if step.do == "wait":
            turn_state.transition(turn, TurnStatus.WAITING)
            turn_state.announce_late_outcomes(turn)
        elif step.do == "give up":
            turn_state.fail(turn, why_given_up(agent, step.reason))
        elif not offer.has_agent:
            turn_state.fail(turn, _("This assistant is no longer available to you."))
        elif endpoint:
            return model_step.begin(turn, offer, endpoint)
        return None


def settle(
    calls: Sequence[Call],
    agent: AgentDefinition,
    steps_taken: int,
    offer: available.Offer,
    history: History = STORED,
) -> loop.Step:
    """Rule on a turn's calls until some are running, or it must ask, wait or give up.

    Real turns and scenarios both go through here.
    """
    gate.lock([call for call in calls if call.is_due], offer, history)
    replies = [list(group) for _, group in groupby(calls, lambda call: call.message_id)]
    while True:
        step = loop.next_step(replies, agent.max_steps - steps_taken, agent.max_tries)
        if step.blocker:
            for call in step.calls:
                call_state.end(call, results.held_back_by(step.blocker))
        elif step.do != "run":
            return step
        elif started := [call for call in step.calls if gate.start(call, offer, history)]:
            return loop.Step("run", started)


def why_given_up(agent: AgentDefinition, reason: str) -> str:
    limits = {"steps": agent.max_steps, "tries": agent.max_tries}
    return {
        "steps": _("The assistant was stopped: it reached its limit of steps (%(steps)d)."),
        "mistakes": _("The assistant was stopped: it kept meeting the same error (%(tries)d×)."),
        "repeats": _("The assistant was stopped: it kept making the same call (%(tries)d×)."),
    }[reason] % limits
