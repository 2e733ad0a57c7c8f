"""Running one tool call. The only caller of the backends."""

import traceback
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Any

from audit.lib.text import storable, to_json
from tools_admin.definitions.proposal import Proposal
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import CatalogError, InDoubt, TryAgain, Unavailable
from tools_admin.lib import json_input, threads
from tools_admin.models import Source, ToolVersion, User
from tools_admin.sources import answers
from tools_admin.sources.http import backend as http_backend
from tools_admin.sources.mcp import backend as mcp_backend
from tools_admin.sources.python import backend as python_backend

MAX_BYTES = 5_000_000
ERROR_LENGTH = 2000
TRY_DIFFERENTLY = "Nothing was changed. Try again differently, or tell the user."
DO_NOT_RETRY = "The service is unavailable. Do not retry; tell the user."
BEING_CHECKED = (
    "It is not known whether this took effect. Do not retry. Tell the user that staff are checking."
)


@dataclass(frozen=True)
class Result:
    """How a call ended. `error` is for people, `advice` for the model, `detail` for staff."""

    status: str
    value: Any = None
    error: str = ""
    advice: str = ""
    detail: str = ""


def in_doubt(definition: Definition, error: str, detail: str = "") -> Result:
    """A read that went wrong has simply failed. Anything else may have happened all the same."""
    detail = storable(detail)
    if definition.is_read:
        return Result("failed", error=error, advice=DO_NOT_RETRY, detail=detail)
    return Result("unknown", error=error, advice=BEING_CHECKED, detail=detail)


def timed_out(definition: Definition) -> Result:
    return in_doubt(definition, f"The tool did not answer within {definition.timeout:g} seconds.")


def run(version: ToolVersion, user: User, arguments: dict[str, Any], key: str) -> Result:
    """Block until the tool returns. The caller keeps the time, since a thread cannot be killed."""
    definition = version.definition
    try:
        if version.source:
            backend = mcp_backend if definition.remote else http_backend
            value, cut = backend.call(
                version.source.access(), definition, arguments, key, MAX_BYTES
            )
        else:
            returned = python_backend.call(definition, arguments, python_backend.Context(user, key))
            json_input.check_depth(returned)
            value, cut = answers.passed_on(returned, definition.keep, max_bytes=MAX_BYTES)
    except TryAgain as error:
        return Result("failed", error=reason_given(error), advice=TRY_DIFFERENTLY)
    except Unavailable as error:
        return Result("failed", error=reason_given(error), advice=DO_NOT_RETRY)
    except InDoubt as error:
        return in_doubt(definition, str(error), error.detail)
    except (Exception, SystemExit):
        return in_doubt(definition, "The tool hit an internal error.", traceback.format_exc())
    if cut:
        value = {"note": f"Only the first {MAX_BYTES:,} bytes were read.", "beginning": value}
    return Result("done", value)


def run_within_timeout(version: ToolVersion, user: User, arguments: dict[str, Any]) -> Result:
    """For a read that a page is waiting for, outside any turn."""
    assert version.definition.is_read
    version = ToolVersion.objects.select_related("source").get(pk=version.pk)
    threads.release_connection()
    running = threads.in_background(run, version, user, arguments, "")
    finished = wait([running], version.definition.timeout).done
    return running.result() if finished else timed_out(version.definition)


def describe(version: ToolVersion, arguments: dict[str, Any]) -> str:
    """What `run` would send. Nothing is sent, and no secret is shown."""
    definition = version.definition
    if version.source and definition.request:
        return http_backend.describe(version.source.connection, definition, arguments)
    return f"{definition.remote or definition.function} {to_json(arguments, indent=2)}"


def ask_for_tools(source: Source) -> list[Proposal]:
    threads.release_connection()
    try:
        return mcp_backend.propose(source.access())
    except Unavailable as error:
        raise CatalogError(str(error)) from None


def reason_given(error: Exception) -> str:
    return storable(str(error))[:ERROR_LENGTH] or "The tool gave no reason."
