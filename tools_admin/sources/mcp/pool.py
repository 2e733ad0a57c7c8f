"""The sessions that this process keeps: at most one for each user of each source."""

import atexit
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from django.conf import settings

from tools_admin.definitions.auth import PERSONAL
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.models import Credential, Source, User
from tools_admin.sources.mcp.identity import Identity

if TYPE_CHECKING:  # It imports the SDK, which a process that is only stopping does not need.
    from tools_admin.sources.mcp.session import Session

SWEEP_SECONDS = 1
CLOSING_SECONDS = 3


@dataclass(eq=False)
class Kept:
    session: "Session"
    source: int | None
    user: int | None
    # Digests of the source's settings with their secrets, and of who the user is to the server.
    settings: str
    person: str
    calls: int = 0
    # Once it is retired it takes no more calls, and it is closed when its last one ends.
    is_retired: bool = False
    last_used: float = field(default_factory=time.monotonic)


kept: list[Kept] = []
closing: list["Session"] = []
lock = threading.Lock()
sweeping = threading.Event()


@contextmanager
def borrowed(identity: Identity, start: Callable[[], "Session"], *, keep: bool) -> Iterator[Kept]:
    """The caller's own session, or a new one. The lock is never held while anything is awaited."""
    access, caller = identity.access, identity.access.caller
    source, user = (caller.source.pk, caller.user.pk) if caller else (None, None)
    keep = keep and user is not None
    written, person = digest(access.connection.model_dump()), identity.person
    with lock:
        for other in kept:
            if other.source == source:
                is_outdated = other.user == user and other.person != person
                other.is_retired |= is_outdated or other.settings != written
        tidy()
        own = (one for one in kept if (one.source, one.user) == (source, user))
        entry = next((one for one in own if keep and not one.is_retired), None)
        if not entry:
            kept.append(entry := Kept(start(), source, user, written, person, is_retired=not keep))
        entry.calls += 1
        tidy()
        if not sweeping.is_set():
            threading.Thread(target=sweep, name="mcp-sweeper", daemon=True).start()
            sweeping.set()
    try:
        yield entry
    finally:
        with lock:
            entry.calls, entry.last_used = entry.calls - 1, time.monotonic()
            tidy()
        if not keep:
            entry.session.thread.join(CLOSING_SECONDS)


def tidy() -> None:
    """Close what is retired, idle for too long, or over the cap. Call it with the lock."""
    too_old = time.monotonic() - settings.AGENTSITE_MCP_IDLE_SECONDS
    for one in kept:
        one.is_retired |= one.session.has_ended or (not one.calls and one.last_used <= too_old)
    usable = [one for one in kept if not one.is_retired]
    idle = sorted((one for one in usable if not one.calls), key=lambda one: one.last_used)
    for one in idle[: max(0, len(usable) - settings.AGENTSITE_MCP_SESSIONS)]:
        one.is_retired = True
    closing[:] = [session for session in closing if session.thread.is_alive()]
    for one in [one for one in kept if one.is_retired and not one.calls]:
        kept.remove(one)
        closing.append(one.session)
        one.session.close()


def sweep() -> None:
    while True:
        time.sleep(SWEEP_SECONDS)
        with lock:
            tidy()
            if not kept:
                return sweeping.clear()


def close_unwanted() -> None:
    """Close the sessions of removed sources, deactivated users and disconnected accounts."""
    with lock:
        entries = [one for one in kept if not one.is_retired]
    if not entries:
        return
    source_ids = {one.source for one in entries if one.source}
    user_ids = {one.user for one in entries if one.user}
    sources = set(Source.objects.filter(pk__in=source_ids).values_list("pk", flat=True))
    users = set(User.objects.filter(pk__in=user_ids, is_active=True).values_list("pk", flat=True))
    accounts = set(Credential.objects.filter(user__in=users).values_list("source", "user"))
    with lock:
        for one in entries:
            is_personal = isinstance(one.session.connection.auth, PERSONAL)
            is_connected = not is_personal or (one.source, one.user) in accounts
            one.is_retired |= not (one.source in sources and one.user in users and is_connected)
        tidy()


@atexit.register
def close_all(seconds: float = CLOSING_SECONDS) -> None:
    """Say goodbye to the servers. A program that outlasts this is ended by its watchdog."""
    deadline = time.monotonic() + seconds
    # A signal's handler may have interrupted the thread that has the lock.
    if not (kept or closing) or not lock.acquire(timeout=seconds):
        return
    try:
        for one in kept:
            one.is_retired = True
        tidy()
        sessions = list(closing)
    finally:
        lock.release()
    for session in sessions:
        session.thread.join(max(0, deadline - time.monotonic()))
