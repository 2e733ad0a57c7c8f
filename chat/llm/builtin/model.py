"""The built-in model: it loads the engine in the background, and writes one reply at a time."""

import json
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx2
import platformdirs

from chat.llm import errors
from chat.llm.builtin import person
from chat.llm.builtin.dialogue import report_without_model, respond, warm_up
from chat.llm.builtin.runtime.engine import Engine, EngineError
from chat.llm.builtin.structured import answer_in_json
from chat.llm.protocol import PREFETCHED, Listener, Note, Reply, Request, ToolSpec, Usage
from tools_admin.lib import patterns

DEFAULT_REPO = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
EMBEDDER_REPO = "sentence-transformers/all-MiniLM-L6-v2"
POLL_SECONDS = 0.5


class BuiltInModel:
    def __init__(self, repo: str = DEFAULT_REPO, cache_dir: Path | None = None) -> None:
        self.repo = repo
        self.cache_dir = cache_dir or Path(platformdirs.user_cache_dir("agentsite"))
        self.loading: Future[Engine] | None = None
        self.loading_lock = threading.Lock()
        self.engine_lock = threading.Lock()
        self.note = ""

    def window(self) -> int | None:
        """No limit: it picks what it reads from a request, however long that is."""
        return None

    def body_for(self, request: Request) -> dict[str, Any]:
        """What the prompts are made from. It stands in for a body, since nothing is sent."""
        history = [{"kind": type(entry).__name__, **asdict(entry)} for entry in request.history]
        for entry in history:
            if not entry.get("files"):
                entry.pop("files", None)
        body: dict[str, Any] = {"model": self.repo}
        if request.schema is None:
            body |= {"tools": list(map(asdict, request.tools)), "history": history}
        else:
            body.update(instructions=request.instructions, history=history, schema=request.schema)
        return json.loads(json.dumps(body))  # Tuples become lists.

    def reply(self, request: Request, listener: Listener) -> Reply:
        if request.schema is None:
            request = simplified(request)
            if reply := person.reply_to(request):
                listener.text(reply.text)
                return reply
            if text := report_without_model(request):
                listener.text(text)
                return Reply(text=text)
        engine = self.await_engine(request.tools, listener)
        with self.exclusive_use(listener), patterns.time_limit():
            engine.heartbeat = lambda: listener.text("")
            try:
                if request.schema is not None:
                    return answer_in_json(engine, request, request.schema, listener.text)
                return respond(engine, request, listener.text, datetime.now().astimezone().date())
            except (EngineError, httpx2.HTTPError) as error:
                engine.close()  # The next reply starts a new one.
                raise errors.STOPPED.error(cause(error), usage=Usage()) from error

    def close(self) -> None:
        """Free the engine's memory before this process ends."""
        if self.loading and not self.loading.exception():
            self.loading.result().close()

    def prepare(self, tools: Sequence[ToolSpec] = ()) -> Future[Engine]:
        """Start to download, convert, load and warm up, unless that is under way or done."""
        with self.loading_lock:
            loading = self.loading
            if loading is None or (
                loading.done() and (loading.exception() or not loading.result().is_running)
            ):
                self.note = "Starting the built-in model"
                self.loading = loading = Future()
                threading.Thread(
                    target=self.load, args=(loading, tools), name="built-in model", daemon=True
                ).start()
            return loading

    def load(self, loading: Future[Engine], tools: Sequence[ToolSpec]) -> None:
        problem, subject, engine = errors.NOT_LOADED, "", None
        try:
            from chat.llm.builtin.runtime.weights import ensure_weights  # Slow to import.

            paths = []
            for repo in (self.repo, EMBEDDER_REPO):
                problem, subject = errors.NOT_DOWNLOADED, f"{repo}: "
                paths.append(ensure_weights(repo, self.cache_dir, self.report))
            problem, subject = errors.NOT_LOADED, ""
            self.report("Loading the built-in model")
            engine = Engine(*paths)
            self.report("Warming up the built-in model")
            warm_up(engine, tools)
        except Exception as error:  # Whatever it was, the replies that wait must hear of it.
            if engine:
                engine.close()
            failure = problem.error(subject + cause(error))
            self.report(str(failure))
            loading.set_exception(failure)
        else:
            self.report("The built-in model is ready")
            loading.set_result(engine)

    def report(self, note: str) -> None:
        # The terminal hears of every tenth percent.
        before, now = (re.sub(r"\d%", "%", text) for text in (self.note, note))
        self.note = note
        if now != before:
            print(note, file=sys.stderr, flush=True)

    def await_engine(self, tools: Sequence[ToolSpec], listener: Listener) -> Engine:
        loading = self.prepare(tools)
        if not loading.done():
            while not loading.done():
                listener.progress(self.note)
                wait([loading], POLL_SECONDS)
            listener.progress("")
        return loading.result()

    @contextmanager
    def exclusive_use(self, listener: Listener) -> Iterator[None]:
        has_waited = False
        while not self.engine_lock.acquire(timeout=POLL_SECONDS):
            has_waited = True
            listener.progress("The built-in model is answering someone else")
        try:
            if has_waited:
                listener.progress("")
            yield
        finally:
            self.engine_lock.release()


def simplified(request: Request) -> Request:
    """The request without notes and prefetched calls, and with only the required tool, if any.

    The model has no use for notes, and would take prefetched results for its own answer.
    """
    history = [
        one
        for one in request.history
        if not isinstance(one, Note) and getattr(one, "origin", "") != PREFETCHED
    ]
    named = [tool for tool in request.tools if tool.name == request.must_call]
    return replace(request, history=history, tools=named or request.tools)


def cause(error: Exception) -> str:
    """The error's first line without URLs, which may be signed or hold a proxy's password."""
    line = next(iter(str(error).strip().splitlines()), type(error).__name__)
    return re.sub(r"\b\w+://[^\s']+", "…", line)[:200]
