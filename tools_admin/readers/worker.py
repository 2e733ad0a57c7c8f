"""The program that a reader's process runs. Its standard input is a socket to the site."""

import mimetypes
import signal
import socket
import sys

import msgspec

from tools_admin.readers import confinement, limits
from tools_admin.readers.messages import LENGTH, Done, Job, Refused, framed
from tools_admin.readers.parsers.dispatch import parse
from tools_admin.readers.refusals import Unreadable


def answer(job: Job) -> Done | Refused:
    try:
        return Done(parse(job.content, job.claimed, job.allowed))
    except Unreadable as refusal:
        error = repr(refusal.__cause__)[:300] if refusal.__cause__ else ""
        return Refused(refusal.cause, refusal.details, error)


def main() -> None:
    site = socket.socket(fileno=sys.stdin.fileno())
    incoming = site.makefile("rb")
    confinement.confine()
    mimetypes.knownfiles.clear()  # openpyxl would open them, and they are now out of reach.
    # openpyxl would import it if it could, which is slow and starts threads.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    sys.setrecursionlimit(3000)  # Old pages leave hundreds of tags open.
    while header := incoming.read(LENGTH.size):
        signal.alarm(2 * limits.MAX_SECONDS)  # In case the site is no longer there to stop it.
        job = msgspec.msgpack.decode(incoming.read(*LENGTH.unpack(header)), type=Job)
        site.sendall(framed(answer(job)))
        signal.alarm(0)


if __name__ == "__main__":
    main()
