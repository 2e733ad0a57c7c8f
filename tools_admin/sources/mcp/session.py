"""One session with a server, through the SDK. It has a thread and an event loop of its own."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import anyio
from mcp import Client, ClientSession, types
from mcp.client.extension import advertise
from mcp.shared.exceptions import ConnectionClosedError

from tools_admin.sources.mcp import over_http, stdio
from tools_admin.sources.mcp.identity import Identity
from tools_admin.sources.mcp.wire import EXACT, HANDSHAKE_BYTES, Link, Wire, current

TASKS = "io.modelcontextprotocol/tasks"
# How a server of the older kind answers a POST to the address of its event stream.
MAY_BE_OLD_SSE = {400, 404, 405}
LOOK_AGAIN_SECONDS = 0.02

# The SDK's warnings quote addresses and messages, either of which may hold a secret.
for logger in ("mcp.client", "mcp.shared", "client"):
    logging.getLogger(logger).setLevel(logging.CRITICAL)


@dataclass
class RawResult(Exception):
    """Carries a result past the SDK's checks, which refuse all of it for one odd part."""

    result: dict[str, Any]


@dataclass
class Asked:
    """A server's request for input, on its way to the thread of the call that it belongs to."""

    params: dict[str, Any]
    wire: Wire
    answer: Future[dict[str, Any]] = field(default_factory=Future)
    is_awaited: bool = True

    def is_withdrawn(self) -> bool:
        """The server has taken it back, or has ended the call without its answer."""
        return not self.is_awaited or self.wire.has_ended


def closed() -> Exception:
    return ConnectionClosedError(types.CONNECTION_CLOSED, "Connection closed")


def innermost(error: BaseException) -> BaseException:
    if isinstance(error, BaseExceptionGroup):
        return innermost(error.exceptions[0])
    return error.__cause__ or error if isinstance(error, ConnectionClosedError) else error


class Session:
    """It begins to open at once. Any thread may use it, and requests run side by side."""

    sdk: ClientSession

    def __init__(self, identity: Identity, connect_seconds: float) -> None:
        handshake = Wire(identity, HANDSHAKE_BYTES, connect_seconds)
        self.link = Link(handshake, identity.outside_the_call())
        self.connection = identity.access.connection
        self.capabilities: dict[str, Any] = {}
        # The tools that run only as tasks, once that has been asked.
        self.task_tools: set[str] | None = None
        self.opened: Future[None] = Future()
        self.is_closing = False
        self.running: set[Wire] = set()
        self.requests: set[asyncio.Task[None]] = set()
        self.open_questions = 0
        self.loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=self.run, name="mcp-session", daemon=True)
        self.thread.start()

    @property
    def has_ended(self) -> bool:
        return self.is_closing or self.link.ended.is_set()

    @property
    def is_current_revision(self) -> bool:
        return self.sdk.discover_result is not None

    def close(self) -> None:
        """It does not wait: join `thread` for that."""
        self.is_closing = True
        with suppress(RuntimeError):  # The loop has ended already.
            self.loop.call_soon_threadsafe(self.link.ended.set)

    def send(self, wire: Wire) -> None:
        """Its outcome comes to `wire.events`. Call `forget` after that, or to stop waiting."""
        self.running.add(wire)
        self.link.unasked_bytes = 0
        with suppress(RuntimeError):
            self.loop.call_soon_threadsafe(self.begin, wire)
        if self.loop.is_closed():
            wire.events.put(closed())

    def forget(self, wire: Wire, *, is_answered: bool) -> None:
        wire.give_up()
        self.link.is_abandoned |= wire.is_sent and not is_answered
        self.running.discard(wire)

    def run(self) -> None:
        error: BaseException = closed()
        try:
            with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
                runner.run(self.live())
        except BaseException as raised:
            error = innermost(raised)
        self.is_closing = True
        if not self.opened.done():
            self.opened.set_exception(error)
        for wire in list(self.running):
            wire.events.put(closed())

    async def live(self) -> None:
        async with anyio.create_task_group() as self.tasks:
            self.tasks.start_soon(self.connect)
            await self.link.ended.wait()
            if not self.opened.done():
                self.tasks.cancel_scope.cancel()

    async def connect(self) -> None:
        address, link = self.connection.base_url, self.link
        if self.connection.command:
            return await self.serve(stdio.connected(self.connection, link))
        try:
            await self.serve(over_http.streamable(address, link))
        except Exception:
            if self.opened.done() or link.handshake.status not in MAY_BE_OLD_SSE:
                raise
            with suppress(over_http.NotOldSse):
                return await self.serve(over_http.old_sse(address, link), mode="legacy")
            raise

    async def serve(self, transport: Any, mode: str = "auto") -> None:
        # With no callbacks for them, the server is granted no sampling and no roots.
        client = Client(
            transport,
            mode=mode,
            middleware=[self.intercept],
            elicitation_callback=self.elicit,
            extensions=[advertise(TASKS)],
            cache=None,
        )
        async with client:
            self.sdk = client.session
            self.opened.set_result(None)
            await self.link.ended.wait()
            # Whatever happens in closing, it does not go on for ever.
            self.tasks.cancel_scope.deadline = anyio.current_time() + 5
        self.tasks.cancel_scope.cancel()

    async def intercept(self, message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        result = await call_next(message)
        if message.is_notification:
            return result
        if current.get():
            raise RawResult(result)
        if isinstance(result.get("capabilities"), dict):
            self.capabilities = result["capabilities"]
        return result

    def begin(self, wire: Wire) -> None:
        if self.link.ended.is_set():
            wire.events.put(closed())
        else:
            self.requests.add(task := self.loop.create_task(self.request(wire)))
            task.add_done_callback(self.requests.discard)

    async def request(self, wire: Wire) -> None:
        """Not through `Client.call_tool`, which answers some refusals by sending the call again."""
        current.set(wire)
        params = {key: value for key, value in wire.params.items() if key not in EXACT}
        try:
            request = types.Request[dict[str, Any], str](method=wire.method, params=params)
            await self.sdk.send_request(request, types.Result)
        except RawResult as carrier:
            self.link.unasked_bytes = 0
            wire.events.put(carrier.result)
        except Exception as error:
            wire.events.put(innermost(error))
        finally:
            wire.has_ended = True

    async def elicit(self, context: Any, params: types.ElicitRequestParams) -> types.ElicitResult:
        """A server of an earlier revision asks while a call is running."""
        self.open_questions += 1
        try:
            wire = current.get() or await self.asker()
            if not (wire and wire.can_ask and wire in self.running):
                return types.ElicitResult(action="cancel")
            current.set(wire)  # The answer goes with that call's headers.
            asked = Asked(params.model_dump(by_alias=True, mode="json", exclude_none=True), wire)
            wire.events.put(asked)
            try:
                # The server may take its question back, and the caller's thread will still answer.
                answer = await asyncio.shield(asyncio.wrap_future(asked.answer))
            finally:
                asked.is_awaited = False
            return types.ElicitResult.model_validate(answer)
        finally:
            self.open_questions -= 1

    async def asker(self) -> Wire | None:
        """Whose question this is, when it came on a stream that all requests share.

        It does not say. But the call that asked cannot end, so it is the one that is left.
        """
        wires = {wire for wire in list(self.running) if wire.is_sent and wire.can_ask}
        if self.open_questions >= len(wires) > 1:  # They would wait for one another.
            return None
        while len(wires) > 1 and not self.link.is_abandoned:
            await anyio.sleep(LOOK_AGAIN_SECONDS)
            wires &= self.running
        return wires.pop() if wires and not self.link.is_abandoned else None
