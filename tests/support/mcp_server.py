"""Real MCP servers, written with the SDK, each with a ledger of the calls that reached it.

    with McpServer() as server:           # streamable HTTP on loopback, at server.url
        server.tools = [tool("get_order", "Finds an order.", readOnlyHint=True)]
        server.answer = lambda call: text("shipped")
        ...
        assert [call.name for call in server.ledger] == ["get_order"]

    server = StdioServer(tmp_path)        # started by whoever runs server.command
    server.tools = [tool("get_order")]

Assign `tools` again at any time. Unless told otherwise, a tool answers with its arguments.
"""

import inspect
import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server


@dataclass
class Call:
    name: str
    arguments: dict
    meta: dict
    headers: dict


def tool(name, description="Does one thing.", properties=None, required=(), **hints):
    schema = {"type": "object", "properties": properties or {}, "required": list(required)}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


def text(*texts, **rest):
    return {"content": [{"type": "text", "text": one} for one in texts], **rest}


def echo(call):
    return text(json.dumps(call.arguments))


def sdk_server(page, answer):
    async def list_tools(context, params):
        listed = page(params and params.cursor)
        return {"resultType": "complete", "ttlMs": 0, "cacheScope": "private", **listed}

    async def call_tool(context, params):
        headers = dict(context.request.headers) if context.request else {}
        call = Call(params.name, params.arguments, context.params.get("_meta", {}), headers)
        return {"resultType": "complete", **await answer(call, context)}

    return Server("test", on_list_tools=list_tools, on_call_tool=call_tool)


class McpServer:
    """`answer(call)` returns a result and may be async; `page(cursor)` returns a page of tools.

    With `legacy` set it speaks the older protocol, with a handshake, sessions and event streams.
    """

    def __enter__(self):
        # Not at the top, since this file also runs as a program, outside the tests.
        from tests.support.asgi_server import AsgiServer

        self.reset()
        self._app = sdk_server(lambda cursor: self.page(cursor), self._call).streamable_http_app()
        self._server = AsgiServer()
        self.url = f"{self._server.origin}/mcp"
        self._server.start(self._serve)
        return self

    def __exit__(self, *_):
        self._server.stop()

    def reset(self):
        self.tools = []
        self.ledger = []
        self.legacy = False
        self.answer = echo
        self.page = lambda cursor: {"tools": self.tools}

    async def _call(self, call, context):
        self.ledger.append(call)
        self.context = context
        result = self.answer(call)
        return await result if inspect.isawaitable(result) else result

    async def _serve(self, scope, receive, send):
        if self.legacy and (b"mcp-method", b"server/discover") in scope.get("headers", []):
            await send({"type": "http.response.start", "status": 400})
            await send({"type": "http.response.body"})
        else:
            await self._app(scope, receive, send)


class StdioServer:
    """Three names are special: `environment` answers with the program's own, `flood` with far
    too much, and `hang` starts a child, writes both ids to `pids` and never answers."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.command = [sys.executable, "-P", __file__, str(folder)]

    @property
    def tools(self):
        return json.loads(self._read("tools") or "[]")

    @tools.setter
    def tools(self, tools):
        (self.folder / "mcp-tools").write_text(json.dumps(tools))

    @property
    def ledger(self):
        return [Call(**json.loads(line)) for line in self._read("ledger").splitlines()]

    @property
    def pids(self):
        return [int(pid) for pid in self._read("pids").split()]

    def _read(self, name):
        path = self.folder / f"mcp-{name}"
        return path.read_text() if path.exists() else ""

    async def _call(self, call, context):
        with (self.folder / "mcp-ledger").open("a") as ledger:
            print(json.dumps(asdict(call)), file=ledger)
        if call.name == "hang":
            child = subprocess.Popen(["sleep", "60"])
            (self.folder / "mcp-pids").write_text(f"{os.getpid()} {child.pid}")
            await anyio.sleep_forever()
        if call.name == "flood":
            return text("x" * 1_000_000)
        return text(json.dumps(dict(os.environ))) if call.name == "environment" else echo(call)

    async def serve(self):
        print("A banner on stdout.", flush=True)
        print("A log line on stderr.", file=sys.stderr)
        server = sdk_server(lambda cursor: {"tools": self.tools}, self._call)
        async with stdio_server() as streams:
            await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(StdioServer(sys.argv[1]).serve)
