"""A model endpoint on loopback that says what a test tells it to, as strictly as a provider.

with ScriptedModel() as model:
    model.script(calls(("find_order", {"order_id": "A-1"})), say("It has ", "shipped."))
    ...  # point a client at model.url
    assert model.violations == []
"""

import json
import re
import threading
import uuid
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LONGEST_WAIT_SECONDS = 30
LEGAL_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
EVENT_STREAM = "text/event-stream"
USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}


@dataclass(frozen=True)
class Step:
    """One response. Each part is bytes to send, or an event to wait for before going on."""

    parts: Iterable[bytes | threading.Event]
    status: int = 200
    content_type: str = EVENT_STREAM


def say(*pieces):
    """Answer in text: a string is one chunk, and a `threading.Event` holds back what follows."""
    parts = [chunk({"content": piece}) if isinstance(piece, str) else piece for piece in pieces]
    return Step([chunk({"role": "assistant"}), *parts, ending("stop")])


def calls(*wanted, text=""):
    """Call tools, each given as (name, arguments). Arguments in a string are sent as they are."""

    class Parts:
        # Built on each use, so that a step that is served twice does not repeat its ids.
        def __iter__(self):
            yield chunk({"role": "assistant", "content": text or None})
            for index, (name, arguments) in enumerate(wanted):
                yield from _call_chunks(index, name, arguments)
            yield ending("tool_calls")

    return Step(Parts())


def fail(status, message):
    return raw(json.dumps({"error": {"message": message}}).encode(), status, "application/json")


def raw(body_bytes, status=200, content_type=EVENT_STREAM):
    return Step([body_bytes], status, content_type)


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


def violations_in(body):
    """What a strict provider would refuse in a Chat Completions request."""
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
        is_empty = not (message.get("content") or "").strip() and not message.get("tool_calls")
        if message["role"] == "assistant" and is_empty:
            yield "an empty assistant turn"
    yield from _unpaired(messages)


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
        problems = list(violations_in(body)) if "messages" in body else []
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
        self.end_headers()
        for part in step.parts:
            if isinstance(part, threading.Event):
                part.wait(LONGEST_WAIT_SECONDS)
            else:
                self.wfile.write(part)

    def log_message(self, *_):
        """Keep the access log out of the test output."""
