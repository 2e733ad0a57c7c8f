"""Keeping on disk what the server has made of the tools and instructions, to read them only once.

A file holds nothing of any conversation: it is saved after a request with an empty message.
"""

import hashlib
import secrets
from contextlib import suppress
from pathlib import Path

from chat.llm.builtin.runtime.server import TEMPLATE, OnTokens, Server
from chat.llm.lenient_json import Json, dump

MOST_BYTES = 1e9


class Prompts:
    """For one thread at a time."""

    def __init__(self, server: Server) -> None:
        self.server, self.in_memory = server, ""
        self.template = TEMPLATE.read_text(encoding="utf-8")

    def load(self, body: Json, on_tokens: OnTokens) -> None:
        """Put the beginning of this request in the server's memory, from disk if it is there."""
        system = [message for message in body["messages"][:1] if message["role"] == "system"]
        tools = digest([self.template, body.get("tools")])
        name = f"{tools}-{digest(system)}.bin"
        if name == self.in_memory:
            return
        self.in_memory = ""
        if not body.get("tools"):
            return
        if not self.restore(name):
            # The tools come first, so a file with yesterday's date or older instructions helps.
            if alike := newest_first(self.server.prompts, f"{tools}-*.bin"):
                self.restore(alike[0][0].name)
            messages = [*system, {"role": "user", "content": ""}]
            if not self.server.read({"tools": body["tools"], "messages": messages}, on_tokens):
                return
            self.save(name)
        self.in_memory = name

    def restore(self, name: str) -> bool:
        path = self.server.prompts / name
        if not (path.exists() and self.server.restore(name)):
            return False
        with suppress(OSError):
            path.touch()
        return True

    def save(self, name: str) -> None:
        """Other processes share the folder. A full disk costs only the time to read it again."""
        folder = self.server.prompts
        unfinished = folder / f"{secrets.token_hex(8)}.part"
        with suppress(OSError):
            if self.server.save(unfinished.name):
                unfinished.replace(folder / name)
            unfinished.unlink(missing_ok=True)
            used = 0
            for path, size in newest_first(folder, "*"):
                if (used := used + size) > MOST_BYTES:
                    path.unlink()


def newest_first(folder: Path, pattern: str) -> list[tuple[Path, int]]:
    """Each file with its size."""
    found = []
    for path in folder.glob(pattern):
        with suppress(FileNotFoundError):
            found.append((path, path.stat()))
    return [(path, facts.st_size) for path, facts in sorted(found, key=lambda f: -f[1].st_mtime_ns)]


def digest(value: object) -> str:
    return hashlib.sha256(dump(value).encode(errors="replace")).hexdigest()[:16]
