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
from chat.llm.builtin import intent, next_step, notes
from chat.llm.builtin.checks import checked_reply, fixed_words
from chat.llm.builtin.intent import Intent
from chat.llm.builtin.runtime.launch import cause, launch
from chat.llm.builtin.runtime.machine import DEFAULT_REPO
from chat.llm.builtin.runtime.prompts import Prompts, digest
from chat.llm.builtin.runtime.server import WINDOW, OnTokens, Server
from chat.llm.protocol import Listener, Model, Reply, Request, Usage

POLL_SECONDS = 0.5
MOST_INTENTS = 100
WORTH_A_NOTE = 150  # tokens to read


class Running:
    """A server that is up, and the ways to it."""

    def __init__(self, server: Server) -> None:
        self.server, self.prompts = server, Prompts(server)
        self.adapter = adapter_for(server.address, server.key)
        self.intents: dict[str, Intent] = {}

    def read(
        self, request: Request, listener: Listener, ruled_out: Collection[str]
    ) -> tuple[Request, str]:
        """Have the request read, with progress shown.

        Return it with the next step chosen, and what the model thought, if it has just done so.
        """

        def on_tokens(note: str, done: int, total: int) -> None:
            listener.progress(notes.with_share(note, done, total) if total > WORTH_A_NOTE else "")

        def choose(names: list[str]) -> str:
            return self.server.choose(prompt + next_step.OPENING, names, on_reading)

        def opens_a_call() -> bool:
            written = self.server.go_on(prompt, on_reading, preserved_tokens=[next_step.CALL])
            return written == next_step.CALL

        on_reading = partial(on_tokens, notes.READING)
        self.prompts.load(self.body_of(request), partial(on_tokens, notes.READING_TOOLS))
        found, is_new = self.intent_of(request, on_reading)
        request = intent.with_translation(request, found) if found else request
        thought = str(found) if is_new else ""
        if not (prompt := self.server.prompt_of(self.body_of(request))):
            return request, thought  # It is left for the adapter to send and explain.
        if request.must_call is True:
            chosen = choose([tool.name for tool in request.tools])
        elif found and next_step.is_open(request):
            chosen = next_step.next_step(request, found.tool, ruled_out, choose, opens_a_call)
        else:
            self.server.go_on(prompt, on_reading)
            return request, thought
        return replace(request, must_call=chosen or request.must_call), thought

    def body_of(self, request: Request) -> dict[str, Any]:
        return self.adapter.body_for(replace(request, must_call=False))

    def intent_of(self, request: Request, on_tokens: OnTokens) -> tuple[Intent | None, bool]:
        """And whether it is new. One that was forgotten comes out the same again."""
        asked = intent.up_to_the_message(request)
        if request.schema is not None or not (request.tools and asked.history):
            return None, False
        prompt = self.server.prompt_of(self.body_of(asked))
        if (key := digest(prompt)) in self.intents or not prompt:
            return self.intents.get(key), False
        if not (found := intent.intent_in(prompt, request, self.server, on_tokens)):
            return None, False
        self.intents = dict([*self.intents.items(), (key, found)][-MOST_INTENTS:])
        return found, True

    def write(self, request: Request, listener: Listener, *, is_forced: bool) -> Reply:
        """If all that it would call has just been called, it answers instead."""
        reply = self.adapter.reply(request, listener)
        if is_forced or not reply.calls:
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
                chosen, thought = running.read(request, listener, ruled_out)
            except httpx2.HTTPError as error:
                running.server.close()  # The next reply starts a new one.
                raise errors.STOPPED.error(cause(error), usage=Usage()) from error
            listener.progress("")
            reply = running.write(chosen, listener, is_forced=bool(request.must_call))
            return replace(reply, reasoning=f"{thought}\n{reply.reasoning}".strip())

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
