"""A server that is a program. The SDK's transport reads without limit, and spares children."""

import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

import anyio
from anyio.abc import Process
from mcp.client.stdio import get_default_environment
from mcp.os.posix.utilities import terminate_posix_process_tree

from tools_admin.definitions.connection import Connection
from tools_admin.sources import last_check
from tools_admin.sources.mcp.channel import Channel
from tools_admin.sources.mcp.wire import GOODBYE_SECONDS, Link, TooLong, Wire

PIPE_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)
# Far more than is shown, so that a secret is still whole when it is looked for.
STDERR_BYTES = 32_768
# Its input ends when this process does, however that happens. It then ends the group "$1".
WATCHDOG = 'read -r _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"'


@asynccontextmanager
async def connected(connection: Connection, link: Link) -> AsyncIterator[Any]:
    with anyio.CancelScope(shield=True):
        process = await anyio.open_process(
            connection.command,
            env=get_default_environment() | connection.env,
            start_new_session=True,
        )

    async def write(message: bytes, wire: Wire | None) -> None:
        assert process.stdin
        if link.ended.is_set():
            raise anyio.BrokenResourceError
        if wire:
            last_check.require(wire.may_send)
        try:
            await process.stdin.send((wire.sending(message) if wire else message) + b"\n")
        except ConnectionError:
            raise anyio.BrokenResourceError from None

    async def read() -> None:
        assert process.stdout
        with suppress(*PIPE_CLOSED, TooLong):
            async for line in channel.lines(process.stdout):
                await channel.deliver(line)
        channel.hang_up()

    async def read_stderr() -> None:
        assert process.stderr
        with anyio.CancelScope(shield=True), suppress(*PIPE_CLOSED):
            async for chunk in process.stderr:
                link.stderr = (link.stderr + chunk)[-STDERR_BYTES:]

    async with Channel(link, write) as channel, anyio.create_task_group() as pipes:
        pipes.start_soon(read_stderr)
        pipes.start_soon(read)
        with Watchdog() as watchdog:
            try:
                watchdog.watch(process.pid)
                yield channel.incoming, channel
            finally:
                await stop(process, link)
        pipes.cancel_scope.cancel()


class Watchdog:
    """Ends a program's group if this process is killed. Not all programs exit when input ends."""

    shell: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def watch(self, group: int) -> None:
        self.shell = subprocess.Popen(
            ["/bin/sh", "-c", WATCHDOG, "agentsite-mcp-watchdog", str(group)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=get_default_environment(),
            start_new_session=True,
        )

    def __exit__(self, *_: object) -> None:
        if self.shell:
            self.shell.kill()
            self.shell.communicate()


async def stop(process: Process, link: Link) -> None:
    """The end of its input asks a program to exit. Then its whole process group is ended."""
    assert process.stdin
    grace = 0 if link.is_abandoned else GOODBYE_SECONDS
    with anyio.move_on_after(grace, shield=True):
        with suppress(*PIPE_CLOSED):
            await process.stdin.aclose()
        await process.wait()
    link.exit_status = process.returncode
    with anyio.CancelScope(shield=True):
        await terminate_posix_process_tree(process, GOODBYE_SECONDS)
    with anyio.move_on_after(GOODBYE_SECONDS, shield=True):
        await process.aclose()
