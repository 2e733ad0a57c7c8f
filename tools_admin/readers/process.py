"""A process that reads files, as the site sees it: started with no secrets, and watched."""

import logging
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from tools_admin.readers import limits
from tools_admin.readers.messages import LENGTH, Done, Job, Refused, framed
from tools_admin.readers.refusals import Unreadable
from tools_admin.readers.results import Read

logger = logging.getLogger(__name__)

COMMAND = [sys.executable, "-P", "-B", "-m", "tools_admin.readers.worker"]
WATCH_EVERY = 0.05
MAX_ANSWER = 64 * limits.MB
MAX_MEMORY_WHEN_IDLE = 200 * limits.MB


def environment() -> dict[str, str]:
    """Where code is found, and nothing else of the site's environment."""
    project = Path(__file__).parents[2]
    folders = [Path(folder).absolute() for folder in sys.path if folder]
    passed_on = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")
    return {name: os.environ[name] for name in passed_on if name in os.environ} | {
        "PYTHONPATH": os.pathsep.join(map(str, [*folders, project])),
        "MALLOC_ARENA_MAX": "2",  # Or each thread of a decoder reserves 64 MB of addresses.
    }


class Reader:
    """Reads one file after another. The caller's thread keeps the caps, so they hold on any system.

    macOS does not enforce a limit on a process's address space.
    """

    def __init__(self) -> None:
        import psutil

        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(WATCH_EVERY)
        with theirs:
            self.process = psutil.Popen(
                COMMAND,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=environment(),
                cwd="/",
                start_new_session=True,
            )
        self.deadline = 0.0

    def read(self, job: Job) -> Read:
        try:
            answer = self.exchange(job)
        except (OSError, EOFError, msgspec.DecodeError) as error:
            self.stop()
            logger.warning("A reader of files ended with %s: %r", self.process.returncode, error)
            raise Unreadable("crashed") from error
        except BaseException:
            self.stop()
            raise
        if isinstance(answer, Done):
            return answer.read
        if answer.error:
            level = logging.WARNING if answer.cause == "crashed" else logging.INFO
            logger.log(level, "A file could not be read: %r", answer.error)
        raise Unreadable(answer.cause, **answer.details)

    def exchange(self, job: Job) -> Done | Refused:
        self.deadline = time.monotonic() + limits.MAX_SECONDS
        unsent = memoryview(framed(job))
        while unsent:
            self.watch()
            with suppress(TimeoutError):
                unsent = unsent[self.socket.send(unsent) :]
        (length,) = LENGTH.unpack(self.receive(LENGTH.size))
        if length > MAX_ANSWER:
            raise msgspec.DecodeError(f"an answer of {length} bytes")
        return msgspec.msgpack.decode(self.receive(length), type=Done | Refused)

    def receive(self, length: int) -> bytearray:
        received = bytearray()
        while len(received) < length:
            self.watch()
            with suppress(TimeoutError):
                if not (more := self.socket.recv(min(length - len(received), limits.MB))):
                    raise EOFError
                received += more
        return received

    def watch(self) -> None:
        if time.monotonic() > self.deadline:
            raise Unreadable("time", limit=limits.MAX_SECONDS)
        if self.memory() > limits.MAX_MEMORY:
            raise Unreadable("memory", limit=limits.MAX_MEMORY // limits.MB)

    def memory(self) -> int:
        import psutil

        try:
            return self.process.memory_info().rss
        except psutil.Error:
            return 0  # It has ended, as its socket will show.

    def is_fit(self) -> bool:
        """Whether it is worth keeping for another file."""
        return self.process.poll() is None and self.memory() <= MAX_MEMORY_WHEN_IDLE

    def stop(self) -> None:
        import psutil

        self.socket.close()
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()
