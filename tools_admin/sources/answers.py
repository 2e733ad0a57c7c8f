"""What the backends do alike with an answer: make it fit to pass on, or quote it in an error."""

import re
from collections.abc import Sequence
from typing import Any

from audit.lib.text import as_text, map_strings, storable, to_json
from tools_admin import error_texts
from tools_admin.definitions import result_fields
from tools_admin.definitions.result_fields import Note
from tools_admin.sources import credentials

EXCERPT_LENGTH = 1000
STACK_TRACE = re.compile(r"traceback|stack_?trace|\bat \S+ ?\(\S+:\d+|\.\w+:\d+:in ", re.IGNORECASE)


def passed_on(
    answer: Any,
    keep: list[str],
    secrets: Sequence[str] = (),
    *,
    cut: bool = False,
    max_bytes: int | None = None,
) -> tuple[Any, bool]:
    """The kept fields, storable and with no secrets, and whether that is only their beginning."""
    if cut and keep and isinstance(answer, str) and not isinstance(answer, Note):
        answer = answer.rpartition("\n")[0]  # Of JSON Lines, the whole lines can still be read.
    answer = result_fields.kept(answer, keep)
    # Searching the JSON is many times quicker than copying the data, which is seldom needed.
    written = to_json(answer)
    may_be_unstorable = r"\u0000" in written or "\N{REPLACEMENT CHARACTER}" in written
    if may_be_unstorable or credentials.are_in_json(written, secrets):
        answer = map_strings(credentials.hide(answer, secrets), storable)
        written = to_json(answer)
    if max_bytes is not None:
        encoded = (answer if isinstance(answer, str) else written).encode()
        if len(encoded) > max_bytes:
            return encoded[:max_bytes].decode(errors="ignore"), True
    return answer, cut


def excerpt(answer: Any, secrets: Sequence[str]) -> str:
    """The start of an answer, for staff."""
    return as_text(passed_on(answer, [], secrets)[0])[:EXCERPT_LENGTH]


def quoted(reason: Any, keep: list[str], secrets: Sequence[str]) -> str:
    """A sentence to end an error with. A stack trace is no use to the model, and is left out."""
    if reason == "":
        return ""
    reason = result_fields.kept(reason, keep)
    if keep and (not reason or isinstance(reason, Note)):
        return f" {error_texts.REASON_LEFT_OUT}"
    said = excerpt(reason, secrets)
    return "" if STACK_TRACE.search(said) else f" {error_texts.IT_SAID % said}"
