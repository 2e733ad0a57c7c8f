"""An outside agent that writes its own requests, to this process's ASGI app."""

import asyncio
import json

import httpx2

from agentsite.accounts import tokens
from agentsite.asgi import application
from audit import log

CURRENT = "2026-07-28"
LINKS = {"elicitation": {"url": {}}}
TASKS = {"extensions": {"io.modelcontextprotocol/tasks": {}}}


def told(result):
    """What a tool's result says to the model."""
    return json.loads(result["content"][0]["text"])


class Outside:
    """`server` is a `following.Server`. `able` are the capabilities that it declares."""

    def __init__(self, server, user, agent="support"):
        self.loop, self.address = server.loop, f"/mcp/{agent}"
        self.token = tokens.issue(log.COMMAND_LINE, user, "Laptop", scope="tools")
        self.revision, self.able = CURRENT, {}

    def begin(self, method, path, headers=(), **options):
        """Send a request, and return the future of its response."""

        async def send():
            own = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
            async with httpx2.AsyncClient(transport=httpx2.ASGITransport(application)) as client:
                address = f"http://testserver{path}"
                return await client.request(method, address, headers=own | dict(headers), **options)

        return asyncio.run_coroutine_threadsafe(send(), self.loop)

    def get(self, path):
        return self.begin("GET", f"/api{path}").result(30)

    def post_call(self, tool, arguments, **more):
        body = {"agent": "support", "tool": tool, "arguments": arguments} | more
        return self.begin("POST", "/api/calls", json=body).result(30)

    def begin_message(self, method, headers=(), written="{}", **params):
        """`written` takes the place of the string "WRITTEN" in the JSON."""
        own = {"MCP-Protocol-Version": self.revision, "Mcp-Method": method}
        own["Accept"] = "application/json, text/event-stream"
        if name := params.get("name") or params.get("taskId") or params.get("uri"):
            own["Mcp-Name"] = name
        if self.revision == CURRENT:
            params["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": CURRENT,
                "io.modelcontextprotocol/clientCapabilities": self.able,
            }
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        body = body.replace('"WRITTEN"', written)
        return self.begin("POST", self.address, own | dict(headers), content=body)

    def message(self, method, **params):
        return self.begin_message(method, **params).result(30)

    def ask(self, method, **params):
        answer = self.message(method, **params).json()
        assert "result" in answer, answer
        return answer["result"]

    def error(self, method, **params):
        return self.message(method, **params).json()["error"]

    def call(self, tool, arguments, **params):
        return self.ask("tools/call", name=tool, arguments=arguments, **params)
