"""Decide what a conversation needs next: calls, a question, or an answer."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from itertools import takewhile
from typing import Any

from ..protocol import (
    AssistantMessage,
    Entry,
    Outcome,
    Reply,
    Request,
    ToolCall,
    ToolSpec,
    UserMessage,
)
from .answer import answer, answer_prompt
from .candidates import candidates, named_choices
from .engine import Engine
from .fill import LONGEST_MESSAGE, Form
from .fill_prompt import fill_prompt
from .parameters import Parameter, nest, parameters_of
from .recall import recall
from .report import report
from .route import MOST_TOOLS, route, route_prompt, shared_words, split_requests
from .small_talk import small_talk
from .words import FILLER, asks_for_information, clip, label, stems, summary, words

ORIGIN = "built-in"
MOST_CALLS = 8
_NEVER_MIND = re.compile(
    r"\W*(?:(?:actually|no|oh)\W+)*(?:no|never ?mind|forget (?:about )?(?:it|that)|stop"
    r"|cancel(?: that)?|leave it)(?:\W+thanks?(?: you)?)?\W*",
    re.IGNORECASE,
)
_SAME_AGAIN = re.compile(r"(?:and|(?:and )?(?:what|how) about)(?: \S+){1,3}", re.IGNORECASE)


def warm_up(engine: Engine, tools: Sequence[ToolSpec]) -> None:
    """Have the engine read the part of each prompt that never changes."""
    prompts = [answer_prompt("", []), fill_prompt(ToolSpec("", "", {}), "", {}, "")]
    if 0 < len(tools) <= MOST_TOOLS:
        prompts.append(route_prompt(tools, ""))
    for prompt in prompts:
        list(engine.write(prompt, limit=1))


def report_without_model(request: Request) -> str:
    """How calls ended is said in fixed words, so it need not wait for the engine."""
    match request.history:
        case [*_, Outcome()]:
            latest = takewhile(lambda entry: isinstance(entry, Outcome), reversed(request.history))
            calls = [entry.call for entry in latest if isinstance(entry, Outcome)][::-1]
        case [*_, AssistantMessage(calls=[*calls])] if calls:
            reads = {tool.name for tool in request.tools if tool.is_read}
            if any(call.name in reads and call.status == "done" for call in calls):
                return ""
        case [*_, UserMessage()]:
            return ""
        case _:
            return "How can I help?"
    return "\n\n".join(map(report, calls))


def respond(engine: Engine, request: Request, say: Callable[[str], None], today: date) -> Reply:
    *earlier, last = request.history
    if isinstance(last, UserMessage):
        return _Turn(engine, request.tools, earlier, say, today).reply_to(last.text)
    assert isinstance(last, AssistantMessage)
    question = next((e.text for e in reversed(earlier) if isinstance(e, UserMessage)), "")
    return _stream(answer(engine, request.tools, clip(question, 300), last.calls), say)


class _Turn:
    def __init__(
        self,
        engine: Engine,
        tools: Sequence[ToolSpec],
        earlier: Sequence[Entry],
        say: Callable[[str], None],
        today: date,
    ) -> None:
        self._engine = engine
        self._tools = {tool.name: tool for tool in tools if tool.name != "read_more"}
        self._earlier = earlier
        self._say = say
        self._today = today

    def reply_to(self, text: str) -> Reply:
        message, tools = clip(text, LONGEST_MESSAGE), list(self._tools.values())
        if reply := self._resume(message) or self._several(message):
            return reply
        tool = self._repeated_tool(message) or route(self._engine, tools, message)
        if tool is None:
            return _stream(small_talk(self._engine, tools, message), self._say)
        return self._call_or_ask(tool, self._fill(tool, message, self._earlier))

    def _resume(self, message: str) -> Reply | None:
        """Take the message as the answer to our last question, if it is one."""
        last = next((e for e in reversed(self._earlier) if isinstance(e, AssistantMessage)), None)
        if not last or last.origin != ORIGIN or last.replay.get("tool") not in self._tools:
            return None
        tool, drafts = self._tools[last.replay["tool"]], last.replay["drafts"]
        if _NEVER_MIND.fullmatch(message) and message.lower().strip(".! ") != "no":
            return _stream(["All right, I have not done it."], self._say)
        asked = _missing(tool, drafts[0])
        if asked is None or not self._answers(tool, asked, message):
            return None
        filled = Form(self._engine, tool, message, self._today).fill(drafts[0], asked)
        if len(drafts) > 1:
            filled = [filled[0] | draft for draft in drafts]
        return self._call_or_ask(tool, filled)

    def _answers(self, tool: ToolSpec, asked: Parameter, message: str) -> bool:
        if _NEVER_MIND.fullmatch(message) and asked.kind != "boolean":
            return False
        found = candidates(asked, message, self._today)
        if asks_for_information(message):
            return False
        rest = message[: found[0].start] + message[found[-1].end :] if found else message
        tools = list(self._tools.values())
        names_another = any(stems(rest) & (stems(t.name) - stems(tool.name)) for t in tools)
        if names_another and route(self._engine, tools, message) not in (tool, None):
            return False
        if asked.kind in {"text", "choice", "boolean"}:
            return bool(stems(message) or named_choices(asked, message)) or asked.kind != "text"
        # "I don't know" is no answer, and neither is it a new request.
        return bool(found) or route(self._engine, tools, message) is tool

    def _several(self, message: str) -> Reply | None:
        """ "Do this and do that", when each part is a whole request for a different tool."""
        tools, parts = list(self._tools.values()), split_requests(self._tools.values(), message)
        if len(parts) < 2:
            return None
        calls: list[ToolCall] = []
        for index, part in enumerate(parts):
            tool = route(self._engine, tools, part)
            if tool is None or any(call.name == tool.name for call in calls):
                return None
            earlier = [*self._earlier, *map(UserMessage, parts[:index])]
            drafts = self._fill(tool, part, earlier)
            if _missing(tool, drafts[0]):
                return None
            calls += _calls(tool, drafts)
        return Reply(calls=calls[:MOST_CALLS])

    def _repeated_tool(self, message: str) -> ToolSpec | None:
        """ "And A-1021?" asks for the last look-up again."""
        calls = [c for e in self._earlier[-2:] if isinstance(e, AssistantMessage) for c in e.calls]
        tool = self._tools.get(calls[-1].name) if calls else None
        if not tool or not tool.is_read or not _SAME_AGAIN.fullmatch(message):
            return None
        overlap = shared_words(list(self._tools.values()), message)
        return tool if overlap[tool.name] == max(overlap.values()) else None

    def _fill(self, tool: ToolSpec, message: str, earlier: Sequence[Entry]) -> list[dict[str, Any]]:
        drafts = Form(self._engine, tool, message, self._today).fill()
        for parameter in parameters_of(tool.parameters):
            if parameter.is_required and parameter.name not in drafts[0]:
                value = recall(parameter, message, earlier, self._today)
                if value is not None and value not in drafts[0].values():
                    drafts = [draft | {parameter.name: value} for draft in drafts]
        return drafts

    def _call_or_ask(self, tool: ToolSpec, drafts: list[dict[str, Any]]) -> Reply:
        if (missing := _missing(tool, drafts[0])) is None:
            return Reply(calls=_calls(tool, drafts)[:MOST_CALLS])
        self._say(text := _question(tool, missing))
        return Reply(text=text, origin=ORIGIN, replay={"tool": tool.name, "drafts": drafts})


def _missing(tool: ToolSpec, values: dict[str, Any]) -> Parameter | None:
    wanted = (p for p in parameters_of(tool.parameters) if p.is_required)
    return next((parameter for parameter in wanted if parameter.name not in values), None)


def _calls(tool: ToolSpec, drafts: list[dict[str, Any]]) -> list[ToolCall]:
    return [ToolCall(tool.name, json.dumps(nest(draft), ensure_ascii=False)) for draft in drafts]


def _question(tool: ToolSpec, parameter: Parameter) -> str:
    name = re.sub(r"\bid\b", "ID", label(parameter.name))
    wanted = f"“{name}”" if set(words(name)) <= FILLER else f"the {name}"
    text = f"To {label(tool.name)}, I need {wanted}."
    if parameter.choices:
        options = ", ".join(str(choice).replace("_", " ") for choice in parameter.choices)
        return f"{text} Which is it: {clip(options, 400)}?"
    hint = summary(parameter.description).rstrip(".")
    return f"{text} What is it?" + (f" ({hint}.)" if hint else "")


def _stream(pieces: Iterable[str], say: Callable[[str], None]) -> Reply:
    text = ""
    for piece in pieces:
        say(piece)
        text += piece
    return Reply(text=text)
