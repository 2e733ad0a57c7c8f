"""Servers of the first revision, which answer on an event stream that stays open."""

import pytest
from mcp.server.sse import SseServerTransport

from tests.support.mcp_calls import Remote
from tests.support.mcp_server import McpServer, sdk_server, text, tool
from tests.support.service import Answer
from tools_admin.exceptions import Unavailable
from tools_admin.sources.mcp import client


class OldServer(McpServer):
    sse = SseServerTransport("/messages")

    async def _serve(self, scope, receive, send):
        if scope["type"] != "http":
            await super()._serve(scope, receive, send)
        elif scope["path"] == "/messages":
            await self.sse.handle_post_message(scope, receive, send)
        elif scope["method"] == "GET":
            self.streams += 1
            server = sdk_server(self.page, self._call)
            async with self.sse.connect_sse(scope, receive, send) as streams:
                await server.run(*streams, server.create_initialization_options())
        else:
            await send({"type": "http.response.start", "status": 405})
            await send({"type": "http.response.body"})


def test_its_tools_are_listed_and_called_in_one_session():
    with OldServer() as server:
        server.tools, server.streams = [tool("look")], 0
        remote = Remote(base_url=server.url, headers={"X-Key": "s3cret-token"})
        assert [one.key for one in client.propose(remote.access())] == ["look"]
        assert remote.call("look", {"a": None}) == {"a": None}
        server.answer = lambda call: text("x" * 1_000_000)
        assert remote.call("look", effect="read") == "x" * 50_000
        assert (server.streams, server.ledger[0].headers["x-key"]) == (2, "s3cret-token")


def test_its_endpoint_must_be_within_its_origin(service):
    with McpServer() as elsewhere:
        event = f"event: endpoint\ndata: {elsewhere.url}\n\n".encode()
        stream = Answer(event, headers={"Content-Type": "text/event-stream"})
        service.answer = lambda request: stream if request.method == "GET" else Answer(b"", 405)
        with pytest.raises(Unavailable, match=r"old SSE server.*origin"):
            Remote(base_url=service.url).call("look")
        assert elsewhere.ledger == []
