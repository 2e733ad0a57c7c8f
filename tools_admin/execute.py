"""Running one tool call. The only caller of the backends."""

import traceback
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Any, Literal

from django.utils.translation import gettext, gettext_noop

from audit.lib.text import storable
from tools_admin import error_texts
from tools_admin.definitions.connection import Caller
from tools_admin.definitions.proposal import Proposal
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import (
    CatalogError,
    InDoubt,
    NotConnected,
    NotStarted,
    TryAgain,
    Unavailable,
)
from tools_admin.lib import threads
from tools_admin.models import Source, ToolVersion, User
from tools_admin.sources import last_check, places, questions
from tools_admin.sources.base import Call, Context
from tools_admin.sources.registry import kind_of
from tools_admin.sources.returned_files import Returned

Status = Literal[
    "done", "failed", "unknown", "invalid", "denied", "rejected", "cancelled", "expired"
]

MAX_BYTES = 5_000_000
ERROR_LENGTH = 2000
TRY_DIFFERENTLY = "Nothing was changed. Try again differently, or tell the user."
DO_NOT_RETRY = "The service is unavailable. Do not retry; tell the user."
MUST_CONNECT = "Nothing was changed. If you call it again, the user is asked to connect."
BEING_CHECKED = (
    "It is not known whether this took effect. Do not retry. Tell the user that staff are checking."
)


@dataclass(frozen=True)
class Result:
    """How a call ended. `error` is for people, `advice` for the model, `detail` for staff."""

    status: Status
    value: Any = None
    error: str = ""
    advice: str = ""
    detail: str = ""
    # It failed for want of the user's own credential, and changed nothing.
    is_not_connected: bool = False
    # The files that came with `value`, if any did.
    returned: Returned | None = None


def in_doubt(definition: Definition, error: str, detail: str = "") -> Result:
    """Return "failed" for a read, and "unknown" for a change, which may have taken effect."""
    detail = storable(detail)
    if definition.is_read:
        return Result("failed", error=error, advice=DO_NOT_RETRY, detail=detail)
    return Result("unknown", error=error, advice=BEING_CHECKED, detail=detail)


def timed_out(definition: Definition) -> Result:
    return in_doubt(definition, error_texts.TIMED_OUT % {"seconds": f"{definition.timeout:g}"})


def run(
    version: ToolVersion,
    user: User,
    arguments: dict[str, Any],
    key: str,
    approvers: tuple[str, ...] = (),
    ask: questions.Ask = questions.nobody_to_ask,
    may_send: last_check.MaySend = last_check.always,
) -> Result:
    """Block until the tool returns. The caller keeps the time, since a thread cannot be killed."""
    definition, source = version.definition, version.source
    try:
        context = Context(user, key)
        asked = Call(source, definition, arguments, context, MAX_BYTES, approvers, ask, may_send)
        with places.held(asked) as placed:
            value, cut = kind_of(source).run(placed)
    except TryAgain as error:
        return Result("failed", error=reason_given(error), advice=TRY_DIFFERENTLY)
    except NotConnected as error:
        why = reason_given(error)
        return Result("failed", error=why, advice=MUST_CONNECT, is_not_connected=True)
    except NotStarted as error:
        return Result("failed", error=str(error), advice=DO_NOT_RETRY, detail=error.detail)
    except Unavailable as error:
        return Result("failed", error=reason_given(error), advice=DO_NOT_RETRY)
    except InDoubt as error:
        return in_doubt(definition, str(error), error.detail)
    except (Exception, SystemExit):
        return in_doubt(
            definition, gettext_noop("The tool hit an internal error."), traceback.format_exc()
        )
    if cut:
        value = {"note": f"Only the first {MAX_BYTES:,} bytes were read.", "beginning": value}
    returned = asked.returned
    return Result("done", value, returned=returned if returned.files or returned.whole else None)


def run_within_timeout(version: ToolVersion, user: User, arguments: dict[str, Any]) -> Result:
    """Run a read that a page is waiting for, and give up at the tool's timeout."""
    assert version.definition.is_read
    version = ToolVersion.objects.select_related("source").get(pk=version.pk)
    threads.release_connection()
    running = threads.in_background(run, version, user, arguments, "")
    finished = wait([running], version.definition.timeout).done
    return running.result() if finished else timed_out(version.definition)


def describe(version: ToolVersion, arguments: dict[str, Any]) -> str:
    """What `run` would send. Nothing is sent, and no secret is shown."""
    return kind_of(version.source).describe(version.source, version.definition, arguments)


def ask_for_tools(source: Source, user: User | None = None) -> list[Proposal]:
    """A source that acts as its user can be asked only for a user."""
    threads.release_connection()
    try:
        return kind_of(source).propose(source.access(Caller(source, user) if user else None))
    except NotConnected:
        said = gettext("%(user)s must first connect their own account to %(source)s.")
        raise CatalogError(said % {"user": user, "source": source}) from None
    except NotStarted as error:
        raise CatalogError(f"{error_texts.translated(str(error))} {error.detail}".strip()) from None
    except Unavailable as error:
        raise CatalogError(error_texts.translated(str(error))) from None


def reason_given(error: Exception) -> str:
    return storable(str(error))[:ERROR_LENGTH] or gettext_noop("The tool gave no reason.")
