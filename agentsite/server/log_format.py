"""Log lines that hold no secret and nothing that anyone wrote.

An error's message, or a value that a library logs, may quote either. So they are left out, unless
the level is `debug`.
"""

import json
import logging
import os
import traceback
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from django.conf import settings

from chat.runtime import process

OUR_PACKAGES = ["agentsite", "audit", "chat", "tools_admin"]
# These speak of connections, locks and disks, and an operator needs to know which.
HARMLESS_ERRORS = {
    "django.db.utils.OperationalError",
    "kombu.exceptions.OperationalError",
    "psycopg.OperationalError",
    "redis.exceptions.ConnectionError",
    "redis.exceptions.TimeoutError",
    "sqlite3.OperationalError",
}


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(fields_of(record), default=str)


class Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = fields_of(record)
        start = "{} {} {}: {}".format(*map(fields.pop, ["time", "level", "logger", "message"]))
        trace = fields.pop("traceback", "")
        line = " ".join([start, *(f"{name}={value}" for name, value in fields.items())])
        return f"{line}\n{trace}".rstrip()


def fields_of(record: logging.LogRecord) -> dict[str, Any]:
    shows_all = settings.AGENTSITE_LOG_LEVEL == "debug"
    fields: dict[str, Any] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "message": record.getMessage() if shows_all or is_ours(record) else without_values(record),
    }
    if turn := process.current_turn.get():
        fields["turn"] = turn
    # Not the path, which for a password link is itself a secret.
    if match := getattr(getattr(record, "request", None), "resolver_match", None):
        fields["route"] = f"/{match.route}"
    fields |= getattr(record, "facts", {})
    if record.exc_info and (error := record.exc_info[1]):
        lines = traceback.format_exception(error) if shows_all else quiet_traceback(error)
        fields["traceback"] = "".join(lines)
    return fields


def is_ours(record: logging.LogRecord) -> bool:
    """What the site's own tools log is their author's choice."""
    modules = [*OUR_PACKAGES, *settings.AGENTSITE_TOOL_MODULES, *settings.AGENTSITE_APPS]
    return record.name.partition(".")[0] in {module.partition(".")[0] for module in modules}


def without_values(record: logging.LogRecord) -> str:
    if record.name == "django.request":
        return "A request failed."
    message = record.msg if isinstance(record.msg, str) else str(shown(record.msg))
    # Left to fail, the logging module would print the values itself.
    with suppress(TypeError, ValueError, KeyError):
        if isinstance(record.args, Mapping) and "%(" in message:
            message %= {name: shown(value) for name, value in record.args.items()}
        elif record.args:
            values = record.args if isinstance(record.args, tuple) else [record.args]
            message %= tuple(map(shown, values))
    return first_line(message)  # asyncio lists the objects involved on further lines.


def shown(value: Any) -> Any:
    if isinstance(value, BaseException):
        return summary(value)
    return value if isinstance(value, int | float) else "..."


def summary(error: BaseException) -> str:
    name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    if name in HARMLESS_ERRORS:
        return f"{name}: {first_line(str(error))}"
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return f"{name}: {os.strerror(error.errno)}"
    return name


def quiet_traceback(error: BaseException) -> Iterator[str]:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    for one in reversed(causes):
        yield "Traceback (most recent call last):\n"
        for frame, line in traceback.walk_tb(one.__traceback__):
            yield f'  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}\n'
        yield f"{summary(one)}\n"


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]
