"""Finding the documents among files and folders on this machine."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tools_admin import readers
from tools_admin.documents import library
from tools_admin.exceptions import CatalogError
from tools_admin.readers import formats

# Hidden files, and the lock files of Microsoft Office.
UNSEEN = (".", "~$")


@dataclass
class Found:
    """`files` has each path by its document's name. The lists have paths, each with a reason."""

    files: dict[str, Path] = field(default_factory=dict)
    skipped: list[tuple[Path, str]] = field(default_factory=list)
    # What may hold documents that are not among `files`.
    failed: list[tuple[Path, str]] = field(default_factory=list)

    def take(self, name: str, path: Path) -> None:
        first = self.files.setdefault(library.plain_name(name), path)
        if first.resolve() != path.resolve():
            why = f"It would have the same name as {first}. Give a folder that holds both."
            self.failed.append((path, why))


def find(paths: Iterable[Path]) -> Found:
    """A file is named as it is, and one in a folder by its path from that folder."""
    found = Found()
    for path in paths:
        if path.is_dir():
            walk(path, found)
        elif path.is_file():
            found.take(path.name, path)
        else:
            raise CatalogError(f"There is no file or folder {path}.")
    return found


def walk(top: Path, found: Found) -> None:
    def note(error: OSError) -> None:
        found.failed.append((Path(error.filename), f"{error.strerror}."))

    inside = top.resolve()
    for folder, folders, files in os.walk(top, onerror=note):
        folders[:] = sorted(name for name in folders if not name.startswith(UNSEEN))
        # The walk follows no link to a folder. One that stays inside is reached by its own name.
        for path in (Path(folder, name) for name in sorted(files + folders)):
            if path.name.startswith(UNSEEN):
                continue
            try:
                if why := why_skipped(path, inside):
                    found.skipped.append((path, why))
                elif path.is_file():
                    found.take(path.relative_to(top).as_posix(), path)
            except OSError as error:
                note(error)


def why_skipped(path: Path, top: Path) -> str:
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(top):
        return "It is a link that leaves the folder."
    if any(part.startswith(UNSEEN) for part in real.relative_to(top).parts):
        return "It is a link to something hidden."
    if real.is_dir():
        return ""
    if not real.is_file():
        return "It is a broken link, or not a file."
    if (kind := formats.named_by(path.name)) in readers.IMAGES:
        return library.picture_refusal()
    return "" if kind in readers.DOCUMENTS else "It is not of a format that can be searched."
