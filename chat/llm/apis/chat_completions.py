"""The Chat Completions API, as the many servers that imitate it speak it."""

from collections.abc import Iterable, Iterator, Sequence

from chat.llm import errors, http_errors, sse
from chat.llm.apis.call_fragments import Fragment, assemble
from chat.llm.apis.portable import portable
from chat.llm.lenient_json import Json, as_count, as_object, as_objects, as_text, dump
from chat.llm.presets import Options, Preset
from chat.llm.protocol import (
    Reply,
    ToolCall,
    ToolSpec,
    UserMessage,
)
from chat.llm.reply_filter import ReplyBuilder
from chat.llm.transcript import Message

PATH = "/chat/completions"
HEADERS: dict[str, str] = {}
ANY_TOOL: Json | str = "required"

MORE = ("usage", "error", "x_groq", "finish_reason")
UNFINISHED = {
    "length": errors.TOKEN_LIMIT,
    "model_length": errors.TOKEN_LIMIT,
    "max_tokens": errors.TOKEN_LIMIT,
    "model_context_window_exceeded": errors.TOKEN_LIMIT,
    "content_filter": errors.FILTERED,
    "safety": errors.FILTERED,
    "sensitive": errors.FILTERED,
    "recitation": errors.FILTERED,
    "blocklist": errors.FILTERED,
    "prohibited_content": errors.FILTERED,
    "spii": errors.FILTERED,
    "refusal": errors.SAFETY_STOP,
    "malformed_function_call": errors.BAD_CALL,
    "unexpected_tool_call": errors.BAD_CALL,
    "network_error": errors.CUT,
    "error": errors.CUT,
    "abort": errors.CUT,
    "aborted": errors.CUT,
    "insufficient_system_resource": errors.CUT,
}


def settings(preset: Preset, options: Options) -> Json:
    asks = preset.ask_for_usage if options.ask_for_usage is None else options.ask_for_usage
    return {
        "stream_options": {"include_usage": True} if asks else None,
        "temperature": options.temperature,
        preset.token_limit_field: options.max_tokens,
    }


def build(
    instructions: str, messages: Sequence[Message], tools: Sequence[ToolSpec], preset: Preset
) -> Json:
    system = [{"role": "system", "content": instructions}] if instructions else []
    return {
        "tools": [{"type": "function", "function": describe(tool)} for tool in tools] or None,
        "messages": system + [sent for each in messages for sent in render(each, preset)],
    }


def answer_format(kind: str, schema: Json) -> Json:
    schema = portable(schema)
    named = {"json_schema": {"name": "answer", "schema": schema}} if kind == "json_schema" else {}
    return {"response_format": {"type": kind, **named}}


def one_tool(name: str) -> Json:
    return {"type": "function", "function": {"name": name}}


def describe(tool: ToolSpec) -> Json:
    return {
        "name": tool.name,
        "description": tool.description,
        "parameters": portable(tool.parameters),
    }


def render(message: Message, preset: Preset) -> Iterator[Json]:
    if isinstance(message, UserMessage):
        images = [{"type": "image_url", "image_url": {"url": one.url}} for one in message.images]
        parts = [{"type": "text", "text": message.text}, *images]
        yield {"role": "user", "content": parts if images else message.text}
        return
    said: Json = {"role": "assistant", "content": message.text or None}
    if preset.needs_reasoning_field:
        said["reasoning_content"] = ""
    said |= message.replay.get("message", {})
    if thoughts := message.replay.get("thoughts"):
        words = [{"type": "text", "text": message.text}] if message.text else []
        said["content"] = thoughts + words
    extras = message.replay.get("calls", {})
    if preset.stand_in_signature and not extras:
        signature = {"google": {"thought_signature": preset.stand_in_signature}}
        extras = {"0": {"extra_content": signature}}
    calls = [
        {
            "id": call.wire_id,
            "type": "function",
            "function": {"name": call.name, "arguments": dump(call.arguments)},
            **extras.get(str(position), {}),
        }
        for position, call in enumerate(message.calls)
    ]
    yield {**said, "tool_calls": calls} if calls else said
    for call in message.calls:
        yield {"role": "tool", "tool_call_id": call.wire_id, "content": call.result}


