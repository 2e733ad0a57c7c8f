"""Download and convert a model into the cache folder once, safely across processes and crashes."""

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout
from huggingface_hub import hf_hub_url

from chat.llm.builtin.runtime.convert import SOURCE_FILES, convert
from chat.llm.builtin.runtime.download import download

Report = Callable[[str], None]
WORTH_A_PERCENTAGE = 200e6  # bytes


def ensure_weights(repo: str, cache_dir: Path, report: Report) -> Path:
    folder = cache_dir / "models" / re.sub(r"[^\w.-]", "--", repo)
    weights, source = folder / "model-q4_0.gguf", folder / "source"
    if weights.exists() and not source.exists():
        return weights
    folder.mkdir(parents=True, exist_ok=True)
    # The system frees the lock when its holder dies.
    lock = FileLock(folder / "lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        report("Waiting for another process to download the built-in model")
        held = lock.acquire()
    with held:
        if not weights.exists():
            make(repo, source, weights, report)
        shutil.rmtree(source, ignore_errors=True)
    return weights


def make(repo: str, source: Path, weights: Path, report: Report) -> None:
    def on_bytes(received: int, total: int) -> None:
        if total > WORTH_A_PERCENTAGE:
            size = f"{total / 1e9:.1f} GB" if total >= 1e9 else f"{total / 1e6:.0f} MB"
            report(f"Downloading the built-in model: {received * 100 // total}% of {size}")

    def on_tensor(done: int, total: int) -> None:
        if (source / SOURCE_FILES[-1]).stat().st_size > WORTH_A_PERCENTAGE:
            report(f"Converting the built-in model: {done * 100 // total}%")

    source.mkdir(exist_ok=True)
    report("Downloading the built-in model")
    for name in SOURCE_FILES:
        download(hf_hub_url(repo, name), source / name, on_bytes)
    unfinished = source / "unfinished.gguf"
    convert(source, unfinished, on_tensor)
    with unfinished.open("r+b") as file:
        os.fsync(file.fileno())
    unfinished.replace(weights)
