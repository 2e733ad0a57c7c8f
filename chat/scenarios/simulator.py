"""The loop, with a scenario's results in place of tools and people.

Its calls pass the same admission, gate and state machine as real ones. They are never saved, so
nothing can reach a queue, a limit or a tool.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from django.utils import timezone, translation
from django.utils.translation import gettext_noop

from chat.calls import call_state, results
from chat.engine import first_calls, model_step, replies, runner
from chat.engine.guards import review
from chat.llm.protocol import (
    LOOKED_UP,
    PREFETCHED,
    AssistantMessage,
    Entry,
    File,
    Reply,
    Request,
    UserMessage,
)
from chat.models import Attachment, Call, CallStatus, Conversation, Message, Turn
from chat.prompt import files, history, stamps
from chat.scenarios.fixtures import Setup
from chat.scenarios.judge import Failed, Judge, Untried
from chat.scenarios.played import Played
from chat.scenarios.spec import USUAL_RESULT, Expected
from chat.toolset import available, find_tools
from tools_admin.access import policy
from tools_admin.definitions import result_fields
from tools_admin.definitions.tool_and_agent import FIND_TOOLS, READ_MORE, digest
from tools_admin.execute import TRY_DIFFERENTLY, Result
from tools_admin.readers import formats


@dataclass
class Said:
    """A reply, and the calls that came of it."""

    reply: Reply
    calls: list[Call] = field(default_factory=list)


class Simulation:
    def __init__(self, setup: Setup, ask: Callable[[Request], Reply]) -> None:
        self.spec, self.environment = setup.spec, setup.environment
        self.ask = ask
        self.judge = Judge(self.spec)
        self.conversation = Conversation()
        self.said: list[UserMessage | Said] = []
        self.history = Played()
        self.expected: dict[Call, Expected | None] = {}
        self.last_request = Request("", [])

    def play(self) -> None:
        """Raises `Failed`, or the `ModelError` of a model that could not be asked."""
        if not self.environment.agent:
            raise Untried(
                gettext_noop("%(user)s does not have this agent."),
                user=self.environment.user.username,
            )
        self.agent = self.environment.agent
        turns = zip_longest(self.spec.say, self.spec.pages, fillvalue="")
        for number, (text, page) in enumerate(turns, 1):
            self.judge.turn = number
            zone, language = timezone.get_current_timezone_name(), translation.get_language()
            stamp = stamps.of(timezone.now(), zone, language)
            self.said.append(UserMessage(text, page, self.attach(number), stamp))
            if page and self.history.first_page is None:
                self.history.first_page = len(self.said)
            answer = self.take_turn(text)
            if answer is None:
                return
            self.judge.hear_answer(answer)

    def attach(self, turn: int) -> tuple[File, ...]:
        rows = [
            Attachment(
                number=number,
                name=one.name,
                media_type=formats.named_by(one.name) or formats.TEXT,
                size=len(one.text.encode()),
                sha256=digest([one.name, one.text]),
                text=one.text,
            )
            for number, one in enumerate(self.spec.files, 1)
            if one.turn == turn
        ]
        self.history.attached += rows
        self.conversation.has_attachments = bool(self.history.attached)
        return tuple(File(files.told(row, row.text)) for row in rows)

    def take_turn(self, text: str) -> str | None:
        turn = Turn(len(self.said), conversation=self.conversation, started_by_user=True)
        self.history.request = len(self.said)
        calls: list[Call] = []
        while True:
            offer = self.current_offer()
            if offer.is_big and not self.conversation.shortlist:
                find_tools.look_up(offer.meanings, [text])
            first_calls.choose_tools(self.agent, offer, lambda: text)
            if not (turn.steps or calls) and (
                reads := first_calls.opening_reads(self.agent, offer)
            ):
                calls += self.admit(turn, reads, offer)
            unruled = [call for call in calls if not call.then]
            step = runner.settle(calls, self.agent, turn.steps, offer, self.history)
            for call in unruled:
                if call.then:
                    self.judge.hear_ruling(call, self.expected[call])
            if step.do == "run":
                for call in step.calls:
                    call_state.end(call, result_of(call, self.expected[call]))
            elif step.do == "wait":
                self.decide(next(one for one in calls if one.status == CallStatus.WAITING))
            elif step.do != "ask":
                raise Failed("%(why)s", why=runner.why_given_up(self.agent, step.reason))
            elif self.judge.has_seen_enough:
                return None
            else:
                if not (reply := self.reply_in(turn, offer)):
                    continue
                calls += self.admit(turn, reply, offer)
                if not reply.calls:
                    return reply.text

    def decide(self, call: Call) -> None:
        """Everyone approves, unless the scenario has the last of them decline."""
        if (expected := self.expected[call]) and expected.rejected:
            call_state.end(call, results.rejected_by(policy.CLICKS[call.then][-1]))
        else:
            call_state.approve(call)

    def current_offer(self) -> available.Offer:
        done = [call.tool_id for call in self.history.calls if call.status == CallStatus.DONE]
        versions = available.unlocked(self.agent, self.environment.versions, done)
        is_big = available.is_long(versions)
        user, has_handoff = self.environment.user, self.environment.has_handoff
        return available.Offer(self.conversation, user, True, versions, is_big, has_handoff)

    def reply_in(self, turn: Turn, offer: available.Offer) -> Reply | None:
        """Take one step with the model. None means that it is to be asked again."""
        must_call = False if turn.steps else first_calls.first_call(self.agent, offer)
        frame = history.frame(self.agent, offer.shown(), timezone.localdate())
        request = replace(frame, history=list(map(as_entry, self.said)), must_call=must_call)
        self.last_request = request = review.corrected(request, turn.misfit, offer)
        reply = self.ask(request)
        if flaw := model_step.flaw_in(request, reply):
            self.said.append(Said(reply))
            raise Failed(flaw.sentence)
        turn.steps += 1
        verdict = review.of_reply(reply, request, turn.misfit, offer, list, self.agent, turn.steps)
        if verdict.give_up:
            raise Failed(review.KEPT_INVENTING)
        turn.misfit = verdict.misfit
        return verdict.reply

    def admit(self, turn: Turn, reply: Reply, offer: available.Offer) -> list[Call]:
        self.said.append(said := Said(reply))
        if offer.is_big:
            find_tools.look_up(offer.meanings, find_tools.queries_in(reply.calls))
        message = Message(len(self.said), turn=turn, origin=reply.origin)
        said.calls = replies.admit_calls(message, reply, offer, self.history, self.history.new_call)
        for call in said.calls:
            if reply.origin == PREFETCHED or call.wire_id == LOOKED_UP:
                self.expected[call] = self.judge.hear_prefetch(call)
            elif call.name not in {READ_MORE, FIND_TOOLS}:
                self.expected[call] = self.judge.hear(call)
        return said.calls

    def trace(self) -> list[dict[str, Any]]:
        return [traced(one) for one in self.said]


def result_of(call: Call, expected: Expected | None) -> Result:
    if expected and expected.error:
        return Result("failed", error=expected.error, advice=TRY_DIFFERENTLY)
    value = expected.result if expected else USUAL_RESULT
    return Result("done", result_fields.kept(value, call.definition.keep))


def as_entry(said: UserMessage | Said) -> Entry:
    if isinstance(said, UserMessage):
        return said
    past = [
        history.past_call(call, call.result_status, call.result, call.asked) for call in said.calls
    ]
    return AssistantMessage(said.reply.text, past, said.reply.origin, said.reply.replay)


def traced(said: UserMessage | Said) -> dict[str, Any]:
    if isinstance(said, UserMessage):
        return {"role": "user", "text": said.text} | said.context
    made = [
        {
            "name": call.name,
            "arguments": call.asked,
            "status": call.status,
            "then": call.then,
            "result": call.result,
        }
        for call in said.calls
    ]
    return {
        "role": "assistant",
        "text": said.reply.text,
        "reasoning": said.reply.reasoning,
        "calls": made,
    }
