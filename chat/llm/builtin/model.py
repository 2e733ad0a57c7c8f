"""The built-in model: it starts llama.cpp's server in the background, and takes turns on it."""

import threading
from collections.abc import Collection, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import httpx2

from chat.llm import errors
from chat.llm.builtin import next_step, notes
from chat.llm.builtin.checks import checked_reply, fixed_words
from chat.llm.builtin.runtime.launch import cause, launch
from chat.llm.builtin.runtime.machine import DEFAULT_REPO
from chat.llm.builtin.runtime.prompts import Prompts
from chat.llm.builtin.runtime.server import WINDOW, Server
from chat.llm.protocol import Listener, Model, Reply, Request, Usage

POLL_SECONDS = 0.5
WORTH_A_NOTE = 150  # tokens to read


class Running:
    """A server that is up, and the ways to it."""

    def __init__(self, server: Server) -> None:
        self.server, self.prompts = server, Prompts(server)
        self.adapter = adapter_for(server.address, server.key)

    def read(self, request: Request, listener: Listener, choices: list[str]) -> str:
        """Have the request read, with progress shown, and return the choice, if there is one."""

        def on_tokens(note: str, done: int, total: int) -> None:
            listener.progress(notes.with_share(note, done, total) if total > WORTH_A_NOTE else "")

        body = self.adapter.body_for(replace(request, must_call=False))
        self.prompts.load(body, partial(on_tokens, notes.READING_TOOLS))
        on_reading = partial(on_tokens, notes.READING)
        if choices:
            return self.server.choose(body, next_step.OPENING, choices, on_reading)
        self.server.read(body, on_reading)
        return ""

    def write(self, request: Request, listener: Listener, chosen: str) -> Reply:
        """If all that it would call has just been called, it answers instead."""
        reply = self.adapter.reply(
            replace(request, must_call=chosen or request.must_call), listener
        )
        if request.must_call or not reply.calls:
            return reply
        if calls := next_step.new_calls(reply.calls, request):
            return replace(reply, calls=calls)
        answer = next_step.answer_among(request.tools).name
        return self.adapter.reply(replace(request, must_call=answer, wanted=None), listener)


class BuiltInModel:
    def __init__(
        self,
        repo: str = DEFAULT_REPO,
        cache_dir: Path | None = None,
        threads: int = 0,
        translate: fixed_words.Translate = lambda sentence, language: sentence,
    ) -> None:
        self.repo, self.cache_dir, self.threads = repo, cache_dir, threads
        self.translate = translate
        self.loading: Future[Running] | None = None
        self.loading_lock = threading.Lock()
        self.server_lock = threading.Lock()
        self.report = notes.Terminal()

    @cached_property
    def unconnected(self) -> Model:
        return adapter_for()

    def window(self) -> int | None:
        return WINDOW

    def body_for(self, request: Request) -> dict[str, Any]:
        """It does not wait for the server."""
        return self.unconnected.body_for(request)

    def reply(self, request: Request, listener: Listener) -> Reply:
        return checked_reply.reply(self.ask, request, listener, self.translate)

    def ask(self, request: Request, listener: Listener, ruled_out: Collection[str]) -> Reply:
        running = self.await_server(listener)
        with self.exclusive_use(listener):
            try:
                chosen = running.read(request, listener, next_step.choices(request, ruled_out))
            except httpx2.HTTPError as error:
                running.server.close()  # The next reply starts a new one.
                raise errors.STOPPED.error(cause(error), usage=Usage()) from error
            listener.progress("")
            return running.write(request, listener, chosen)

    def close(self) -> None:
        """Free the server's memory before this process ends."""
        if self.loading and not self.loading.exception():
            self.loading.result().server.close()

    def prepare(self, first: Request | None = None) -> Future[Running]:
        """Start to download, convert and load, unless that is under way or done.

        The tools and instructions of `first` are then read ahead.
        """
        with self.loading_lock:
            loading = self.loading
            if loading is None or (
                loading.done() and (loading.exception() or not loading.result().server.is_running)
            ):
                self.report.note = notes.STARTING
                self.loading = loading = Future()
                threading.Thread(
                    target=self.load, args=(loading, first), name="built-in model", daemon=True
                ).start()
            return loading

    def load(self, loading: Future[Running], first: Request | None) -> None:
        def on_tokens(done: int, total: int) -> None:
            self.report(notes.with_share(notes.READING_TOOLS, done, total))

        try:
            running = Running(launch(self.repo, self.report, self.cache_dir, self.threads))
            if first:
                with suppress(httpx2.HTTPError):  # The first reply will meet it too, and tell.
                    running.prompts.load(running.adapter.body_for(first), on_tokens)
        except Exception as error:  # Whatever it was, the replies that wait must hear of it.
            self.report(str(error))
            loading.set_exception(error)
        else:
            self.report(notes.READY)
            loading.set_result(running)

    def await_server(self, listener: Listener) -> Running:
        loading = self.prepare()
        while not loading.done():
            listener.progress(self.report.note)
            wait([loading], POLL_SECONDS)
        return loading.result()

    @contextmanager
    def exclusive_use(self, listener: Listener) -> Iterator[None]:
        while not self.server_lock.acquire(timeout=POLL_SECONDS):
            listener.progress(notes.BUSY)
        try:
            yield
        finally:
            self.server_lock.release()


def adapter_for(*where: str) -> Model:
    from chat.llm.builtin.adapter import Adapter  # The openai package takes a second to import.

    return Adapter(*where)
