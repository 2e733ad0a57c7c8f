"""Asking for one call with narrowed arguments, without touching the tools that a server has cached.

Where the server has a grammar, the tools stay in the request, `tool_choice` is "none", and the
answer's format is a JSON Schema with two branches: that call, or a question for the user. The
answer is then read back into an ordinary `Reply`. Elsewhere, a call that may be forced is forced
by name if the endpoint can do that. Failing both, the model has only the request's last note.
"""

from collections.abc import Sequence
from dataclasses import replace

from chat.llm import errors, written_calls
from chat.llm.apis.schema_subsets import exactly
from chat.llm.lenient_json import Json, as_text, dump, parse
from chat.llm.protocol import Entry, Note, Reply, ToolCall, WantedCall

INSTRUCTION = (
    'Answer in JSON. To make the call: {{"name": "{name}", "arguments": {{...}}}}. '
    'To ask the user: {{"ask_user": "your question, in their language"}}.'
)


def schema_of(wanted: WantedCall) -> Json:
    call = exactly(name={"enum": [wanted.name]}, arguments=wanted.parameters)
    return {"anyOf": [call, exactly(ask_user={"type": "string", "minLength": 1})]}


def asking_for(wanted: WantedCall, history: Sequence[Entry]) -> list[Entry]:
    *earlier, note = history
    assert isinstance(note, Note)
    return [*earlier, Note(f"{note.text}\n{INSTRUCTION.format(name=wanted.name)}")]


def read(reply: Reply, wanted: WantedCall) -> Reply:
    """A server that ignores the format gives real calls or plain words, which stand as they are."""
    text = reply.text.strip().removeprefix("```json").strip("`\n ")
    if reply.calls:
        return reply
    if not text.startswith("{"):
        if written_calls.start_in(reply.text, [wanted.name]) is not None:
            raise written_calls.refusal_of(reply.text)
        return reply
    match parse(text):
        case {"name": wanted.name, "arguments": dict(arguments)}:
            return replace(
                reply, text="", calls=[ToolCall(wanted.name, dump(arguments))], replay={}
            )
        case {"ask_user": question} if as_text(question).strip():
            return replace(reply, text=question, replay={})
    raise errors.BAD_CALL.error()