def fold(events: Iterable[Json], draft: ReplyBuilder) -> Reply:
    fragments: list[Fragment] = []
    thinking: Json = {}
    thoughts: list[Json] = []
    ending, has_choices = "", False
    for event in events:
        if event is sse.DONE:
            ending = ending or "stop"
            break
        has_choices = has_choices or "choices" in event
        if words := mere_words(event):
            draft.write_words(words)
            continue
        choice = next(iter(as_objects(event.get("choices"))), {})
        count_usage(draft, event, choice)
        http_errors.raise_if_error(event)
        http_errors.raise_if_error(choice)
        # Gemini adds its own reason after a colon.
        ending = as_text(choice.get("finish_reason")).lower().partition(":")[0] or ending
        delta = as_object(choice.get("delta") or choice.get("message"))
        if delta or ending:
            draft.begin()
        before = len(fragments)
        for position, data in enumerate(as_objects(delta.get("tool_calls"))):
            # In a whole message, as opposed to a delta, each entry is a call of its own.
            labelled = data if choice.get("delta") else {**data, "index": position}
            fragments.append(Fragment.read(labelled))
        keep_thinking(thinking, delta)
        keep_thoughts(thoughts, delta)
        draft.reasoning += (thought := reasoning_of(delta))
        piece = text_of(delta.get("content")) + as_text(delta.get("refusal"))
        draft.write(piece, thought, *(one.arguments for one in fragments[before:]))
    if not ending:
        raise errors.CUT.error()
    if not has_choices:
        raise errors.NOT_A_MODEL.error()
    if ending in UNFINISHED:
        raise UNFINISHED[ending].error()
    calls = assemble(fragments)
    made = [ToolCall(call.name, call.arguments, call.id) for call in calls]
    return draft.finish(made, replay_of(thinking, thoughts, calls))


def mere_words(event: Json) -> str:
    """The text of a chunk that holds nothing else, as nearly all of them do."""
    match event.get("choices"):
        case [{"delta": {"content": str(words)} as delta} as choice] if len(delta) == 1:
            return "" if any(map(event.get, MORE)) or any(map(choice.get, MORE)) else words
    return ""


def text_of(content: object) -> str:
    """Content is a string or a list of parts."""
    return as_text(content) or "".join(as_text(part.get("text")) for part in as_objects(content))


def reasoning_of(delta: Json) -> str:
    """Some servers give the same words under several names, so the first one found counts."""
    details = as_objects(delta.get("reasoning_details"))
    return (
        as_text(delta.get("reasoning_content"))
        or as_text(delta.get("reasoning"))
        or "".join(as_text(part.get("text") or part.get("summary")) for part in details)
        or "".join(text_of(part.get("thinking")) for part in as_objects(delta.get("content")))
    )


def keep_thinking(thinking: Json, delta: Json) -> None:
    """Collect the fields that providers want back on the assistant's message."""
    if isinstance(more := delta.get("reasoning_content"), str):
        thinking["reasoning_content"] = thinking.get("reasoning_content", "") + more
    if more := as_text(delta.get("reasoning")):
        thinking["reasoning"] = thinking.get("reasoning", "") + more
    for part in as_objects(delta.get("reasoning_details")):
        details = thinking.setdefault("reasoning_details", [])
        if details and continues(part, details[-1]):
            words = "text" if part["type"] == "reasoning.text" else "summary"
            joined = as_text(details[-1].get(words)) + as_text(part.get(words))
            details[-1] |= {key: value for key, value in part.items() if value} | {words: joined}
        else:
            details.append(dict(part))


def keep_thoughts(thoughts: list[Json], delta: Json) -> None:
    """Collect Mistral's thinking, which is a part of the content and goes back as one."""
    for part in as_objects(delta.get("content")):
        if part.get("type") != "thinking":
            continue
        if not thoughts or "signature" in thoughts[-1]:
            thoughts.append({"type": "thinking", "thinking": [{"type": "text", "text": ""}]})
        thoughts[-1]["thinking"][0]["text"] += text_of(part.get("thinking"))
        if signature := as_text(part.get("signature")):
            thoughts[-1]["signature"] = signature


def continues(part: Json, last: Json) -> bool:
    """A signature covers a whole block of reasoning, and ends it."""
    return (
        part.get("type") in ("reasoning.text", "reasoning.summary")
        and (part["type"], part.get("index")) == (last.get("type"), last.get("index"))
        and not last.get("signature")
    )


def replay_of(thinking: Json, thoughts: list[Json], calls: list[Fragment]) -> Json:
    if thinking.get("reasoning_content") or thinking.get("reasoning_details"):
        thinking.pop("reasoning", None)  # The same words once more.
    extras = {
        str(position): {"extra_content": call.extra_content}
        for position, call in enumerate(calls)
        if call.extra_content
    }
    kept = {"message": thinking, "thoughts": thoughts, "calls": extras}
    return {key: value for key, value in kept.items() if value}


def count_usage(draft: ReplyBuilder, event: Json, choice: Json) -> None:
    groq = as_object(event.get("x_groq"))
    said = as_object(event.get("usage") or choice.get("usage") or groq.get("usage"))
    if not said:
        return
    details = as_object(said.get("prompt_tokens_details"))
    cached = details.get("cached_tokens")
    prompt, output, total = (
        as_count(said.get(f"{n}_tokens")) for n in ["prompt", "completion", "total"]
    )
    if prompt and total and output is not None:  # Some count reasoning only in the total.
        output = max(output, total - prompt)
    draft.count(
        input=prompt,
        cached=said.get("prompt_cache_hit_tokens") if cached is None else cached,
        cache_written=details.get("cache_write_tokens"),
        output=output,
        reasoning=as_object(said.get("completion_tokens_details")).get("reasoning_tokens"),
    )
