"""One step with the model: the budget, the request, the reply and the bill."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit import log, model_requests
from chat.billing import budgets, spending, visitor_limits
from chat.calls import sensitive
from chat.engine import first_calls, replies, retries, streaming, structured_output, turn_state
from chat.engine.guards import review
from chat.llm.protocol import Model, ModelError, Reply, Request, Usage
from chat.models import Attachment, Call, Turn, TurnStatus
from chat.prompt import files, history
from chat.providers import selection
from chat.toolset import find_tools
from chat.toolset.available import Offer
from tools_admin.lib import threads

MAX_CALLS_IN_A_REPLY = 64
TOO_MANY_CALLS = gettext_noop("The model asked for more than 64 calls at once, so none was run.")
NO_FIRST_CALL = gettext_noop("The model did not make the call that this assistant must start with.")
# On its compatible API, Ollama cuts a long prompt in silence. The sign is a count far under ours.
PRESETS_THAT_CUT = {"ollama", "other"}
SMALLEST_CUT_TOKENS = 1000


@dataclass(frozen=True)
class Endpoint:
    """The model that is to answer, or else why it cannot, and its window in tokens."""

    choice: selection.Choice
    model: Model | ModelError
    window: int = 0


def connect(turn: Turn) -> Endpoint:
    """Call it outside any transaction, since finding a model's window can take a request."""
    agent = turn.agent_version.definition
    choice = selection.named(agent.fallback if turn.on_fallback else agent.model)
    threads.release_connection()
    try:
        model = choice.connect()
        return Endpoint(choice, model, min(choice.window, model.window() or choice.window))
    except ModelError as error:
        return Endpoint(choice, error)


def begin(turn: Turn, offer: Offer, endpoint: Endpoint) -> "ModelStep | None":
    """Record the next request. If there can be none, the turn fails or is put off."""
    usage = budgets.of_user(offer.user)
    if why_not := budgets.why_not(offer.user, usage) or visitor_limits.why_not(offer.user):
        budgets.warn(usage)
        turn_state.fail(turn, why_not)
        return None
    try:
        if isinstance(endpoint.model, ModelError):
            raise endpoint.model
        request, pictures = request_for(turn, offer, endpoint)
        stored = model_requests.store(turn.conversation_id, endpoint.model.body_for(request))
    except ModelError as error:
        retries.after_failure(turn, endpoint.choice, error)
        return None
    turn_state.record("model.asked", log.SYSTEM, turn, **stored)
    choice, model = endpoint.choice, endpoint.model
    return ModelStep(turn, offer, choice, model, request, usage, stored["characters"], pictures)


def request_for(turn: Turn, offer: Offer, endpoint: Endpoint) -> tuple[Request, list[Attachment]]:
    if turn.failures[-1:] == ["overflow"] and turn.cut.get("window") != endpoint.window:
        turn.failures = turn.failures[:-1]  # That request was fitted to the wrong window.
    tools = [] if turn.schema else offer.shown()
    choice, was_refused = endpoint.choice, "blind" in turn.failures
    sees = choice.sees and not was_refused
    if (was_refused or turn.on_fallback) and not sees and turn.conversation.has_attachments:
        tell_of_unseen_pictures(turn)
    request, pictures = history.request_for(
        turn, tools, endpoint.window, choice.longest_reply, sees
    )
    if turn.schema:
        return structured_output.request_for(turn, request), pictures
    request = replace(request, must_call=first_calls.required_call(turn, offer))
    request = review.corrected(request, turn.misfit, offer)
    return review.after_failures(request, turn.failures, turn.misfit), pictures


def tell_of_unseen_pictures(turn: Turn) -> None:
    """Once in a turn. The user sent them to an assistant that usually sees."""
    notice = _("The model that is answering now cannot see pictures. It knows that you sent one.")
    pictures = turn.conversation.attachments.filter(message__turn=turn).exclude(preview_key="")
    if pictures.exists() and not turn.messages.filter(role="notice", text=notice).exists():
        turn_state.add_message(turn, "notice", notice)


def flaw_in(request: Request, reply: Reply) -> ModelError | None:
    names, wanted = [call.name for call in reply.calls], request.must_call
    if len(names) > MAX_CALLS_IN_A_REPLY:
        return ModelError(TOO_MANY_CALLS)
    if wanted and not (names if wanted is True else wanted in names):
        return ModelError(NO_FIRST_CALL, "refused")
    return None


def refused_text(error: ModelError, offer: Offer) -> dict[str, str]:
    """For the log, unless it may hold a sensitive argument, which cannot be told in such a text."""
    is_safe = error.written and not any(one.definition.sensitive for one in offer.versions)
    return {"text": error.written} if is_safe else {}


