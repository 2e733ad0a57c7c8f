"""Decide what a conversation needs next: calls, a question, or an answer."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from itertools import takewhile
from typing import Any

from chat.llm.builtin import documents, person
from chat.llm.builtin.arguments import files
from chat.llm.builtin.arguments.candidates import candidates
from chat.llm.builtin.arguments.choices import named_choices
from chat.llm.builtin.arguments.fill import LONGEST_MESSAGE, ArgumentFinder
from chat.llm.builtin.arguments.fill_prompt import fill_prompt
from chat.llm.builtin.arguments.parameters import Parameter, nest, parameters_of
from chat.llm.builtin.arguments.references import recall
from chat.llm.builtin.replies.answer import answer, answer_prompt
from chat.llm.builtin.replies.call_outcome import report
from chat.llm.builtin.replies.small_talk import small_talk
from chat.llm.builtin.route import route, split_requests
from chat.llm.builtin.runtime.engine import Engine
from chat.llm.builtin.words import FILLER, asks_for_information, clip, label, stems, summary, words
from chat.llm.protocol import (
    AssistantMessage,
    Entry,
    Outcome,
    Reply,
    Request,
    ToolCall,
    ToolSpec,
    UserMessage,
)

ORIGIN = "built-in"
MOST_CALLS = 8
NEVER_MIND = re.compile(
    r"\W*(?:(?:actually|no|oh)\W+)*(?:no|never ?mind|forget (?:about )?(?:it|that)|stop"
    r"|cancel(?: that)?|leave it)(?:\W+thanks?(?: you)?)?\W*",
    re.IGNORECASE,
)
SAME_AGAIN = re.compile(r"(?:and|(?:and )?(?:what|how) about)(?: \S+){1,3}", re.IGNORECASE)


def warm_up(engine: Engine, tools: Sequence[ToolSpec]) -> None:
    """Have the engine read the part of each prompt that never changes."""
    prompts = [answer_prompt("", []), fill_prompt("", "", [], Parameter("", {}, True))]
    for prompt in prompts:
        list(engine.write(prompt, limit=1))
    route(engine, usable(tools), "Hello", [], date.min)


def usable(tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    """The tools to route among. Not `read_more`: only the first page of a result is ever shown."""
    others = (tool for tool in tools if not (tool.is_search or person.is_the_tool(tool)))
    return [tool for tool in others if tool.name != "read_more"]


def report_without_model(request: Request) -> str:
    """Fixed words on how the last calls ended, or "" if the reply needs the engine."""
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
        for tool in request.tools:
            if tool.is_search and tool.name == request.must_call and last.text:
                return documents.call_of(tool, clip(last.text, LONGEST_MESSAGE))
        before = next((e.page for e in reversed(earlier) if isinstance(e, UserMessage)), "")
        if last.page and last.page != before:  # Then "it" is what the new page shows.
            earlier.append(UserMessage("", last.page))
        if last.files:
            earlier.append(UserMessage("", files=last.files))
        responder = Responder(engine, request.tools, earlier, say, today)
        return (last.files and responder.take_files(last.text)) or responder.reply_to(last.text)
    assert isinstance(last, AssistantMessage)
    question = next((e.text for e in reversed(earlier) if isinstance(e, UserMessage)), "")
    return stream(answer(engine, request.tools, clip(question, 300), last.calls), say)


class Responder:
    def __init__(
        self,
        engine: Engine,
        tools: Sequence[ToolSpec],
        earlier: Sequence[Entry],
        say: Callable[[str], None],
        today: date,
    ) -> None:
        self.engine = engine
        self.tools = {tool.name: tool for tool in usable(tools)}
        self.searches = [tool for tool in tools if tool.is_search]
        self.earlier = earlier
        self.say = say
        self.today = today

    def reply_to(self, text: str) -> Reply:
        message, tools = clip(text, LONGEST_MESSAGE), list(self.tools.values())
        if reply := self.resume(message) or self.several(message):
            return reply
        tool = self.repeated_tool(message) or self.route(message)
        if search := documents.search_for(self.engine, self.searches, message, tool):
            return documents.call_of(search, message)
        if tool is None:
            return stream(small_talk(self.engine, tools + self.searches, message), self.say)
        return self.call_or_ask(tool, self.fill(tool, message, self.earlier))

    def unfinished(self) -> tuple[ToolSpec, list[dict[str, Any]]] | None:
        """The tool that our last message asked a question for, and the values so far."""
        last = next((e for e in reversed(self.earlier) if isinstance(e, AssistantMessage)), None)
        if not last or last.origin != ORIGIN or last.replay.get("tool") not in self.tools:
            return None
        return self.tools[last.replay["tool"]], last.replay["drafts"]

    def take_files(self, text: str) -> Reply | None:
        """The reply to files that were asked for, or that came with no words."""
        begun = self.unfinished()
        if begun and not (text and first_missing(begun[0], begun[1][0])):
            return self.call_or_ask(*begun)
        return None if text else stream([files.CANNOT_READ], self.say)

    def resume(self, message: str) -> Reply | None:
        """Take the message as the answer to our last question, if it is one."""
        if not (begun := self.unfinished()):
            return None
        tool, drafts = begun
        if NEVER_MIND.fullmatch(message) and message.lower().strip(".! ") != "no":
            return stream(["All right, I have not done it."], self.say)
        asked = first_missing(tool, drafts[0])
        if asked is None or not self.answers(tool, asked, message):
            return None
        filled = ArgumentFinder(self.engine, tool, message, self.today).fill(drafts[0], asked)
        if len(drafts) > 1:
            filled = [filled[0] | draft for draft in drafts]
        return self.call_or_ask(tool, filled)

    def answers(self, tool: ToolSpec, asked: Parameter, message: str) -> bool:
        if NEVER_MIND.fullmatch(message) and asked.kind != "boolean":
            return False
        found = candidates(asked, message, self.today)
        if asks_for_information(message):
            return False
        rest = message[: found[0].start] + message[found[-1].end :] if found else message
        if self.names_another(tool, rest) and self.route(message) not in (tool, None):
            return False
        if asked.kind in {"text", "choice", "boolean"}:
            return bool(stems(message) or named_choices(asked, message)) or asked.kind != "text"
        # "I don't know" is no answer, and neither is it a new request.
        return bool(found) or self.route(message) is tool

    def several(self, message: str) -> Reply | None:
        """The calls for "Do this and do that", if each part fully asks for a different tool."""
        parts = split_requests(self.tools.values(), message)
        if len(parts) < 2:
            return None
        calls: list[ToolCall] = []
        for index, part in enumerate(parts):
            tool = self.route(part)
            if tool is None or any(call.name == tool.name for call in calls):
                return None
            earlier = [*self.earlier, *map(UserMessage, parts[:index])]
            drafts = self.with_files(tool, self.fill(tool, part, earlier))
            if first_missing(tool, drafts[0]) or files.lacks_one(tool, drafts[0]):
                return None
            calls += calls_of(tool, drafts)
        return Reply(calls=calls[:MOST_CALLS])

    def repeated_tool(self, message: str) -> ToolSpec | None:
        """The tool of the last look-up, if the message asks for it again, as "And A-1021?" does."""
        calls = [c for e in self.earlier[-2:] if isinstance(e, AssistantMessage) for c in e.calls]
        tool = self.tools.get(calls[-1].name) if calls else None
        if not tool or not tool.is_read or not SAME_AGAIN.fullmatch(message):
            return None
        return None if self.names_another(tool, message) else tool

    def names_another(self, tool: ToolSpec, text: str) -> bool:
        return bool(stems(text) & stems(" ".join(self.tools)) - stems(tool.name))

    def route(self, message: str) -> ToolSpec | None:
        tools = list(self.tools.values())
        return route(self.engine, tools, message, self.earlier, self.today)

    def fill(self, tool: ToolSpec, message: str, earlier: Sequence[Entry]) -> list[dict[str, Any]]:
        drafts = ArgumentFinder(self.engine, tool, message, self.today).fill()
        for parameter in parameters_of(tool.parameters):
            if parameter.is_required and parameter.name not in drafts[0]:
                value = recall(parameter, message, earlier, self.today)
                if value is not None and value not in drafts[0].values():
                    drafts = [draft | {parameter.name: value} for draft in drafts]
        return drafts

    def with_files(self, tool: ToolSpec, drafts: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [draft | files.values_for(tool, self.earlier) for draft in drafts]

    def call_or_ask(self, tool: ToolSpec, drafts: list[dict[str, Any]]) -> Reply:
        drafts = self.with_files(tool, drafts)
        if missing := first_missing(tool, drafts[0]):
            text = question_about(tool, missing)
        elif files.lacks_one(tool, drafts[0]):
            text = f"Your request to {label(tool.name)} needs a file. Please attach it."
        else:
            return Reply(calls=calls_of(tool, drafts)[:MOST_CALLS])
        self.say(text)
        return Reply(text=text, origin=ORIGIN, replay={"tool": tool.name, "drafts": drafts})


def first_missing(tool: ToolSpec, values: dict[str, Any]) -> Parameter | None:
    wanted = (p for p in parameters_of(tool.parameters) if p.is_required)
    return next((parameter for parameter in wanted if parameter.name not in values), None)


def calls_of(tool: ToolSpec, drafts: list[dict[str, Any]]) -> list[ToolCall]:
    return [ToolCall(tool.name, json.dumps(nest(draft), ensure_ascii=False)) for draft in drafts]


def question_about(tool: ToolSpec, parameter: Parameter) -> str:
    # Naming the action lets the user see a misunderstanding before it goes further.
    lead = "I need" if tool.is_read else f"Your request to {label(tool.name)} needs"
    name = re.sub(r"\bid\b", "ID", label(parameter.name))
    if words(name)[:1] and words(name)[0] in FILLER:  # "from", "to account"
        name = f"“{name}”"
    if parameter.kind == "boolean":
        question = f"{name.capitalize()}: yes or no?"
    elif choices := [str(choice).replace("_", " ") for choice in parameter.choices]:
        options = " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
        return f"{lead} one more detail. Which {name}: {clip(options, 400)}?"
    else:
        verb = "are" if re.search(r"[^sui]s$", name) else "is"
        question = f"What {verb} the {name}?"
    hint = summary(parameter.description)
    return f"{lead} one more detail. {question}" + (f" ({hint})" if hint else "")


def stream(pieces: Iterable[str], say: Callable[[str], None]) -> Reply:
    text = ""
    for piece in pieces:
        say(piece)
        text += piece
    return Reply(text=text)
