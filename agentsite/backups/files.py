"""Stored files, out of either storage and into either, one piece at a time.

In a backup they follow the tables: an object names each, and strings of Base64 hold its bytes.
"""

import base64
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import default_storage

from tools_admin import storage
from tools_admin.storage import loose
from tools_admin.storage.errors import reaching

PIECE = 768 * 1024


@dataclass
class Copied:
    count: int = 0
    # In a backup: the keys that rows still name, and that the storage does not have.
    missing: list[str] = field(default_factory=list)
    # In a restore: how many the storage had already.
    found: int = 0


def lines(keys: Iterable[str], copied: Copied) -> Iterator[Any]:
    """A file that has been deleted since the tables were read is left out."""
    for key in keys:
        try:
            file = storage.open(key)
        except storage.Missing:
            copied.missing += loose.named_among([key])
            continue
        with file:
            yield {"file": key}
            while piece := file.read(PIECE):
                yield base64.b64encode(piece).decode()
        copied.count += 1


@contextmanager
def taken_from(lines: Iterator[Any], copied: Copied) -> Iterator[Iterator[Any]]:
    """Yields the lines that are not files, storing those that are. A failure deletes them again."""
    with tempfile.TemporaryFile("w+") as written:
        try:
            yield without_files(lines, copied, written)
        except BaseException:
            written.seek(0)
            with suppress(storage.StorageError), reaching():
                for key in written:
                    default_storage.delete(key.strip())
            raise


def without_files(lines: Iterator[Any], copied: Copied, written: IO[str]) -> Iterator[Any]:
    line = next(lines, None)
    while line is not None:
        if not (isinstance(line, dict) and "file" in line):
            yield line
            line = next(lines, None)
            continue
        key = line["file"]
        with tempfile.SpooledTemporaryFile(PIECE) as content:
            while isinstance(line := next(lines, None), str):
                content.write(base64.b64decode(line))
            if line is None:  # The backup is cut short, and this file may be too.
                return
            if (size := size_in_storage(key)) is None:
                print(key, file=written)
            if size != content.tell():
                with reaching():
                    default_storage.save(key, File(content))
        copied.count += 1
        copied.found += size is not None


def size_in_storage(key: str) -> int | None:
    with suppress(storage.Missing), reaching():
        return default_storage.size(key)
    return None
