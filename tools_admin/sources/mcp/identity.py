"""The headers that say whom a request is for, made again before they can run out."""

import asyncio
import time
from dataclasses import replace

from tools_admin.definitions.connection import Access, Caller
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.lib import threads
from tools_admin.sources import credentials

# A signed token lasts a minute, and a call or a session may last much longer.
FRESH_SECONDS = 10


class Identity:
    def __init__(self, access: Access) -> None:
        self.access = access
        self.headers: dict[str, str] = {}
        self.secrets: list[str] = []
        self.fresh_until = 0.0
        # A digest of who the user was to the server when the first headers were made.
        self.person = ""

    def current(self) -> dict[str, str]:
        """It may use the database and the network, and raises what `headers_for` does."""
        if time.monotonic() >= self.fresh_until:
            self.person = self.person or digest(credentials.person_for(self.access))
            self.headers, secrets = credentials.headers_for(self.access)
            threads.release_connection()
            self.secrets = list(dict.fromkeys(self.secrets + secrets))
            self.fresh_until = time.monotonic() + FRESH_SECONDS
        return self.headers

    async def awaited(self) -> dict[str, str]:
        if time.monotonic() < self.fresh_until:
            return self.headers
        return await asyncio.wrap_future(threads.in_background(self.current))

    def refused(self, *, is_change: bool) -> bool:
        """Note a 401. True if there are other headers to try."""
        self.fresh_until = 0
        return credentials.refused(self.access, self.headers, is_change=is_change)

    def outside_the_call(self) -> "Identity":
        """The same person with no tool, call or approval, for a session's own requests."""
        caller = self.access.caller
        return Identity(replace(self.access, caller=caller and Caller(caller.source, caller.user)))
