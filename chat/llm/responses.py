"""The Responses API of OpenAI and Azure, used without storing anything at the provider."""

from collections.abc import Iterable, Iterator, Sequence

from chat.llm import errors
from chat.llm.draft import Draft
from chat.llm.protocol import (
    AssistantMessage,
    Listener,
    ModelError,
    PastCall,
    Reply,
    ToolCall,
    ToolSpec,
    Usage,
    UserMessage,
)
from chat.llm.transcript import Message
from chat.llm.values import Json, as_arguments, as_count, as_object, as_objects, as_text, dump

PATH = "/responses"

TEXT_EVENTS = ("response.output_text.delta", "response.refusal.delta")
LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
UNFINISHED = {"max_output_tokens": errors.TOKEN_LIMIT, "content_filter": errors.FILTERED}


def build(instructions: str, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Json:
    body: Json = {
        "store": False,
        "input": [item for message in messages for item in _render(message)],
    }
    if instructions:
        body["instructions"] = instructions
    if tools:
        body["tools"] = [_describe(tool) for tool in tools]
    return body


def one_tool(name: str) -> Json:
    return {"type": "function", "name": name}


def _describe(tool: ToolSpec) -> Json:
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        # Strict mode would make the model fill in every optional parameter.
        "strict": False,
    }


def _render(message: Message) -> Iterator[Json]:
    if isinstance(message, UserMessage):
        yield {"role": "user", "content": message.text}
        return
    calls = iter(message.calls)
    for item in _output_of(message):
        yield item | _call_fields(next(calls)) if item["type"] == "function_call" else item
    for call in message.calls:
        yield {"type": "function_call_output", "call_id": call.wire_id, "output": call.result}


def _output_of(message: AssistantMessage) -> list[Json]:
    """The items as they came, since reasoning is refused apart from the item that followed it."""
    output = message.replay.get("output", [])
    has_same_calls = len(_of_type("function_call", output)) == len(message.calls)
    if output and has_same_calls and _text(output).strip() == message.text.strip():
        return output
    said = [{"type": "message", "role": "assistant", "content": message.text}]
    return (said if message.text else []) + [{"type": "function_call"}] * len(message.calls)


def _call_fields(call: PastCall) -> Json:
    return {"call_id": call.wire_id, "name": call.name, "arguments": dump(call.arguments)}


def fold(events: Iterable[Json], listener: Listener) -> Reply:
    draft = Draft(listener)
    done_items: list[Json] = []
    has_streamed = False
    for event in events:
        kind, item, piece = event.get("type"), as_object(event.get("item")), ""
        if kind in LAST_EVENTS or event.get("object") == "response":
            response = as_object(event.get("response")) or event
            _raise_unless_complete(response)
            output = done_items or as_objects(response.get("output"))
            if not has_streamed:
                draft.write(_text(output))
            return _finish(draft, output, as_object(response.get("usage")))
        if kind in TEXT_EVENTS:
            piece, has_streamed = as_text(event.get("delta")), True
        elif kind == "response.output_item.added" and item.get("type") == "message":
            piece = "\n\n" if has_streamed else ""
        elif kind == "response.output_item.done":
            done_items.append(item)
        draft.write(piece)
    raise ModelError(errors.CUT)


def _raise_unless_complete(response: Json) -> None:
    if response.get("error"):
        raise errors.Refusal(response)
    if response.get("status") != "completed":
        reason = as_text(as_object(response.get("incomplete_details")).get("reason"))
        raise ModelError(UNFINISHED.get(reason, errors.CUT))


def _finish(draft: Draft, output: list[Json], usage: Json) -> Reply:
    thoughts = _of_type("reasoning", output)
    draft.reasoning += "\n\n".join(
        as_text(part.get("text"))
        for thought in thoughts
        for part in as_objects(thought.get("summary")) + as_objects(thought.get("content"))
    )
    calls = [
        ToolCall(
            as_text(item.get("name")),
            as_arguments(item.get("arguments")),
            as_text(item.get("call_id")),
        )
        for item in _of_type("function_call", output)
    ]
    # Reasoning without its encrypted content points at something that was never stored.
    can_replay = all(thought.get("encrypted_content") for thought in thoughts)
    replay = {"output": [item for item in output if "type" in item]} if can_replay else {}
    return draft.finish(calls, _usage(usage), replay)


def _usage(said: Json) -> Usage:
    return Usage(
        input=as_count(said.get("input_tokens")),
        cached=as_count(as_object(said.get("input_tokens_details")).get("cached_tokens")),
        output=as_count(said.get("output_tokens")),
        reasoning=as_count(as_object(said.get("output_tokens_details")).get("reasoning_tokens")),
    )


def _of_type(kind: str, output: list[Json]) -> list[Json]:
    return [item for item in output if item.get("type") == kind]


def _text(output: list[Json]) -> str:
    return "\n\n".join(
        "".join(
            as_text(part.get("text") or part.get("refusal"))
            for part in as_objects(message.get("content"))
        )
        for message in _of_type("message", output)
    )
