"""A data folder that can be made full."""

import os
import resource
import shutil
import subprocess
from contextlib import contextmanager, suppress


class Disk:
    """A tmpfs where mounting is allowed. Elsewhere, a limit on the size of the server's files."""

    def __init__(self, cleanup, folder):
        self.folder = folder
        folder.mkdir(mode=0o700)
        cleanup.callback(self.unmount)
        mount = ["mount", "-t", "tmpfs", "-o", "size=256m,mode=700", "storm", folder]
        subprocess.run(mount, capture_output=True)
        self.method = "tmpfs" if folder.is_mount() else "RLIMIT_FSIZE"

    def unmount(self):
        if self.folder.is_mount():
            subprocess.run(["umount", "--lazy", self.folder], check=True)

    def full(self, pid):
        """Yields a function that takes away what room there is, until the block ends."""
        return self.filled() if self.method == "tmpfs" else limited(pid)

    @contextmanager
    def filled(self):
        ballast = self.folder / "ballast"
        try:
            with ballast.open("wb", buffering=0) as file:
                yield lambda: top_up(file, self.folder)
        finally:
            ballast.unlink()


def top_up(ballast, folder):
    """Called again and again, since SQLite gives room back when it deletes its log."""
    if free := shutil.disk_usage(folder).free:
        # The server is writing too, so the room may be gone by now.
        with suppress(OSError):
            os.posix_fallocate(ballast.fileno(), os.fstat(ballast.fileno()).st_size, free)


@contextmanager
def limited(pid):
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    try:
        yield lambda: resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)
