"""Fetch one file from the model hub, carrying on from where an earlier try stopped.

`hf_hub_download` starts again from the first byte in each process, which is costly at 6 GB.
"""

import hashlib
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from huggingface_hub import get_hf_file_metadata
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_stream_backoff

SILENCE_SECONDS = 60


def download(url: str, target: Path, on_bytes: Callable[[int, int], None]) -> None:
    """Create `target` only once it is whole. `on_bytes` gets (received, total or 0 if unknown)."""
    if target.exists():
        return
    remote = get_hf_file_metadata(url, timeout=SILENCE_SECONDS)
    etag, size = re.sub(r"\W", "", remote.etag or ""), remote.size or 0
    # Named after the content, so that two versions of a file are never joined.
    partial = target.with_name(f"{target.name}.{etag}.part")
    partial.touch()
    received = partial.stat().st_size
    if shutil.disk_usage(target.parent).free < size - received:
        raise OSError(f"the disk has no room for {size / 1e9:.1f} GB")
    if not size or received < size:
        append(url, partial, lambda count: on_bytes(count, size))
    if partial.stat().st_size < size:
        raise OSError(f"the download of {target.name} stopped early")
    # The hub's tag for a large file is its SHA-256.
    if len(etag) == 64 and sha256(partial) != etag:
        partial.unlink()
        raise OSError(f"{target.name} arrived damaged")
    partial.replace(target)


def append(url: str, partial: Path, on_bytes: Callable[[int], None]) -> None:
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if received := partial.stat().st_size:
        headers["Range"] = f"bytes={received}-"
    with http_stream_backoff(
        "GET", url, headers=headers, timeout=SILENCE_SECONDS, max_retries=2
    ) as response:
        hf_raise_for_status(response)
        # A server that ignores the range sends the whole file.
        with partial.open("ab" if response.status_code == 206 else "wb") as file:
            for chunk in response.iter_bytes():
                file.write(chunk)
                on_bytes(file.tell())


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
