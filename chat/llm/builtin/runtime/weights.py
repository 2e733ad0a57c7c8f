"""Download and convert a model into the cache folder once, safely across processes and crashes."""

import json
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout
from huggingface_hub import hf_hub_url

from chat.llm.builtin import notes
from chat.llm.builtin.runtime.convert import check, convert
from chat.llm.builtin.runtime.download import download

Report = Callable[[str], None]
INDEX = "model.safetensors.index.json"


def path_of(repo: str, cache_dir: Path) -> Path:
    return cache_dir / "models" / re.sub(r"[^\w.-]", "--", repo) / "model-q4_0.gguf"


def ensure_weights(repo: str, cache_dir: Path, report: Report) -> Path:
    weights = path_of(repo, cache_dir)
    source = weights.with_name("source")
    if weights.exists() and not source.exists():
        return weights
    weights.parent.mkdir(parents=True, exist_ok=True)
    # The system frees the lock when its holder dies.
    lock = FileLock(weights.with_name("lock"))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        report(notes.DOWNLOADING_ELSEWHERE)
        held = lock.acquire()
    with held:
        if not weights.exists():
            fetch(repo, source, report)
            make(source, weights, report)
        shutil.rmtree(source, ignore_errors=True)
    return weights


def fetch(repo: str, source: Path, report: Report) -> None:
    def small(name: str) -> bytes:
        download(hf_hub_url(repo, name), source / name, lambda received, size: None)
        return (source / name).read_bytes()

    def on_bytes(received: int, size: int) -> None:
        report(notes.with_share(notes.DOWNLOADING, before + received, total or size))

    source.mkdir(exist_ok=True)
    report(notes.DOWNLOADING)
    config = json.loads(small("config.json"))
    check(config)
    small("tokenizer.json")
    shards, before, total = ["model.safetensors"], 0, 0
    if config["model_type"] == "smollm3":
        index = json.loads(small(INDEX))
        shards = sorted({Path(name).name for name in index["weight_map"].values()})
        total = index["metadata"]["total_size"]
    for name in shards:
        download(hf_hub_url(repo, name), source / name, on_bytes)
        before += (source / name).stat().st_size


def make(source: Path, weights: Path, report: Report) -> None:
    unfinished = source / "unfinished.gguf"
    convert(source, unfinished, lambda *counts: report(notes.with_share(notes.CONVERTING, *counts)))
    with unfinished.open("r+b") as file:
        os.fsync(file.fileno())
    unfinished.replace(weights)
