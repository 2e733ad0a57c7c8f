"""The requests of one call or one listing, made from the caller's own thread, which keeps time."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from queue import Empty
from typing import Any, TypeVar

from mcp import MCPError
from mcp.shared.exceptions import ConnectionClosedError

from tools_admin.definitions.connection import Access
from tools_admin.sources import last_check, questions
from tools_admin.sources.mcp import inputs, pool
from tools_admin.sources.mcp.identity import Identity
from tools_admin.sources.mcp.session import Asked, Session
from tools_admin.sources.mcp.wire import Wire
from tools_admin.sources.personal import sending
from tools_admin.sources.transport import LATE_SECONDS

T = TypeVar("T")

PROBE_SECONDS = 5
MAX_QUESTIONS = 10
# The session is as good as it was after these.
PASSING_REFUSALS = {401, 429}


class Exchange:
    session: Session
    # The latest request, which is the one to look at after a failure.
    wire: Wire

    def __init__(
        self,
        access: Access,
        timeout: float,
        max_bytes: int,
        *,
        is_read: bool = True,
        ask: questions.Ask = questions.nobody_to_ask,
        may_send: last_check.MaySend = last_check.always,
    ) -> None:
        started = time.monotonic()
        self.max_bytes, self.is_read, self.ask_user = max_bytes, is_read, ask
        self.may_send = may_send
        # Getting ready must fail before the timeout, while it is certain that nothing was sent.
        self.ready_by = started + timeout / 2
        self.connect_seconds = min(10, timeout / 3)
        self.deadline = started + timeout + (0 if is_read else LATE_SECONDS)
        self.questions_left = MAX_QUESTIONS
        # Whether the server has taken the call up, whatever becomes of later requests.
        self.is_under_way = False
        self.identity = Identity(access)
        self.identity.current()

    @property
    def secrets(self) -> list[str]:
        link = self.session.link
        return [*self.identity.secrets, *link.identity.secrets, *link.handshake.identity.secrets]

    @property
    def is_sent(self) -> bool:
        return self.is_under_way or (self.wire.is_call and self.wire.is_sent)

    def run(self, work: Callable[[], T], *, keep: bool) -> T:
        """Do the work in a session. If a kept one proves to be lost, do it in another."""
        for is_last in (False, True):
            with pool.borrowed(self.identity, self.new_session, keep=keep) as kept:
                self.session, self.wire = kept.session, kept.session.link.handshake
                was_open = self.session.opened.done() and self.wire.identity is not self.identity
                try:
                    self.get_ready(was_open and kept.calls == 1)
                    return work()
                except Exception as error:
                    kept.is_retired |= not self.is_session_usable()
                    if self.wire.scope_needed:
                        sending.needs_scope(self.identity.access, self.wire.scope_needed)
                    if self.wire.status == 401:
                        is_change = self.is_sent and not self.is_read
                        is_safe = self.wire.identity.refused(is_change=is_change)
                    else:
                        is_safe = was_open and kept.is_retired and self.was_lost(error)
                    if is_last or not (is_safe and self.can_start_again()):
                        raise
            self.identity.current()
        raise AssertionError("The last attempt returns or raises.")

    def new_session(self) -> Session:
        return Session(self.identity, self.connect_seconds)

    def get_ready(self, was_idle: bool) -> None:
        try:
            self.session.opened.result(max(0, self.ready_by - time.monotonic()))
        except TimeoutError:
            self.session.link.is_abandoned = True
            raise
        # A change that was written to a dead stream would be in doubt.
        if was_idle and self.session.link.has_one_stream and not self.is_read:
            self.probe()

    def probe(self) -> None:
        """Send something harmless. Any answer of the server's own shows that it is there."""
        method = "server/discover" if self.session.is_current_revision else "ping"
        now = time.monotonic()
        try:
            self.request(method, {}, until=now + min(PROBE_SECONDS, (self.ready_by - now) / 2))
        except MCPError as error:
            if not self.is_servers_word(error):
                raise

    def is_servers_word(self, error: BaseException) -> bool:
        is_answer = isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError)
        return is_answer and self.wire.status < 300

    def is_session_usable(self) -> bool:
        link = self.session.link
        if not self.wire.is_sent or link.is_abandoned or self.session.has_ended:
            return False
        return self.wire.status < 300 or self.wire.status in PASSING_REFUSALS

    def can_start_again(self) -> bool:
        return not self.is_under_way and time.monotonic() < self.ready_by

    def was_lost(self, error: Exception) -> bool:
        """Whether the session failed in a way that makes it safe to try in a new one."""
        if self.wire.status >= 300:
            return self.session.link.is_stateful and self.is_forgotten()
        return not self.is_sent or (self.is_read and isinstance(error, ConnectionClosedError))

    def is_forgotten(self) -> bool:
        """A server that does not know the session has not looked at the call.

        It should say so with a 404. Many say 400, and then say it to anything else as well.
        """
        refused = self.wire
        if refused.status != 400:
            return refused.status == 404
        with suppress(Exception):
            self.probe()
        probed, self.wire = self.wire, refused
        return probed is not refused and probed.status == 400

    def request(
        self,
        method: str,
        params: dict[str, Any],
        *,
        headers: dict[str, str] | None = None,
        is_call: bool = False,
        until: float | None = None,
        max_bytes: int | None = None,
    ) -> dict[str, Any]:
        """Return the result as the server gave it. Questions are put to the user meanwhile."""
        self.identity.current()
        self.wire = wire = Wire(
            self.identity,
            self.max_bytes if max_bytes is None else max_bytes,
            self.connect_seconds,
            method,
            params,
            headers or {},
            is_call=is_call,
            can_repeat=self.is_read or not (is_call or method == "tasks/update"),
            may_send=self.may_send if is_call and not self.is_under_way else last_check.always,
        )
        is_answered = False
        self.session.send(wire)
        try:
            while isinstance(event := self.next_event(until or self.deadline), Asked):
                self.is_under_way = True
                event.answer.set_result(self.ask(event.params, event.is_withdrawn))
            if isinstance(event, BaseException):
                is_answered = self.is_servers_word(event) or 400 <= wire.status < 500
                raise event
            is_answered = True
            self.is_under_way |= is_call
            return event
        finally:
            self.session.forget(wire, is_answered=is_answered)

    def next_event(self, until: float) -> Any:
        try:
            return self.wire.events.get(timeout=max(0, until - time.monotonic()))
        except Empty:
            raise TimeoutError from None

    def pause(self, seconds: float) -> None:
        if time.monotonic() + seconds > self.deadline:
            raise TimeoutError
        time.sleep(seconds)

    def ask(self, params: Any, is_withdrawn: Callable[[], bool] = lambda: False) -> dict[str, Any]:
        """The user's answer to a request for input. The clock stands still until it comes."""
        self.questions_left -= 1
        question = inputs.question_in(params, self.secrets)
        if not question or self.questions_left < 0:
            return {"action": "cancel"}
        began = time.monotonic()
        answer = self.ask_user(replace(question, is_withdrawn=is_withdrawn))
        self.deadline += time.monotonic() - began
        return inputs.reply_to(question, answer)
