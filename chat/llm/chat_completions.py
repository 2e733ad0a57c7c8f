"""The Chat Completions API, as the many servers that imitate it speak it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from chat.llm import errors, stream
from chat.llm.draft import Draft
from chat.llm.fragments import Fragment, assemble
from chat.llm.protocol import (
    Listener,
    ModelError,
    Reply,
    ToolCall,
    ToolSpec,
    Usage,
    UserMessage,
)
from chat.llm.transcript import Message
from chat.llm.values import Json, as_count, as_object, as_objects, as_text, dump

PATH = "/chat/completions"

UNFINISHED = {
    "length": errors.TOKEN_LIMIT,
    "model_length": errors.TOKEN_LIMIT,
    "max_tokens": errors.TOKEN_LIMIT,
    "content_filter": errors.FILTERED,
    "error": errors.CUT,
    "abort": errors.CUT,
    "insufficient_system_resource": errors.CUT,
}


def build(instructions: str, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Json:
    system = [{"role": "system", "content": instructions}] if instructions else []
    body: Json = {"messages": system + [sent for each in messages for sent in _render(each)]}
    if tools:
        body["tools"] = [{"type": "function", "function": _describe(tool)} for tool in tools]
    return body


def one_tool(name: str) -> Json:
    return {"type": "function", "function": {"name": name}}


def _describe(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def _render(message: Message) -> Iterator[Json]:
    if isinstance(message, UserMessage):
        yield {"role": "user", "content": message.text}
        return
    said = {"role": "assistant", "content": message.text or None}
    said |= message.replay.get("message", {})
    extras = message.replay.get("calls", {})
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


def fold(events: Iterable[Json], listener: Listener) -> Reply:
    draft, usage = Draft(listener), Usage()
    fragments: list[Fragment] = []
    thinking: Json = {}
    ending, has_choices = "", False
    for event in events:
        if event is stream.DONE:
            ending = ending or "stop"
            break
        has_choices = has_choices or "choices" in event
        choice = next(iter(as_objects(event.get("choices"))), {})
        if choice.get("error"):
            raise errors.Refusal(choice)
        usage = _latest_usage(usage, event, choice)
        ending = as_text(choice.get("finish_reason")).lower() or ending
        delta = as_object(choice.get("delta") or choice.get("message"))
        for position, data in enumerate(as_objects(delta.get("tool_calls"))):
            # In a whole message, as opposed to a delta, each entry is a call of its own.
            labelled = data if choice.get("delta") else {**data, "index": position}
            fragments.append(Fragment.read(labelled))
        _keep_thinking(thinking, delta)
        draft.reasoning += _reasoning(delta)
        draft.write(_text(delta.get("content")) + as_text(delta.get("refusal")))
    if not ending:
        raise ModelError(errors.CUT)
    if not has_choices:
        raise ModelError(errors.NOT_A_MODEL)
    if ending in UNFINISHED:
        raise ModelError(UNFINISHED[ending])
    calls = assemble(fragments)
    made = [ToolCall(call.name, call.arguments, call.id) for call in calls]
    return draft.finish(made, usage, _replay(thinking, calls))


def _text(content: object) -> str:
    """Content is a string or a list of parts."""
    return as_text(content) or "".join(as_text(part.get("text")) for part in as_objects(content))


def _reasoning(delta: Json) -> str:
    """Some servers give the same words under several names, so the first one found counts."""
    details = as_objects(delta.get("reasoning_details"))
    return (
        as_text(delta.get("reasoning_content"))
        or as_text(delta.get("reasoning"))
        or "".join(as_text(part.get("text") or part.get("summary")) for part in details)
        or "".join(_text(part.get("thinking")) for part in as_objects(delta.get("content")))
    )


def _keep_thinking(thinking: Json, delta: Json) -> None:
    """Collect the fields that providers want back on the assistant's message."""
    if isinstance(more := delta.get("reasoning_content"), str):
        thinking["reasoning_content"] = thinking.get("reasoning_content", "") + more
    for part in as_objects(delta.get("reasoning_details")):
        details = thinking.setdefault("reasoning_details", [])
        if details and _continues(part, details[-1]):
            words = "text" if part["type"] == "reasoning.text" else "summary"
            joined = as_text(details[-1].get(words)) + as_text(part.get(words))
            details[-1] |= {key: value for key, value in part.items() if value} | {words: joined}
        else:
            details.append(dict(part))


def _continues(part: Json, last: Json) -> bool:
    """A signature covers a whole block of reasoning, and ends it."""
    return (
        part.get("type") in ("reasoning.text", "reasoning.summary")
        and (part["type"], part.get("index")) == (last.get("type"), last.get("index"))
        and not last.get("signature")
    )


def _replay(thinking: Json, calls: list[Fragment]) -> Json:
    extras = {
        str(position): {"extra_content": call.extra_content}
        for position, call in enumerate(calls)
        if call.extra_content
    }
    return {key: value for key, value in (("message", thinking), ("calls", extras)) if value}


def _latest_usage(usage: Usage, event: Json, choice: Json) -> Usage:
    """Counts are running totals, so the last of each stands."""
    groq = as_object(event.get("x_groq"))
    said = as_object(event.get("usage") or choice.get("usage") or groq.get("usage"))
    if not said:
        return usage
    cached = as_object(said.get("prompt_tokens_details")).get("cached_tokens")
    counts = {
        "input": said.get("prompt_tokens"),
        "cached": said.get("prompt_cache_hit_tokens") if cached is None else cached,
        "output": said.get("completion_tokens"),
        "reasoning": as_object(said.get("completion_tokens_details")).get("reasoning_tokens"),
    }
    return replace(usage, **{name: n for name, n in counts.items() if as_count(n) is not None})
