"""The Responses API of OpenAI and Azure, used without storing anything at the provider."""

from collections.abc import Iterable, Iterator, Sequence

from chat.llm import errors, http_errors, sse
from chat.llm.apis.portable import portable
from chat.llm.lenient_json import Json, as_arguments, as_object, as_objects, as_text, dump
from chat.llm.presets import Options, Preset
from chat.llm.protocol import (
    AssistantMessage,
    PastCall,
    Reply,
    ToolCall,
    ToolSpec,
    UserMessage,
)
from chat.llm.reply_filter import ReplyBuilder
from chat.llm.transcript import Message

PATH = "/responses"
HEADERS: dict[str, str] = {}
ANY_TOOL: Json | str = "required"

TEXT_EVENTS = ("response.output_text.delta", "response.refusal.delta")
LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
UNENCRYPTED: Json = {"reasoned": True}
UNFINISHED = {
    "max_output_tokens": errors.TOKEN_LIMIT,
    "content_filter": errors.FILTERED,
    "reasoning_deadline_exceeded": errors.TOO_SLOW,
}


def settings(preset: Preset, options: Options) -> Json:
    # Token counts come without asking.
    return {
        "store": False,
        "temperature": options.temperature,
        "max_output_tokens": options.max_tokens,
    }


def build(
    instructions: str, messages: Sequence[Message], tools: Sequence[ToolSpec], preset: Preset
) -> Json:
    # A model that does not reason refuses the request for it, so it waits for a sign.
    asks = preset.ask_for_reasoning and any(
        isinstance(message, AssistantMessage) and message.replay == UNENCRYPTED
        for message in messages
    )
    return {
        "tools": [describe(tool) for tool in tools] or None,
        "instructions": instructions or None,
        "input": [item for message in messages for item in render(message)],
        "include": ["reasoning.encrypted_content"] if asks else None,
    }


def answer_format(kind: str, schema: Json) -> Json:
    schema = portable(schema)
    named = {"name": "answer", "schema": schema, "strict": False} if kind == "json_schema" else {}
    return {"text": {"format": {"type": kind, **named}}}


def one_tool(name: str) -> Json:
    return {"type": "function", "name": name}


def describe(tool: ToolSpec) -> Json:
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": portable(tool.parameters),
        # Strict mode would make the model fill in every optional parameter.
        "strict": False,
    }


def render(message: Message) -> Iterator[Json]:
    if isinstance(message, UserMessage):
        images = [
            {"type": "input_image", "image_url": one.url, "detail": "auto"}
            for one in message.images
        ]
        parts = [{"type": "input_text", "text": message.text}, *images]
        yield {"role": "user", "content": parts if images else message.text}
        return
    calls = iter(message.calls)
    for item in output_of(message):
        yield item | call_fields(next(calls)) if item["type"] == "function_call" else item
    for call in message.calls:
        yield {"type": "function_call_output", "call_id": call.wire_id, "output": call.result}


def output_of(message: AssistantMessage) -> list[Json]:
    """The items as they came, since reasoning is refused apart from the item that followed it."""
    output = message.replay.get("output", [])
    has_same_calls = len(of_type("function_call", output)) == len(message.calls)
    if output and has_same_calls and text_of(output).strip() == message.text.strip():
        return output
    said = [{"type": "message", "role": "assistant", "content": message.text}]
    return (said if message.text else []) + [{"type": "function_call"}] * len(message.calls)


def call_fields(call: PastCall) -> Json:
    return {"call_id": call.wire_id, "name": call.name, "arguments": dump(call.arguments)}


def fold(events: Iterable[Json], draft: ReplyBuilder) -> Reply:
    added_items: list[Json] = []
    done_items: list[Json] = []
    has_streamed = False
    for event in events:
        kind, item, piece = as_text(event.get("type")), as_object(event.get("item")), ""
        is_document = event.get("object") == "response"
        response = event if is_document else as_object(event.get("response"))
        count_usage(draft, as_object(response.get("usage")))
        http_errors.raise_if_error(event)
        http_errors.raise_if_error(response)
        if kind.startswith("response.") and not response:
            draft.begin()
        if kind in LAST_EVENTS or is_document:
            draft.begin()
            raise_unless_complete(response, kind)
            # Some servers announce the end of only some items, and some list none at the end.
            output = max(done_items, as_objects(response.get("output")), key=len)
            return finish(draft, output, has_streamed)
        if event is sse.DONE:
            if draft.usage is None:
                raise errors.NOT_A_MODEL.error()
            started, ended = (of_type("function_call", each) for each in (added_items, done_items))
            if len(started) <= len(ended):
                return finish(draft, done_items, has_streamed)
        elif kind in TEXT_EVENTS:
            piece, has_streamed = as_text(event.get("delta")), True
        elif kind == "response.output_item.added":
            added_items.append(item)
            piece = "\n\n" if has_streamed and item.get("type") == "message" else ""
        elif kind == "response.output_item.done":
            done_items.append(item)
        draft.write(piece, "" if piece else as_text(event.get("delta")))
    raise errors.CUT.error()


def raise_unless_complete(response: Json, kind: str) -> None:
    if (response.get("status") or kind.removeprefix("response.")) != "completed":
        reason = as_text(as_object(response.get("incomplete_details")).get("reason"))
        raise UNFINISHED.get(reason, errors.CUT).error()


def finish(draft: ReplyBuilder, output: list[Json], has_streamed: bool) -> Reply:
    if not has_streamed:
        draft.write(text_of(output))
    thoughts = of_type("reasoning", output)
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
        for item in of_type("function_call", output)
    ]
    # Reasoning without its encrypted content points at something that was never stored.
    can_replay = all(thought.get("encrypted_content") for thought in thoughts)
    replay = {"output": [item for item in output if "type" in item]} if can_replay else UNENCRYPTED
    return draft.finish(calls, replay)


def count_usage(draft: ReplyBuilder, said: Json) -> None:
    details = as_object(said.get("input_tokens_details"))
    draft.count(
        input=said.get("input_tokens"),
        cached=details.get("cached_tokens"),
        cache_written=details.get("cache_write_tokens"),
        output=said.get("output_tokens"),
        reasoning=as_object(said.get("output_tokens_details")).get("reasoning_tokens"),
    )


def of_type(kind: str, output: list[Json]) -> list[Json]:
    return [item for item in output if item.get("type") == kind]


def text_of(output: list[Json]) -> str:
    return "\n\n".join(
        "".join(
            as_text(part.get("text") or part.get("refusal"))
            for part in as_objects(message.get("content"))
        )
        for message in of_type("message", output)
    )
