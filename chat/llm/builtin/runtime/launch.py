"""From a model's name to a running server, with whatever went wrong as a `ModelError`."""

import re
from collections.abc import Callable
from pathlib import Path

import platformdirs

from chat.llm import errors
from chat.llm.builtin import notes
from chat.llm.builtin.runtime import machine
from chat.llm.builtin.runtime.server import Server
from chat.llm.protocol import ModelError


def launch(
    repo: str,
    report: Callable[[str], None],
    cache_dir: Path | None = None,
    threads: int = 0,
    port: int = 0,
) -> Server:
    cache_dir = cache_dir or Path(platformdirs.user_cache_dir("agentsite"))
    problem, subject = errors.NOT_DOWNLOADED, f"{repo}: "
    try:
        from chat.llm.builtin.runtime import weights  # Slow to import.

        machine.check(repo, weights.path_of(repo, cache_dir))
        path = weights.ensure_weights(repo, cache_dir, report)
        problem, subject = errors.NOT_LOADED, ""
        report(notes.LOADING)
        return Server(path, threads, port)
    except ModelError:
        raise
    except Exception as error:  # Whatever it was, those who wait must hear of it.
        raise problem.error(subject + cause(error)) from error


def cause(error: Exception) -> str:
    """The error's first line without URLs, which may be signed or hold a proxy's password."""
    line = next(iter(str(error).strip().splitlines()), type(error).__name__)
    return re.sub(r"\b\w+://[^\s']+", "…", line)[:200]
