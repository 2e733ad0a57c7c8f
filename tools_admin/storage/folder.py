"""The default storage: a folder that only the site's own account can read."""

import os
from pathlib import Path
from typing import IO, Any

from django.core.files.storage import FileSystemStorage


class Folder(FileSystemStorage):
    def __init__(self, location: Path) -> None:
        super().__init__(
            location,
            file_permissions_mode=0o600,
            directory_permissions_mode=0o700,
            allow_overwrite=True,
        )

    def save(self, name: str | None, content: IO[Any], max_length: int | None = None) -> str:
        """Down to the disk, or a power cut could keep a file's row and lose its bytes."""
        name = super().save(name, content, max_length)
        path = Path(self.path(name))
        # Windows can sync neither a folder nor a file that is open for reading.
        for each in [path, path.parent, path.parent.parent] if os.name == "posix" else []:
            descriptor = os.open(each, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return name
