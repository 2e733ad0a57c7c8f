"""The files in a tool's answer. They go beside it, since an answer is JSON data."""

import mimetypes
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tools_admin.definitions.result_fields import Note
from tools_admin.definitions.tool_files import BYTES, File
from tools_admin.readers import MAX_BYTES
from tools_admin.readers.limits import MB

MAX_FILES = 10
TOO_BIG = Note(f"(a file that was not kept, because it is larger than {MAX_BYTES // MB} MB)")
TOO_MANY = Note(f"(a file that was not kept, because a call may return {MAX_FILES} at most)")
HOLDS_A_SECRET = Note("(a file that was not kept, because it holds the source's credentials)")


@dataclass
class Returned:
    """`files` are by their hashes. `whole` is an answer in text that is also meant as a file."""

    files: dict[str, File] = field(default_factory=dict)
    whole: File | None = None

    def add(self, file: File, secrets: Sequence[str] = ()) -> Any:
        """Return what stands for the file in the answer, or else why it is not kept."""
        if why_not := reason_to_drop(file, secrets):
            return why_not
        if file.sha256 not in self.files and len(self.files) >= MAX_FILES:
            return TOO_MANY
        self.files.setdefault(file.sha256, file)
        size = len(file.content)
        return {"name": file.name, "type": file.media_type, "bytes": size, "sha256": file.sha256}

    def add_whole(self, file: File, secrets: Sequence[str]) -> None:
        self.whole = None if reason_to_drop(file, secrets) else file

    def file_for(self, value: Any) -> File | None:
        """The file that this part of the answer stands for, if it does."""
        match value:
            case {"name": _, "type": _, "bytes": _, "sha256": str(sha256)}:
                return self.files.get(sha256)
        return None


def reason_to_drop(file: File, secrets: Sequence[str]) -> Note | None:
    if len(file.content) > MAX_BYTES:
        return TOO_BIG
    has_secret = any(one in file.name or one.encode() in file.content for one in secrets if one)
    return HOLDS_A_SECRET if has_secret else None


def name_for(said: str, tool: str, media_type: str) -> str:
    """The end of a path or an address if that is a file's name. Otherwise, after the tool."""
    last = said.replace("\\", "/").rpartition("/")[2]
    if mimetypes.guess_type(last)[0]:
        return last
    ending = None if media_type == BYTES else mimetypes.guess_extension(media_type)
    return tool + (ending or "")
