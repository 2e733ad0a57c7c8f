"""A model endpoint on loopback that says what a test tells it to, as strictly as a provider.

with ScriptedModel() as model:
    model.script(calls(("find_order", {"order_id": "A-1"})), say("It has ", "shipped."))
    ...  # point a client at model.url
    assert model.violations == []

`say` and `calls` answer in the API that was asked: Chat Completions or Responses.
"""

import json
import re
import threading
import uuid
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

LONGEST_WAIT_SECONDS = 30
LEGAL_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
LONGEST_CALL_ID = 40
STAMP = re.compile(r"\n\n\[Sent \w+day .*\]$", re.MULTILINE)
EVENT_STREAM = "text/event-stream"
USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}


@dataclass(frozen=True)
class Step:
    """One response. Each part is bytes to send, or an event to wait for before going on."""

    parts: Iterable[bytes | threading.Event]
    status: int = 200
    content_type: str = EVENT_STREAM
    headers: dict[str, str] = field(default_factory=dict)
    # Sent in place of `parts` to a request for the Responses API.
    response_parts: Iterable[bytes | threading.Event] | None = None


def say(*pieces):
    """Answer in text: a string is one chunk, and a `threading.Event` holds back what follows."""
    parts = [chunk({"content": piece}) if isinstance(piece, str) else piece for piece in pieces]
    parts = [chunk({"role": "assistant"}), *parts, ending("stop")]
    return Step(parts, response_parts=_ResponseParts(pieces, ()))


def calls(*wanted, text=""):
    """Call tools, each given as (name, arguments). Arguments in a string are sent as they are."""

    class Parts:
        # Built on each use, so that a step that is served twice does not repeat its ids.
        def __iter__(self):
            yield chunk({"role": "assistant", "content": text or None})
            for index, (name, arguments) in enumerate(wanted):
                yield from _call_chunks(index, name, arguments)
            yield ending("tool_calls")

    return Step(Parts(), response_parts=_ResponseParts([text] if text else [], wanted))


def fail(status, message, headers=None):
    step = raw(json.dumps({"error": {"message": message}}).encode(), status, "application/json")
    return replace(step, headers=headers or {})


def raw(body_bytes, status=200, content_type=EVENT_STREAM):
    return Step([body_bytes], status, content_type)


def unstamped(content):
    """A user's message without the lines that say when it was sent."""
    return STAMP.sub("", content) if isinstance(content, str) else content


def event(data):
    return f"data: {json.dumps(data)}\n\n".encode()


