"""The loop, with a scenario's results in place of tools and people.

It takes its decisions from the same functions as `runner`, but its conversation and calls are
never saved, so nothing can reach a queue, a limit or a tool. A test holds the two to the same
requests, byte for byte.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext_noop

from audit.lib.text import storable
from chat.calls import call_state
from chat.engine import first_calls, loop, model_step, replies, runner
from chat.llm.protocol import PREFETCHED, AssistantMessage, Entry, Reply, Request, UserMessage
from chat.models import Call, Conversation, Message, ResultPage
from chat.prompt import history
from chat.scenarios.fixtures import Setup
from chat.scenarios.judge import Failed, Judge, Untried
from chat.scenarios.spec import USUAL_RESULT, Expected
from chat.toolset import available
from tools_admin.access import policy
from tools_admin.access.totals import PastCall, Totals
from tools_admin.definitions import result_fields
from tools_admin.definitions.tool_and_agent import FIND_TOOLS, READ_MORE
from tools_admin.execute import TRY_DIFFERENTLY, Result


@dataclass
class Said:
    """A reply, and the calls that came of it."""

    reply: Reply
    calls: list[Call] = field(default_factory=list)


class Rehearsal:
    def __init__(self, setup: Setup, ask: Callable[[Request], Reply], *, narrows: bool) -> None:
        """`narrows` is false for a model that is shown even a long list of tools in full."""
        self.spec, self.cast, self.ask, self.narrows = setup.spec, setup.cast, ask, narrows
        self.judge = Judge(self.spec)
        self.conversation = Conversation()
        self.said: list[str | Said] = []
        self.calls: list[Call] = []
        self.expected: dict[Call, Expected | None] = {}
        self.last_request = Request("", [])

    def play(self) -> None:
        """Raises `Failed`, or the `ModelError` of a model that could not be asked."""
        if not self.cast.agent:
            raise Untried(
                gettext_noop("%(user)s does not have this agent."), user=self.cast.user.username
            )
        self.agent = self.cast.agent
        for number, text in enumerate(self.spec.say, 1):
            self.judge.turn = number
            self.said.append(text)
            answer = self.take_turn(text)
            if answer is None:
                return
            self.judge.hear_answer(answer)

    def take_turn(self, text: str) -> str | None:
        replies: list[list[Call]] = []
        steps, has_prefetched = 0, False
        while True:
            current = self.current_offer()
            first_calls.choose_tools(self.agent, current, lambda: text)
            if not (steps or has_prefetched) and (
                reads := first_calls.opening_reads(self.agent, current)
            ):
                has_prefetched = True
                replies.append(self.admit(reads, current))
            step = loop.next_step(replies, self.agent.max_steps - steps, self.agent.max_tries)
            if step.do == "run":
                self.perform(step.calls)
            elif step.blocker:
                for call in step.calls:
                    call_state.conclude(call, call_state.held_back_by(step.blocker))
            elif step.do != "ask":
                raise Failed("%(why)s", why=runner.why_given_up(self.agent, step.reason))
            elif self.judge.has_seen_enough:
                return None
            else:
                must_call = False if steps else first_calls.first_call(self.agent, current)
                reply = self.reply_to(current, must_call)
                steps += 1
                replies.append(self.admit(reply, current))
                if not reply.calls:
                    return reply.text

    def current_offer(self) -> available.Offer:
        done = [call.tool_id for call in self.calls if call.status == "done"]
        versions = available.unlocked(self.agent, self.cast.versions, done)
        is_big = self.narrows and available.is_long(versions)
        return available.Offer(self.conversation, self.cast.user, True, versions, is_big)

    def reply_to(self, current: available.Offer, must_call: str | bool) -> Reply:
        frame = history.frame(self.agent, current.shown(), timezone.localdate())
        self.last_request = replace(
            frame, history=list(map(as_entry, self.said)), must_call=must_call
        )
        reply = self.ask(self.last_request)
        if flaw := model_step.flaw_in(self.last_request, reply):
            self.said.append(Said(reply))
            raise Failed(flaw.sentence)
        return reply

    def admit(self, reply: Reply, current: available.Offer) -> list[Call]:
        self.said.append(said := Said(reply))
        for wish in reply.calls:
            # A long result's id comes from its call's, and has to be the same in every run.
            key = UUID(int=(len(self.calls) + 1) << 96)
            call = Call(key, conversation=self.conversation, message=Message(origin=reply.origin))
            call.name, call.wire_id = storable(wish.name)[:100], wish.wire_id
            result, mistake = replies.screen(call, wish, current, self.pages_for)
            if result:
                call_state.conclude(call, result, mistake)
            self.calls.append(call)
            said.calls.append(call)
        for call in said.calls:
            if reply.origin == PREFETCHED:
                self.expected[call] = self.judge.hear_prefetch(call)
            elif call.name not in {READ_MORE, FIND_TOOLS}:
                self.expected[call] = self.judge.hear(call)
        return said.calls

    def pages_for(self, call: Call) -> Sequence[ResultPage]:
        pages = (page for earlier in self.calls for page in earlier.unsaved_pages)
        return [page for page in pages if page.key == call.arguments["result_id"]]

    def perform(self, group: Sequence[Call]) -> None:
        """All are ruled on before any has its result, since they would run side by side."""
        rulings = [self.rule_on(call) for call in group]
        for call, ruling in zip(group, rulings, strict=True):
            self.judge.hear_ruling(call, self.expected[call])
            call_state.conclude(call, result_of(call, ruling, self.expected[call]))

    def rule_on(self, call: Call) -> policy.Ruling:
        """Limits start from nothing, whatever real users have used of them."""
        assert call.version

        definition, now = call.version.definition, timezone.now()
        totals = Totals(definition)
        for one in self.calls:
            if one.status == "done" and one.tool_id == call.tool_id:
                totals.add(PastCall(now, 0, one.arguments, one.pool, under_these_rules=True))

        def saw_untrusted() -> bool:
            sent = [one for one in self.calls if one.status in {"done", "failed"}]
            return any(one.version and one.version.definition.untrusted for one in sent)

        ruling = policy.rule_on(
            definition,
            call.arguments,
            used=lambda rule: totals.used(rule, 0, now),
            saw_untrusted=saw_untrusted,
            # Here the user starts every turn, and no outcome is ever in doubt.
            may_repeat=lambda: False,
        )
        call.then, call.pool = ruling.then, ruling.pool
        return ruling

    def trace(self) -> list[dict[str, Any]]:
        return [traced(one) for one in self.said]


def result_of(call: Call, ruling: policy.Ruling, expected: Expected | None) -> Result:
    assert call.version
    if ruling.then == "deny":
        return call_state.denied_by(ruling)
    if expected and expected.rejected and (clicks := policy.CLICKS[ruling.then]):
        return call_state.rejected_by(clicks[-1])
    if expected and expected.error:
        return Result("failed", error=expected.error, advice=TRY_DIFFERENTLY)
    value = expected.result if expected else USUAL_RESULT
    return Result("done", result_fields.kept(value, call.version.definition.keep))


def as_entry(said: str | Said) -> Entry:
    if isinstance(said, str):
        return UserMessage(said)
    past = [
        history.past_call(call, call.result_status, call.result, call.asked) for call in said.calls
    ]
    return AssistantMessage(said.reply.text, past, said.reply.origin, said.reply.replay)


def traced(said: str | Said) -> dict[str, Any]:
    if isinstance(said, str):
        return {"role": "user", "text": said}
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
