"""The ordinary adapter for llama.cpp, with the request put as a small model takes it best."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, TypeGuard

import httpx2

from chat.llm.builtin.checks.fixed_words import NOTHING_CHANGED
from chat.llm.builtin.checks.record import Record
from chat.llm.builtin.next_step import OPENING, QUESTION, UNCHANGED, answer_among
from chat.llm.builtin.runtime.server import LONGEST_REPLY
from chat.llm.client import Endpoint
from chat.llm.lenient_json import Json
from chat.llm.presets import PRESETS, Options
from chat.llm.protocol import Entry, Listener, Reply, Request, Stamp, ToolSpec, UserMessage

ORIGIN = "built-in"
MOST_EXAMPLES = 3
MANNER = (
    "You act for a signed-in user through the tools above. To read or change anything of theirs, "
    "call a tool at once: never answer from memory, and never make up a value. "
    "Write answers in one or two short sentences, in the user's language."
)
# Words, with nothing in them that could open a call. After results in English, the model goes on
# in English unless its first letter is Cyrillic. Not the alphabet's first, with which it begins a
# heading such as "Arguments:".
FIRST_LETTERS = {"en": r"[^<{\[` \n]", "ru": r"[\u0411-\u042F]"}
AN_ANSWER, A_QUESTION = "[^<{`]*", r"[^<{`.!?\n]{3,160} [.?]"

# They cost time to read, or make a grammar that is too large. Validation still holds them.
LEFT_OUT = {"title", "$schema", "maxLength", "minLength", "maxItems"}
WITH_A_SCHEMA = {"items", "additionalProperties"}
WITH_SCHEMAS = {"anyOf", "oneOf", "allOf", "prefixItems"}
WITH_NAMED_SCHEMAS = {"properties", "$defs", "definitions"}
# What llama.cpp can make a grammar of, and where no quote can end the JSON string early.
PLAIN_PATTERN = re.compile(r"\^(?:[\w @:/#,|()?*+-]|\[[\w .-]+\]|\{\d{1,2}(?:,\d{0,2})?\})+\$")


class Adapter(Endpoint):
    def __init__(self, address: str = "http://127.0.0.1", key: str = "") -> None:
        options = Options(temperature=0, max_tokens=LONGEST_REPLY)
        super().__init__(httpx2.URL(f"{address}/v1"), key, "", PRESETS["llamacpp"], options)
        self.origin = ORIGIN  # The port differs at each start.

    def build(self, request: Request) -> Json:
        if request.schema is not None:
            body = super().build(request)
            held = body["response_format"]["json_schema"]
            held["schema"] = for_the_grammar(held["schema"])
            return body
        if not request.tools:
            return super().build(request)
        wanted, answer = request.wanted, answer_among(request.tools)
        is_in_words = request.must_call in (answer.name, QUESTION, UNCHANGED)
        body = super().build(
            replace(
                request,
                must_call=not is_in_words and request.must_call,
                instructions=f"{MANNER}\n\n{request.instructions}".strip(),
                history=[replace(e, stamp=None) if is_stamped(e) else e for e in request.history],
                tools=[*map(as_shown, request.tools), answer],
                wanted=wanted and replace(wanted, parameters=for_the_grammar(wanted.parameters)),
            )
        )
        if stamps := [one.stamp for one in request.history if is_stamped(one)]:
            body["messages"].insert(1, {"role": "system", "content": setting(stamps[-1])})
        if is_in_words:
            grammar = grammar_for(request.must_call, Record(request).language)
            return body | {"tool_choice": "none", "grammar": grammar}
        if isinstance(request.must_call, str):
            begun = {"role": "assistant", "content": f'{OPENING}{request.must_call}", "arguments":'}
            body["messages"].append(begun)
            # Left to go on to other tools, it may call them until it runs out of tokens.
            others = (tool for tool in [*request.tools, answer] if tool.name != request.must_call)
            body["stop"] = [f'{OPENING}{tool.name}"' for tool in others]
        return body | {"parallel_tool_calls": True}

    def reply(self, request: Request, listener: Listener) -> Reply:
        """The server counts the opening brace as part of the call that the request began."""
        reply = super().reply(request, listener)
        calls = [replace(c, arguments="{" + c.arguments.removeprefix("{")) for c in reply.calls]
        return replace(reply, calls=calls)

    def forcing(
        self, must_call: str | bool, tools: Sequence[ToolSpec]
    ) -> tuple[Sequence[ToolSpec], Json | str | None]:
        """All the tools stay, or the server would read them again. `build` names the one."""
        return tools, super().forcing(must_call, tools)[1]


def grammar_for(kind: str | bool, language: str) -> str:
    """Once it has said that nothing has changed, the model does not go on to say otherwise."""
    opening = f'"{NOTHING_CHANGED[language]} "' if kind == UNCHANGED else ""
    rest = A_QUESTION if kind == QUESTION else AN_ANSWER
    return f"root ::= {opening} {FIRST_LETTERS[language]} {rest}"


def is_stamped(entry: Entry) -> TypeGuard[UserMessage]:
    return isinstance(entry, UserMessage) and entry.stamp is not None


def setting(stamp: Stamp | None) -> str:
    """It follows the instructions: before a message, it would be copied into calls and answers.

    It has no minutes, so that the server seldom has to read it again.
    """
    assert stamp
    now = datetime.fromisoformat(stamp.time.partition(" ")[2])
    return (
        f" Tomorrow is {now + timedelta(days=1):%Y-%m-%d}. "
        f"The user's time is about {now:%H}:00, {stamp.time_zone}. "
        f"Their app is in {stamp.language}."
    )


def as_shown(tool: ToolSpec) -> ToolSpec:
    description = " ".join(tool.description.split())
    if tool.examples:
        description += f" For requests like: {' / '.join(tool.examples[:MOST_EXAMPLES])}"
    return replace(tool, description=description, parameters=for_the_grammar(tool.parameters))


def for_the_grammar(schema: Any) -> Any:
    """One schema that llama.cpp cannot compile would fail every request."""
    if not isinstance(schema, dict):
        return schema
    new = {keyword: part for keyword, part in schema.items() if keyword not in LEFT_OUT}
    for keyword, part in new.items():
        if keyword in WITH_A_SCHEMA:
            new[keyword] = for_the_grammar(part)
        elif keyword in WITH_SCHEMAS:
            new[keyword] = [for_the_grammar(one) for one in part]
        elif keyword in WITH_NAMED_SCHEMAS:
            new[keyword] = {name: for_the_grammar(one) for name, one in part.items()}
    if pattern := new.pop("pattern", None):
        plain = pattern.replace(r"\d", "[0-9]")
        if PLAIN_PATTERN.fullmatch(plain) and "(?" not in plain:
            new["pattern"] = plain
        else:
            new["description"] = f"{new.get('description', '')} Must match {pattern}".lstrip()
    return new
