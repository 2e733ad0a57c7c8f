"""Answer with a JSON object, under the grammar that llama.cpp makes from a schema."""

from collections.abc import Callable
from typing import Any

from chat.llm import errors
from chat.llm.builtin.dialogue import stream
from chat.llm.builtin.runtime.engine import LONGEST_OUTPUT, Engine, Prompt, Slot
from chat.llm.builtin.words import word_set
from chat.llm.lenient_json import Json, as_object, parse
from chat.llm.protocol import AssistantMessage, Reply, Request, Usage
from chat.llm.transcript import asking_for, messages_for

LONGEST_ANSWER = 600  # tokens
# A small model that may add white space can add it for ever.
ON_ONE_LINE = {
    "x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
}
PLAIN_OBJECT_KEYWORDS = word_set("type properties required title description $schema $defs")


def answer_in_json(
    engine: Engine, request: Request, schema: Json, say: Callable[[str], None]
) -> Reply:
    grammar = {"type": "object"} | without_extra_properties(schema) | ON_ONE_LINE
    if not engine.can_follow(grammar):
        raise errors.HARD_SCHEMA.error()
    prompt = Prompt(Slot.ANSWER, request.instructions, turns_of(request, schema))
    # Cutting the prompt would give an answer that looks right and is about something else.
    if (room := engine.room_after(prompt)) < LONGEST_OUTPUT:
        raise errors.TOO_LONG.error()
    reply = stream(engine.write_json(prompt, min(room, LONGEST_ANSWER), grammar), say)
    if parse(reply.text) is None:  # Under the grammar, only the limit leaves it unfinished.
        raise errors.TOKEN_LIMIT.error(usage=Usage())
    return reply


def turns_of(request: Request, schema: Json) -> list[str]:
    """The history as alternating turns. Tools' results take a turn of the user's."""
    turns = []
    for message in messages_for(asking_for(schema, request.history), origin=""):
        if isinstance(message, AssistantMessage) and message.calls:
            results = (f"{call.name} returned: {call.result}" for call in message.calls)
            turns += [message.text or "I will check.", "\n".join(results)]
        else:
            turns.append(message.text)
    return turns


def without_extra_properties(schema: Any) -> Any:
    """The schema, forbidding properties that it does not name: a small model would invent them."""
    if not isinstance(schema, dict):
        return schema
    closed = dict(schema)
    if "items" in schema:
        closed["items"] = without_extra_properties(schema["items"])
    if properties := as_object(schema.get("properties")):
        closed["properties"] = {
            name: without_extra_properties(each) for name, each in properties.items()
        }
        names_all = set(schema.get("required", ())) <= set(properties)
        if names_all and set(schema) <= PLAIN_OBJECT_KEYWORDS:
            closed["additionalProperties"] = False
    return closed
