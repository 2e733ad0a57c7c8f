"""A page's socket to this process's ASGI app, on the event loop of a `following.Server`."""

import asyncio
from queue import SimpleQueue

from agentsite.asgi import application


class Socket:
    def __init__(self, server, client, address, subprotocols=()):
        path, _, query = address.partition("?")
        cookie = "; ".join(f"{name}={one.value}" for name, one in client.cookies.items())
        headers = {"host": "testserver", "origin": "http://testserver", "cookie": cookie}
        scope = {
            "type": "websocket",
            "path": path,
            "query_string": query.encode(),
            "headers": [(name.encode(), value.encode()) for name, value in headers.items()],
            "subprotocols": list(subprotocols),
        }
        self.loop, self.incoming, self.outgoing = server.loop, asyncio.Queue(), SimpleQueue()
        self.incoming.put_nowait({"type": "websocket.connect"})
        serving = application(scope, self.incoming.get, self.take)
        self.served = asyncio.run_coroutine_threadsafe(serving, self.loop)
        server.followers.append(self)
        self.is_accepted = self.outgoing.get(timeout=20)["type"] == "websocket.accept"

    async def take(self, message):
        self.outgoing.put(message)

    def put(self, **message):
        self.loop.call_soon_threadsafe(self.incoming.put_nowait, message)

    def frame(self):
        """The next one's text, or "closed" and its code."""
        message = self.outgoing.get(timeout=20)
        return message.get("text") or f"closed {message['code']}"

    def until(self, sign):
        """All that is sent, up to the frame that has `sign` in it."""
        heard = ""
        while sign not in heard:
            heard += self.frame()
        return heard

    def ping(self):
        self.put(type="websocket.receive", text="ping")
        return self.until("pong")

    def leave(self):
        self.put(type="websocket.disconnect", code=1000)
        self.served.result(10)
