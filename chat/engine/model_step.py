"""One step with the model: the budget, the request, the reply and the bill."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from django.utils.translation import gettext_noop

from audit import log, model_requests
from chat.billing import budgets, spending
from chat.engine import first_calls, replies, retries, streaming, structured_output, turn_state
from chat.llm.protocol import Model, ModelError, Reply, Request, Usage
from chat.models import Turn
from chat.prompt import history
from chat.providers import selection
from chat.toolset.available import Offer
from tools_admin.lib import threads

MAX_CALLS_IN_A_REPLY = 64
TOO_MANY_CALLS = gettext_noop("The model asked for more than 64 calls at once, so none was run.")
NO_FIRST_CALL = gettext_noop("The model did not make the call that this assistant must start with.")
# On its compatible API, Ollama cuts a long prompt in silence. The sign is a count far under ours.
PRESETS_THAT_CUT = {"ollama", "other"}
SMALLEST_CUT_TOKENS = 1000


def ask(turn: Turn, offer: Offer) -> None:
    standings = budgets.of_user(offer.user)
    if why_not := budgets.why_not(standings):
        with turn_state.holding(turn):
            budgets.warn(standings)
            return turn_state.fail(turn, why_not)
    agent = turn.agent_version.definition
    choice = selection.named(agent.fallback if turn.on_fallback else agent.model)
    step = Step(turn, offer, choice, standings, streaming.Draft(turn))
    try:
        step.take()
    except Exception:
        step.abandon()
        raise


def flaw_in(request: Request, reply: Reply) -> ModelError | None:
    names, wanted = [call.name for call in reply.calls], request.must_call
    if len(names) > MAX_CALLS_IN_A_REPLY:
        return ModelError(TOO_MANY_CALLS)
    if wanted and not (names if wanted is True else wanted in names):
        return ModelError(NO_FIRST_CALL, "refused")
    return None


@dataclass
class Step:
    turn: Turn
    offer: Offer
    choice: selection.Choice
    standings: list[budgets.Standing]
    draft: streaming.Draft
    sent: int = 0
    # What the model has used, as far as is known, and is not yet billed.
    owed: Usage | None = None

    def take(self) -> None:
        try:
            request, reply = self.exchange()
        except ModelError as error:
            self.owed = error.usage
            with turn_state.holding(self.turn):
                return retries.carry_on(self.turn, self.choice, error, **self.charge())
        if not reply:
            return self.abandon()
        self.owed = reply.usage
        data, flaw = (
            structured_output.examine(self.turn, reply)
            if request.schema
            else (None, flaw_in(request, reply))
        )
        with turn_state.holding(self.turn):
            status = "truncated" if self.seems_cut(reply.usage) else ""
            replies.record(self.turn, reply, status, **self.charge(reply))
            if flaw:
                retries.carry_on(self.turn, self.choice, flaw)
            else:
                replies.store(self.turn, reply, self.offer, data)

    def exchange(self) -> tuple[Request, Reply | None]:
        turn, model = self.turn, self.choice.connect()
        tools = [] if turn.schema else self.offer.shown()
        window = self.window_of(model)
        if turn.failures[-1:] == ["overflow"] and turn.cut.get("window") != window:
            turn.failures = turn.failures[:-1]  # That request was fitted to the wrong window.
        request = history.request_for(turn, tools, window, self.choice.longest_reply)
        if turn.schema:
            request = structured_output.request_for(turn, request)
        else:
            request = replace(request, must_call=first_calls.required_call(turn, self.offer))
        body = model.body_for(request)
        with turn_state.holding(turn, cut=turn.cut), log.exclusive():
            stored = model_requests.store(turn.conversation_id, body)
            turn_state.record("model.asked", log.SYSTEM, turn, **stored)
        self.sent, self.owed = stored["characters"], Usage()
        return request, streaming.ask(self.draft, model, request)

    def window_of(self, model: Model) -> int:
        threads.release_connection()
        return min(self.choice.window, model.window() or self.choice.window)

    def seems_cut(self, usage: Usage) -> bool:
        half_of_ours = self.sent / spending.CHARACTERS_A_TOKEN / 2
        is_far_under = SMALLEST_CUT_TOKENS <= (usage.input or 0) < half_of_ours
        return is_far_under and self.choice.preset in PRESETS_THAT_CUT

    def charge(self, reply: Reply | None = None) -> dict[str, Any]:
        if not self.owed:
            return {}
        written = reply.length if reply else max(len(self.draft.written), self.draft.length)
        name, prices = self.choice.name, self.choice.prices
        bill = spending.bill_for(name, prices, self.owed, self.sent, written)
        spending.charge(
            bill, self.turn.user.username, self.turn.agent_version.definition.name, "chat"
        )
        budgets.warn(self.standings, bill)
        return asdict(bill)

    def abandon(self) -> None:
        """The provider bills for a reply that was stopped or lost, so a budget counts it too."""
        if self.owed:
            with log.exclusive():
                turn_state.record("model.abandoned", log.SYSTEM, self.turn, **self.charge())
