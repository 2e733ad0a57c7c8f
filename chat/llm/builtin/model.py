"""Get the engine ready in the background, and lend it to one reply at a time."""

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
        self._repo = repo
        self._cache_dir = cache_dir or Path(platformdirs.user_cache_dir("agentsite"))
        self._loading: Future[Engine] | None = None
        self._loading_lock = threading.Lock()
        self._engine_lock = threading.Lock()
        self._note = ""

    def prepare(self, tools: Sequence[ToolSpec] = ()) -> None:
        """Start to download, convert, load and warm up, unless that is under way or done."""
        self._start(tools)

    def window(self) -> int | None:
        """It picks what it reads from a request, however long that is."""
        return None

    def body_for(self, request: Request) -> dict[str, Any]:
        """Nothing is sent anywhere, so this is what the model is given to make its prompts from."""
        history = [{"kind": type(entry).__name__, **asdict(entry)} for entry in request.history]
        body: dict[str, Any] = {"model": self._repo}
        if request.schema is None:
            body |= {"tools": list(map(asdict, request.tools)), "history": history}
        else:
            body |= {
                "instructions": request.instructions,
                "history": history,
                "schema": request.schema,
            }
        return json.loads(json.dumps(body))  # Tuples become lists.

    def reply(self, request: Request, listener: Listener) -> Reply:
        if request.schema is None:
            request = _as_understood(request)
            if text := report_without_model(request):
                listener.text(text)
                return Reply(text=text)
        engine = self._await_engine(request.tools, listener)
        with self._turn(listener), patterns.time_limit():
            engine.heartbeat = lambda: listener.text("")
            try:
                if request.schema is not None:
                    return answer_in_json(engine, request, request.schema, listener.text)
                return respond(engine, request, listener.text, datetime.now().astimezone().date())
            except (EngineError, httpx2.HTTPError) as error:
                engine.close()  # The next reply starts a new one.
                raise errors.STOPPED.error(_cause(error), usage=Usage()) from error

    def close(self) -> None:
        """Free the engine's memory before this process ends."""
        if self._loading and not self._loading.exception():
            self._loading.result().close()

    def _start(self, tools: Sequence[ToolSpec]) -> Future[Engine]:
        with self._loading_lock:
            loading = self._loading
            if loading is None or (
                loading.done() and (loading.exception() or not loading.result().is_running)
            ):
                self._note = "Starting the built-in model"
                self._loading = loading = Future()
                threading.Thread(
                    target=self._load, args=(loading, tools), name="built-in model", daemon=True
                ).start()
            return loading

    def _load(self, loading: Future[Engine], tools: Sequence[ToolSpec]) -> None:
        problem, subject, engine = errors.NOT_LOADED, "", None
        try:
            from chat.llm.builtin.runtime.weights import ensure_weights  # Slow to import.

            paths = []
            for repo in (self._repo, EMBEDDER_REPO):
                problem, subject = errors.NOT_DOWNLOADED, f"{repo}: "
                paths.append(ensure_weights(repo, self._cache_dir, self._report))
            problem, subject = errors.NOT_LOADED, ""
            self._report("Loading the built-in model")
            engine = Engine(*paths)
            self._report("Warming up the built-in model")
            warm_up(engine, tools)
        except Exception as error:  # Whatever it was, the replies that wait must hear of it.
            if engine:
                engine.close()
            failure = problem.error(subject + _cause(error))
            self._report(str(failure))
            loading.set_exception(failure)
        else:
            self._report("The built-in model is ready")
            loading.set_result(engine)

    def _report(self, note: str) -> None:
        # The terminal hears of every tenth percent.
        before, now = (re.sub(r"\d%", "%", text) for text in (self._note, note))
        self._note = note
        if now != before:
            print(note, file=sys.stderr, flush=True)

    def _await_engine(self, tools: Sequence[ToolSpec], listener: Listener) -> Engine:
        loading = self._start(tools)
        if not loading.done():
            while not loading.done():
                listener.progress(self._note)
                wait([loading], POLL_SECONDS)
            listener.progress("")
        return loading.result()

    @contextmanager
    def _turn(self, listener: Listener) -> Iterator[None]:
        has_waited = False
        while not self._engine_lock.acquire(timeout=POLL_SECONDS):
            has_waited = True
            listener.progress("The built-in model is answering someone else")
        try:
            if has_waited:
                listener.progress("")
            yield
        finally:
            self._engine_lock.release()


def _as_understood(request: Request) -> Request:
    """It would take prefetched results for its answer, and has no use for notes.

    A required tool is its only choice.
    """
    history = [
        one
        for one in request.history
        if not isinstance(one, Note) and getattr(one, "origin", "") != PREFETCHED
    ]
    named = [tool for tool in request.tools if tool.name == request.must_call]
    return replace(request, history=history, tools=named or request.tools)


def _cause(error: Exception) -> str:
    """An address is left out: it may be signed, or hold a proxy's password."""
    line = next(iter(str(error).strip().splitlines()), type(error).__name__)
    return re.sub(r"\b\w+://[^\s']+", "…", line)[:200]
