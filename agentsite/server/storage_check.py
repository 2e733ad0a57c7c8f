"""Noticing, at the start and in the health check, a process that lacks the site's files."""

import time
from concurrent.futures import Future

from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError

from tools_admin.lib import threads
from tools_admin.storage import StorageError, mark
from tools_admin.storage.errors import NotShared

TRUST_SECONDS, WAIT_SECONDS = 5, 1
NOT_SHARED = "this machine does not share the site's files"
UNREACHABLE = "the storage of files cannot be reached"

asked_at = -float("inf")
asking: Future[str] | None = None


def require_shared() -> None:
    """A storage that is only down is logged, and stops nothing: chats work without it."""
    if ask() == NOT_SHARED:
        raise ImproperlyConfigured(
            "This site's files are in another storage than this process has. Give every machine "
            "the same AGENTSITE_STORAGE_URL, or the same files/ in its data folder, with all the "
            "files in it. Only if they are lost, run `agentsite acceptstorage`."
        )


def ask() -> str:
    try:
        mark.check()
    except NotShared:
        return NOT_SHARED
    except StorageError:
        return UNREACHABLE
    return ""


def problem() -> str:
    """Anyone may ask, so an answer is trusted for a few seconds. A probe must not hang on it."""
    global asked_at, asking
    if not asking or (asking.done() and time.monotonic() - asked_at > TRUST_SECONDS):
        asked_at, asking = time.monotonic(), threads.in_background(ask)
    threads.release_connection()
    try:
        return asking.result(WAIT_SECONDS)
    except (TimeoutError, DatabaseError):
        return UNREACHABLE
