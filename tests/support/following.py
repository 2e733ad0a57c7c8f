"""Reading server-sent events, and following a conversation through this process's ASGI app."""

import asyncio
import json
import threading
from queue import SimpleQueue
from typing import Any, NamedTuple

from agentsite.asgi import application


class Sent(NamedTuple):
    id: str
    name: str
    data: Any


def events_in(lines):
    fields = {}
    for line in lines:
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        elif "event" in fields:
            yield Sent(fields.pop("id"), fields.pop("event"), json.loads(fields.pop("data")))


def until_event(events, name, **data):
    """The events up to the first of this name that has this data."""
    found = []
    for event in events:
        found.append(event)
        if event.name == name and data.items() <= event.data.items():
            return found
    raise AssertionError(f"The stream ended after {found}")


def text_in(events):
    return "".join(event.data["text"] for event in events if event.name == "text")


class Server:
    """An event loop in a thread, as Daphne's is to the worker's threads."""

    def __enter__(self):
        self.loop, self.followers = asyncio.new_event_loop(), []
        self.thread = threading.Thread(target=self.loop.run_forever)
        self.thread.start()
        return self

    def __exit__(self, *_):
        try:
            for follower in self.followers:
                follower.leave()
        finally:
            self.loop.call_soon_threadsafe(self.loop.stop)
            self.thread.join()
            self.loop.run_until_complete(asyncio.sleep(0.01))
            if left := asyncio.all_tasks(self.loop):
                for task in left:
                    task.cancel()
                self.loop.run_until_complete(asyncio.wait(left, timeout=5))
            self.loop.close()

    def follow(self, token, conversation, **headers):
        self.followers.append(Follower(self.loop, token, conversation, headers))
        return self.followers[-1]


class Follower:
    def __init__(self, loop, token, conversation, headers):
        headers |= {"host": "testserver", "authorization": f"Bearer {token}"}
        scope = {
            "type": "http",
            "method": "GET",
            "path": f"/api/conversations/{conversation}/events",
            "headers": [(k.replace("_", "-").encode(), v.encode()) for k, v in headers.items()],
        }
        self.loop, self.incoming, self.outgoing = loop, asyncio.Queue(), SimpleQueue()
        self.incoming.put_nowait({"type": "http.request"})
        serving = application(scope, self.incoming.get, self.take)
        self.served = asyncio.run_coroutine_threadsafe(serving, loop)
        self.status = self.outgoing.get(timeout=20)["status"]
        self.lines = self.read_lines()
        self.events = events_in(self.lines)

    async def take(self, message):
        self.outgoing.put(message)

    def read_lines(self):
        rest = b""
        while (message := self.outgoing.get(timeout=10)).get("more_body"):
            *lines, rest = (rest + message["body"]).split(b"\n")
            yield from map(bytes.decode, lines)

    def until(self, name, **data):
        return until_event(self.events, name, **data)

    def leave(self):
        self.loop.call_soon_threadsafe(self.incoming.put_nowait, {"type": "http.disconnect"})
        self.served.result(10)
