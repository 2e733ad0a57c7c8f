"""Anthropic's Messages API.

A block of thinking is signed together with all that came before it, and is refused once any of
that has changed: the date, the tools on offer, a trimmed result. So a reply is kept with a digest
of what it answered, and its thinking goes back only after exactly that.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from chat.llm import errors, http_errors, sse
from chat.llm.apis import schema_subsets
from chat.llm.apis.portable import portable
from chat.llm.lenient_json import (
    Json,
    as_arguments,
    as_count,
    as_object,
    as_objects,
    as_text,
    dump,
    parse,
    storable,
)
from chat.llm.presets import Options, Preset
from chat.llm.protocol import AssistantMessage, PastCall, Reply, ToolCall, ToolSpec, UserMessage
from chat.llm.reply_filter import ReplyBuilder
from chat.llm.transcript import Message

PATH = "/messages"
# The version after this one refuses a temperature even for the models that take one.
HEADERS = {"anthropic-version": "2023-06-01"}
ANY_TOOL: Json | str = {"type": "any"}

# The API demands a limit, and counts thinking against it.
MAX_TOKENS = 32_000
THINKING = {True: {"type": "adaptive", "display": "summarized"}, False: {"type": "disabled"}}
BREAKPOINT = {"cache_control": {"type": "ephemeral"}}
THOUGHTS = ("thinking", "redacted_thinking")
# A delta's field has the name of the block's field that it continues.
STREAMED_FIELDS = ("text", "thinking", "signature", "partial_json")
UNFINISHED = {
    "max_tokens": errors.TOKEN_LIMIT,
    "model_context_window_exceeded": errors.TOKEN_LIMIT,
    "refusal": errors.SAFETY_STOP,
    "schema_enforcement_failed": errors.BAD_CALL,
    "pause_turn": errors.CUT,
    "": errors.CUT,
}


class Prefix:
    """A running digest of a request, the same with or without its pictures' bytes."""

    def __init__(self, body: Json) -> None:
        self.hash = hashlib.sha256(storable(dump([body.get("tools"), body.get("system")])).encode())
        for message in body["messages"]:
            self.add(message)

    def add(self, message: Json) -> None:
        # The text that lists a message's files says which pictures they are.
        blocks = [
            {key: value for key, value in block.items() if key != "source"}
            for block in message["content"]
        ]
        self.hash.update(storable(dump(blocks)).encode())

    @property
    def digest(self) -> str:
        return self.hash.hexdigest()


def settings(preset: Preset, options: Options) -> Json:
    return {
        "max_tokens": options.max_tokens or MAX_TOKENS,
        "temperature": options.temperature,
        "thinking": None if options.thinks is None else THINKING[options.thinks],
        **BREAKPOINT,  # Here it stands for one on the last block.
    }


def build(
    instructions: str, messages: Sequence[Message], tools: Sequence[ToolSpec], preset: Preset
) -> Json:
    """With breakpoints after what conversations share: the tools, and then the instructions."""
    # Their last paragraph has what differs from day to day.
    lasting, _, last = instructions.strip().rpartition("\n\n")
    system = text_blocks(lasting, last)
    sent: list[Json] = []
    body = {
        "tools": with_breakpoint([describe(tool) for tool in tools]) or None,
        "system": with_breakpoint(system[:1]) + system[1:] or None,
        "messages": sent,
    }
    prefix = Prefix(body)
    for message in messages:
        for rendered in render(message, prefix.digest):
            prefix.add(rendered)
            sent.append(rendered)
    return body


def with_breakpoint(blocks: list[Json]) -> list[Json]:
    return [*blocks[:-1], blocks[-1] | BREAKPOINT] if blocks else []


def text_blocks(*texts: str) -> list[Json]:
    """A blank one would be refused."""
    return [{"type": "text", "text": text} for text in texts if text.strip()]


def answer_format(kind: str, schema: Json) -> Json:
    closed = schema_subsets.for_anthropic(schema)
    return {"output_config": closed and {"format": {"type": "json_schema", "schema": closed}}}


def one_tool(name: str) -> Json:
    return {"type": "tool", "name": name}


def describe(tool: ToolSpec) -> Json:
    return {
        "name": tool.name,
        "description": tool.description,
        "input_schema": portable(tool.parameters),
    }


def render(message: Message, prefix: str) -> list[Json]:
    if isinstance(message, UserMessage):
        images = [
            {
                "type": "image",
                "source": {"type": "base64", "media_type": one.media_type, "data": one.encoded},
            }
            for one in message.images
        ]
        return [{"role": "user", "content": images + text_blocks(message.text)}]
    said = {"role": "assistant", "content": content_of(message, prefix)}
    results = [result_block(call) for call in message.calls]
    return [said, {"role": "user", "content": results}] if results else [said]


