"""Ollama's own chat API, and finding out whether a server is Ollama.

Its OpenAI-compatible API drops whatever does not fit the window, and says nothing. Only its own
can be told to refuse instead.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

import httpx2

from chat.llm import http_errors, sse
from chat.llm.apis import chat_completions
from chat.llm.lenient_json import Json, as_count, as_object, as_objects, as_text, parse
from chat.llm.presets import Options, Preset
from chat.llm.protocol import ModelError, Reply, ToolSpec, UserMessage
from chat.llm.reply_filter import ReplyBuilder
from chat.llm.transcript import Message

PATH = "/api/chat"
HEADERS: dict[str, str] = {}
ANY_TOOL: Json | str = "required"
GREETING = b"Ollama is running"
GATEWAY_ERRORS = {502, 503, 504}
# How long requests wait for a server to say what it is. A later answer serves later requests.
PATIENCE_SECONDS = 0.5


class Server:
    """`get` fetches a path from the server's root."""

    def __init__(self, get: Callable[[str], bytes], model: str) -> None:
        self.get = get
        self.name = (model if ":" in model else f"{model}:latest").casefold()
        self.known_as_ollama: bool | None = None
        self.lock = threading.Lock()
        self.asking: threading.Thread | None = None
        self.wait_until = 0.0
        self.known_window: int | None = None
        self.has_replied = False

    def is_ollama(self) -> bool:
        """Ollama may be started after the site, so only a server that is up can be ruled out."""
        with self.lock:
            if self.known_as_ollama is None and not (self.asking and self.asking.is_alive()):
                self.asking = threading.Thread(target=self.ask, daemon=True)
                self.asking.start()
                self.wait_until = 0 if self.has_replied else time.monotonic() + PATIENCE_SECONDS
        if self.asking:
            self.asking.join(self.wait_until - time.monotonic())
        return bool(self.known_as_ollama)

    def ask(self) -> None:
        is_up = self.has_replied
        try:
            self.known_as_ollama = self.get("/") == GREETING
        except (http_errors.Refusal, ModelError, httpx2.RequestError) as error:
            is_refused = (
                isinstance(error, http_errors.Refusal) and error.status not in GATEWAY_ERRORS
            )
            if is_up or is_refused:
                self.known_as_ollama = False

    def window(self) -> int | None:
        """Ollama tells it only while the model is loaded, so the last that it told stands."""
        try:
            loaded = as_objects(as_object(parse(self.get("/api/ps"))).get("models"))
        except (http_errors.Refusal, ModelError, httpx2.RequestError):
            loaded = []
        for model in loaded:
            if as_text(model.get("name")).casefold() == self.name:
                self.known_window = as_count(model.get("context_length"))
        return self.known_window


def settings(preset: Preset, options: Options) -> Json:
    chosen = {"temperature": options.temperature, "num_predict": options.max_tokens}
    return {
        "truncate": False,
        "shift": False,  # Or a long reply would push the start of the request out.
        "options": {name: value for name, value in chosen.items() if value is not None} or None,
    }


def build(
    instructions: str, messages: Sequence[Message], tools: Sequence[ToolSpec], preset: Preset
) -> Json:
    body = chat_completions.build(instructions, [], tools, preset)
    body["messages"] += [sent for each in messages for sent in render(each)]
    return body


def answer_format(kind: str, schema: Json) -> Json:
    return {"format": schema}


one_tool = chat_completions.one_tool


def render(message: Message) -> Iterator[Json]:
    if isinstance(message, UserMessage):
        images = [one.encoded for one in message.images]
        yield {"role": "user", "content": message.text, **({"images": images} if images else {})}
        return
    said = {"role": "assistant", "content": message.text}
    if thought := message.replay.get("message", {}).get("reasoning"):
        said["thinking"] = thought
    calls = [
        {"id": call.wire_id, "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.calls
    ]
    yield {**said, "tool_calls": calls} if calls else said
    for call in message.calls:
        names = {"tool_call_id": call.wire_id, "tool_name": call.name}
        yield {"role": "tool", **names, "content": call.result}


def fold(events: Iterable[Json], draft: ReplyBuilder) -> Reply:
    chunks = (as_chunk(event) for event in events if event is not sse.DONE)
    return chat_completions.fold(chunks, draft)


def as_chunk(event: Json) -> Json:
    http_errors.raise_if_error(event)
    message = as_object(event.get("message"))
    delta = {
        "content": message.get("content"),
        "reasoning": message.get("thinking"),
        "tool_calls": message.get("tool_calls"),
    }
    if not event.get("done"):
        return {"choices": [{"delta": delta}]}
    return {
        "choices": [{"delta": delta, "finish_reason": event.get("done_reason") or "stop"}],
        "usage": {
            "prompt_tokens": event.get("prompt_eval_count"),
            "completion_tokens": event.get("eval_count"),
        },
    }