@dataclass
class ModelStep:
    """A request that has been recorded. `sent` is its length in characters."""

    turn: Turn
    offer: Offer
    choice: selection.Choice
    model: Model
    request: Request
    allowances: list[budgets.Standing]
    sent: int
    pictures: list[Attachment] = field(default_factory=list)
    # The ids of those that were recorded in the request, and then could not be loaded.
    lost_pictures: list[str] = field(default_factory=list)
    reply: Reply | None = None
    # The answer as an object, if there is a schema.
    data: Any = None
    error: ModelError | None = None
    verdict: review.Verdict | None = None
    # What the model has used, as far as is known, and is not yet billed.
    owed: Usage | None = field(default_factory=Usage)

    def perform(self) -> None:
        self.draft = streaming.Draft(self.turn)
        request, self.lost_pictures = files.with_bytes(self.request, self.pictures)
        try:
            self.reply = streaming.ask(self.draft, self.model, request)
        except ModelError as error:
            self.error, self.owed = error, error.usage
        if not self.reply:
            return
        self.owed = self.reply.usage
        if self.request.schema:
            self.data, self.error = structured_output.examine(self.turn, self.reply)
        else:
            self.error = flaw_in(self.request, self.reply)
        if self.offer.is_big and not self.error:
            queries = find_tools.queries_in(self.reply.calls)
            find_tools.look_up(self.offer.meanings, queries, self.offer.user.username)
        if not (self.error or self.request.schema):
            turn, agent = self.turn, self.turn.agent_version.definition
            whole = partial(history.whole, turn.conversation)
            self.verdict = review.of_reply(
                self.reply, self.request, turn.misfit, self.offer, whole, agent, turn.steps + 1
            )

    def save(self) -> list[Call]:
        """Record and bill what came of the request, and return the calls that it made."""
        turn, reply = self.turn, self.reply
        if self.error or not reply:
            turn_state.renew(turn)
        if not reply:
            if self.error:
                turn.misfit = turn.misfit | review.left_by(self.error, self.request)
                details = self.charge() | refused_text(self.error, self.offer)
                retries.after_failure(turn, self.choice, self.error, **details)
            else:  # This process is stopping.
                self.rescue()
            return []
        sensitive.note_reply(turn, reply, self.offer)
        turn_state.record(
            "model.replied",
            log.MODEL,
            turn,
            "truncated" if self.seems_cut(reply.usage) else "",
            text=reply.text,
            calls=[{"name": call.name, "arguments": call.arguments} for call in reply.calls],
            reasoning=reply.reasoning,
            origin=reply.origin,
            **({"pictures_not_sent": self.lost_pictures} if self.lost_pictures else {}),
            **self.charge(),
        )
        if self.error:
            retries.after_failure(turn, self.choice, self.error)
            return []
        turn.steps, turn.failures, turn.takeovers = turn.steps + 1, [], 0
        if verdict := self.verdict:
            turn.misfit = verdict.misfit
            if verdict.facts:
                return self.put_right(verdict)
        if reply.calls:
            turn_state.save_progress(turn)
            return replies.store(turn, reply, self.offer, self.data)
        replies.store(turn, reply, self.offer, self.data)
        turn_state.transition(turn, TurnStatus.DONE)
        turn_state.announce_late_outcomes(turn)
        return []

    def put_right(self, verdict: review.Verdict) -> list[Call]:
        """Go on with a reply that is not taken as it came."""
        turn_state.save_progress(self.turn)
        turn_state.record("model.corrected", log.SYSTEM, self.turn, **verdict.facts)
        if verdict.give_up:
            turn_state.fail(self.turn, _(review.KEPT_INVENTING))
        return replies.store(self.turn, verdict.reply, self.offer) if verdict.reply else []

    def rescue(self) -> None:
        """Bill a reply that was stopped or could not be saved, since the provider does too."""
        if self.owed:
            with transaction.atomic():
                turn_state.record("model.abandoned", log.SYSTEM, self.turn, **self.charge())

    def seems_cut(self, usage: Usage) -> bool:
        half_of_ours = self.sent / spending.CHARACTERS_A_TOKEN / 2
        is_far_under = SMALLEST_CUT_TOKENS <= (usage.input or 0) < half_of_ours
        return is_far_under and self.choice.preset in PRESETS_THAT_CUT

    def charge(self) -> dict[str, Any]:
        if not self.owed:
            return {}
        draft, turn = self.draft, self.turn
        written = self.reply.length if self.reply else max(len(draft.written), draft.length)
        sent = self.sent + sum(map(files.tokens_of, self.pictures)) * spending.CHARACTERS_A_TOKEN
        bill = spending.bill_for(self.choice.name, self.choice.prices, self.owed, sent, written)
        spending.charge(bill, turn.user.username, turn.agent_version.definition.name, "chat")
        budgets.warn(self.allowances, bill)
        return vars(bill) | {"usage": vars(bill.usage)}
