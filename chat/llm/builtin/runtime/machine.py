"""Whether this machine can run the model. It is asked before anything is downloaded."""

import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from chat.llm import errors

DEFAULT_REPO = "HuggingFaceTB/SmolLM3-3B"
# In bytes, for that model. The disk must hold the download and the converted file at once.
MEMORY, DISK = 3.0e9, 8.2e9
# A container's limit, which psutil does not see.
LIMITS = [Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")]


def check(repo: str, weights: Path) -> None:
    """Raise a `ModelError` that says what is lacking. Another model's needs are not known."""
    if repo != DEFAULT_REPO:
        return
    if (memory := usable_memory()) < MEMORY:
        raise errors.LITTLE_MEMORY.error(shortage(MEMORY, memory))
    if weights.exists():
        return
    weights.parent.mkdir(parents=True, exist_ok=True)
    begun = sum(file.stat().st_size for file in weights.parent.glob("source/*"))
    if (free := shutil.disk_usage(weights.parent).free) < DISK - begun:
        raise errors.LITTLE_DISK.error(shortage(DISK - begun, free))


def usable_memory() -> int:
    """Swap counts only as room for other programs: a model that is in it would crawl."""
    memory = psutil.virtual_memory()
    bounds = [memory.total, memory.available + psutil.swap_memory().free]
    own = psutil.Process().memory_info().rss  # A container's limit is for the site too.
    for path in LIMITS:
        with suppress(OSError, ValueError):  # There is none, or it is "max".
            bounds.append(max(int(path.read_text()) - own, 0))
    return min(bounds)


def shortage(needed: float, free: float) -> str:
    return f"{needed / 1e9:.1f} GB needed, {free / 1e9:.1f} GB free"
