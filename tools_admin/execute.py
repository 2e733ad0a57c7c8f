"""Running one tool call. The only caller of the backends."""

import traceback
from dataclasses import dataclass
from typing import Any

from audit.text import map_strings, storable, to_json
from tools_admin import json_input
from tools_admin.backends import http, python
from tools_admin.definition import Definition
from tools_admin.errors import InDoubt, TryAgain, Unavailable
from tools_admin.models import ToolVersion, User

MAX_BYTES = 5_000_000
ERROR_LENGTH = 2000
TRY_DIFFERENTLY = "Nothing was changed. Try again differently, or tell the user."
DO_NOT_RETRY = "The service is unavailable. Do not retry; tell the user."
BEING_CHECKED = (
    "It is not known whether this took effect. Do not retry. Tell the user that staff are checking."
)


@dataclass(frozen=True)
class Result:
    """How a call ended. `error` is for people, `advice` for the model, `detail` for the log."""

    status: str
    value: Any = None
    error: str = ""
    advice: str = ""
    detail: str = ""


def in_doubt(definition: Definition, error: str, detail: str = "") -> Result:
    """A read that went wrong has simply failed. Anything else may have happened all the same."""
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
            value, cut = http.call(version.source.access(), definition, arguments, key, MAX_BYTES)
        else:
            value, cut = capped(python.call(definition, arguments, python.Context(user, key)))
    except TryAgain as error:
        return Result("failed", error=plain(error), advice=TRY_DIFFERENTLY)
    except Unavailable as error:
        return Result("failed", error=plain(error), advice=DO_NOT_RETRY)
    except InDoubt as error:
        return in_doubt(definition, str(error), error.detail)
    except (Exception, SystemExit):
        return in_doubt(definition, "The tool hit an internal error.", traceback.format_exc())
    if cut:
        value = {"note": f"Only the first {MAX_BYTES:,} bytes were read.", "beginning": value}
    return Result("done", map_strings(value, storable))


def capped(value: Any) -> tuple[Any, bool]:
    json_input.check_depth(value)
    encoded = to_json(value).encode()
    if len(encoded) <= MAX_BYTES:
        return value, False
    return encoded[:MAX_BYTES].decode(errors="ignore"), True


def plain(error: Exception) -> str:
    return storable(str(error))[:ERROR_LENGTH] or "The tool gave no reason."