def content_of(message: AssistantMessage, prefix: str) -> list[Json]:
    """The blocks as they came, unless the message or what precedes it has changed since."""
    uses = [use_block(call.wire_id, call.name, call.arguments) for call in message.calls]
    came: list[Json] = message.replay.get("content", [])
    words = "".join(block.get("text", "") for block in came)
    is_unchanged = (
        message.replay.get("after") == prefix
        and [block for block in came if block["type"] == "tool_use"] == uses
        and "".join(words.split()) == "".join(message.text.split())
    )
    return came if is_unchanged else text_blocks(message.text) + uses


def use_block(wire_id: str, name: str, arguments: Json) -> Json:
    return {"type": "tool_use", "id": wire_id, "name": name, "input": arguments}


def result_block(call: PastCall) -> Json:
    block = {"type": "tool_result", "tool_use_id": call.wire_id, "content": call.result}
    return block | {"is_error": True} if call.status in ("failed", "invalid") else block


def bound(reply: Reply, body: Json) -> Reply:
    """The reply, with a note of the request that its thinking is signed for."""
    return replace(reply, replay=reply.replay and reply.replay | {"after": Prefix(body).digest})


def fold(events: Iterable[Json], draft: ReplyBuilder) -> Reply:
    blocks: dict[int | None, Json] = {}
    counts: Json = {}
    ending: Json = {}
    for event in events:
        http_errors.raise_if_error(event)
        kind, index = event.get("type"), as_count(event.get("index"))
        if kind == "content_block_delta" and index in blocks:
            extend(blocks[index], as_object(event.get("delta")), draft)
        elif kind == "content_block_start":
            begin(blocks, index, as_object(event.get("content_block")), draft)
        elif kind in ("message_start", "message_delta", "message"):
            said = as_object(event.get("message")) or event
            count_usage(draft, counts, as_object(said.get("usage")), kind != "message_start")
            # A server that ignores `stream` sends the whole message at once.
            for position, block in enumerate(as_objects(said.get("content"))):
                begin(blocks, position, block, draft)
            ending = as_object(event.get("delta")) or said
        elif kind == "message_stop":
            break
        elif event is sse.DONE and draft.usage is None:
            raise errors.NOT_A_MODEL.error()
    if (reason := as_text(ending.get("stop_reason"))) in UNFINISHED:
        why = as_text(as_object(ending.get("stop_details")).get("explanation"))
        raise UNFINISHED[reason].error(http_errors.quotable(why, []))
    return finish(list(blocks.values()), draft)


def begin(
    blocks: dict[int | None, Json], index: int | None, block: Json, draft: ReplyBuilder
) -> None:
    draft.begin()
    last = next(reversed(blocks.values()), {})
    if block.get("type") == "text" and draft.text and last.get("type") != "text":
        draft.write("\n\n")
    if block.get("type") == "thinking" and draft.reasoning:
        draft.reasoning += "\n\n"
    blocks[index] = block | {name: "" for name in STREAMED_FIELDS if name in block}
    extend(blocks[index], block, draft)


def extend(block: Json, delta: Json, draft: ReplyBuilder) -> None:
    more = {name: as_text(delta.get(name)) for name in STREAMED_FIELDS}
    block |= {name: block.get(name, "") + piece for name, piece in more.items() if piece}
    draft.reasoning += more["thinking"]
    draft.write(more["text"], more["thinking"], more["partial_json"])


def finish(blocks: list[Json], draft: ReplyBuilder) -> Reply:
    calls, content = [], []
    for block in blocks:
        if block.get("type") == "tool_use":
            written = block.get("partial_json") or as_arguments(block.get("input"))
            call = ToolCall(as_text(block.get("name")), written, as_text(block.get("id")))
            calls.append(call)
            content.append(use_block(call.wire_id, call.name, as_object(parse(written))))
        elif block.get("type") in THOUGHTS:
            content.append(block)
        else:
            content += text_blocks(block.get("text", ""))
    has_thought = any(block["type"] in THOUGHTS for block in content)
    return draft.finish(calls, {"content": content} if has_thought else {})


def count_usage(draft: ReplyBuilder, counts: Json, said: Json, has_ended: bool) -> None:
    """Its `input_tokens` are only those that were neither read from the cache nor written to it."""
    counts |= {name: count for name, count in said.items() if count is not None}
    fresh, read, written = (
        as_count(counts.get(f"{kind}input_tokens"))
        for kind in ("", "cache_read_", "cache_creation_")
    )
    draft.begin()
    draft.count(
        input=None if fresh is None else fresh + (read or 0) + (written or 0),
        cached=read,
        cache_written=written,
        # The count that opens a stream is no measure of a reply that then breaks off.
        output=said.get("output_tokens") if has_ended else None,
        reasoning=as_object(said.get("output_tokens_details")).get("thinking_tokens"),
    )