def chunk(delta, finish_reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return event({"object": "chat.completion.chunk", "choices": [choice]})


def ending(finish_reason):
    return chunk({}, finish_reason) + event({"choices": [], "usage": USAGE}) + b"data: [DONE]\n\n"


def _call_chunks(index, name, arguments):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    opening = {"id": f"call_{uuid.uuid4().hex[:12]}", "type": "function"}
    yield chunk({"tool_calls": [{"index": index, **opening, "function": {"name": name}}]})
    middle = len(written) // 2
    for half in (written[:middle], written[middle:]):
        yield chunk({"tool_calls": [{"index": index, "function": {"arguments": half}}]})


@dataclass
class _ResponseParts:
    pieces: Iterable[str | threading.Event]
    wanted: Iterable[tuple]

    def __iter__(self):
        output = []
        yield event({"type": "response.created", "response": {"status": "in_progress"}})
        if self.pieces:
            yield _item_event("added", {"type": "message"})
            for piece in self.pieces:
                delta = {"type": "response.output_text.delta", "delta": piece}
                yield event(delta) if isinstance(piece, str) else piece
            text = "".join(piece for piece in self.pieces if isinstance(piece, str))
            content = [{"type": "output_text", "text": text}]
            output.append({"type": "message", "role": "assistant", "content": content})
            yield _item_event("done", output[-1])
        for name, arguments in self.wanted:
            written = arguments if isinstance(arguments, str) else json.dumps(arguments)
            call = {
                "type": "function_call",
                "call_id": f"call_{uuid.uuid4().hex[:12]}",
                "name": name,
            }
            output.append({**call, "arguments": written})
            yield _item_event("added", call)
            yield event({"type": "response.function_call_arguments.delta", "delta": written})
            yield _item_event("done", output[-1])
        usage = {
            "input_tokens": USAGE["prompt_tokens"],
            "output_tokens": USAGE["completion_tokens"],
        }
        response = {"status": "completed", "output": output, "usage": usage}
        yield event({"type": "response.completed", "response": response})


def _item_event(stage, item):
    return event({"type": f"response.output_item.{stage}", "item": item})


def violations_in(body):
    """What a strict provider would refuse in a request to either API."""
    yield from (f"{name} is null" for name, value in body.items() if value is None)
    if "input" in body:
        yield from _responses_violations(body)
        body = _as_chat(body)
    messages = body["messages"]
    made = [call for message in messages for call in message.get("tool_calls") or []]
    ids = [call["id"] for call in made]
    if body.get("tools") == []:
        yield "tools is empty"
    if not all(ids) or len(set(ids)) < len(ids):
        yield f"tool call ids are empty or not unique: {ids}"
    for item in [*(body.get("tools") or []), *made]:
        if not LEGAL_TOOL_NAME.fullmatch(name := item["function"]["name"]):
            yield f"illegal tool name {name!r}"
    for position, message in enumerate(messages):
        if message["role"] == "system" and position > 0:
            yield "a system message that is not the first message"
        if message.get("tool_calls") == []:
            yield "tool_calls is empty"
        has_parts = message["role"] != "user" and isinstance(message.get("content"), list)
        if has_parts and message["content"][0].get("type") != "thinking":
            yield "parts in a message that is not the user's"
        is_empty = not str(message.get("content") or "").strip() and not message.get("tool_calls")
        if message["role"] == "assistant" and is_empty:
            yield "an empty assistant turn"
    if any(len(each) > LONGEST_CALL_ID for each in ids):
        yield f"a tool call id is too long: {ids}"
    for call in made:
        if not _is_json_object(arguments := call["function"].get("arguments", "{}")):
            yield f"arguments that are not a JSON object: {arguments!r}"
    yield from _unpaired(messages)
    yield from _out_of_turn([each["role"] for each in messages if each["role"] != "system"])
    yield from _impossible_choice(body)


def _is_json_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except (TypeError, ValueError):
        return False


def _out_of_turn(roles):
    for before, after in pairwise(["the start", *roles, "the end"]):
        if (before, after) in {
            ("the start", "assistant"),
            ("the start", "the end"),
            ("user", "user"),
            ("tool", "user"),
            ("assistant", "assistant"),
            ("assistant", "the end"),
        }:
            yield f"{before} is followed by {after}"


def _impossible_choice(body):
    names = [tool["function"]["name"] for tool in body.get("tools") or []]
    choice = body.get("tool_choice")
    if choice and not names:
        yield "tool_choice without tools"
    elif isinstance(choice, dict) and choice["function"]["name"] not in names:
        yield "tool_choice names a tool that is not offered"


def _responses_violations(body):
    for name in ("messages", "max_tokens", "max_completion_tokens", "response_format"):
        if name in body:
            yield f"{name} belongs to Chat Completions"
    for item, following in pairwise([*body["input"], {"role": "user"}]):
        if item.get("type") == "reasoning":
            if body.get("store") is False and not item.get("encrypted_content"):
                yield "reasoning that was never stored"
            if following.get("role") == "user":
                yield "reasoning without the item that followed it"


def _as_chat(body):
    """A Responses request in the other API's shape, so that one set of rules judges both."""
    messages = [{"role": "system"}] if body.get("instructions") else []
    for item in body["input"]:
        kind = item.get("type", "message")
        if kind == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"]})
        elif kind == "message" and item["role"] != "assistant":
            messages.append(item)
        elif kind != "reasoning":
            # One turn of the assistant's may be several items.
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant"})
            if kind == "function_call":
                call = {"id": item["call_id"], "function": item}
                messages[-1].setdefault("tool_calls", []).append(call)
            elif item["content"]:
                messages[-1]["content"] = str(item["content"])
    choice, tools = body.get("tool_choice"), body.get("tools")
    return {
        "messages": messages,
        "tools": tools and [{"function": tool} for tool in tools],
        "tool_choice": {"function": choice} if isinstance(choice, dict) else choice,
    }


def _unpaired(messages):
    open_ids = []
    for message in [*messages, {"role": "end"}]:
        if message["role"] != "tool":
            if open_ids:
                yield f"calls not followed directly by a result: {open_ids}"
            open_ids = [call["id"] for call in message.get("tool_calls") or []]
        elif message["tool_call_id"] in open_ids:
            open_ids.remove(message["tool_call_id"])
        else:
            yield f"a result that answers no open call: {message['tool_call_id']!r}"


class ScriptedModel:
    """Serves one step a request. `requests`, `bodies`, `headers` and `paths` record what came."""

    def __init__(self):
        self._lock = threading.Lock()
        self.reset()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._server.request_queue_size = 128
        self._server.server_bind()
        self._server.server_activate()
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def script(self, *steps):
        self._steps.extend(steps)

    def respond_with(self, responder):
        """Use `responder(body)` for the step whenever the script has run out."""
        self._responder = responder

    def reset(self):
        with self._lock:
            self.requests, self.bodies, self.headers, self.paths = [], [], [], []
            self.violations = []
            self.hung_up = threading.Event()  # Set when a client leaves before the end.
            self._steps = deque()
            self._responder = lambda body: fail(500, "The script has no step for this request.")

    def step_for(self, path, headers, body_bytes):
        body = json.loads(body_bytes)
        problems = list(violations_in(body)) if "messages" in body or "input" in body else []
        with self._lock:
            self.paths.append(path)
            self.headers.append(headers)
            self.bodies.append(body_bytes)
            self.requests.append(body)
            self.violations.extend(problems)
            if problems:
                return fail(400, "; ".join(problems))
            if self._steps:
                return self._steps.popleft()
        return self._responder(body)


class Ears:
    """A listener that keeps what it hears."""

    def __init__(self):
        self.pieces = []

    def text(self, piece):
        self.pieces.append(piece)

    def connected(self, hang_up):
        self.hang_up = hang_up

    def caught_up(self):
        """Each piece is kept as it comes."""

    def wrote(self, characters):
        """Only a bill needs that."""

    def progress(self, note):
        """An endpoint has no download to report."""

    @property
    def heard(self):
        return "".join(self.pieces)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        model = self.server.model
        hung_up = model.hung_up
        body_bytes = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            self._send(model.step_for(self.path, self.headers, body_bytes))
        except ConnectionError:
            hung_up.set()

    def _send(self, step):
        self.send_response(step.status)
        self.send_header("Content-Type", step.content_type)
        for name, value in step.headers.items():
            self.send_header(name, value)
        self.end_headers()
        is_responses = self.path.partition("?")[0].endswith("/responses")
        for part in (is_responses and step.response_parts) or step.parts:
            if isinstance(part, threading.Event):
                part.wait(LONGEST_WAIT_SECONDS)
            else:
                self.wfile.write(part)

    def log_message(self, *_):
        """Keep the access log out of the test output."""
