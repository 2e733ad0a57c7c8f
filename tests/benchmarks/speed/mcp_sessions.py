"""The part of the benchmark about kept MCP sessions."""

import asyncio
import json
from statistics import median

from tests.benchmarks.speed import rig
from tests.benchmarks.speed.report import figure, target
from tests.support.site import ONE_PROCESS

MOST_EXTRA_MS = 20


async def mcp(bench):
    """A later call to an MCP server through `execute`, against the bare SDK's."""
    from tests.support.mcp_server import McpServer, StdioServer, tool

    with (
        McpServer() as current,
        McpServer() as older,
        rig.MeasuredSite(bench.folder(), bench.url, ONE_PROCESS, rig.ROOT) as site,
    ):
        program, older.legacy = StdioServer(bench.folder()), True
        program.tools = current.tools = older.tools = [tool("echo")]
        sources = [
            {"name": "stdio", "kind": "mcp", "command": program.command},
            {"name": "http", "kind": "mcp", "base_url": current.url},
            {"name": "older_http", "kind": "mcp", "base_url": older.url},
        ]
        echo = {"remote": "echo", "description": "Echoes."}
        tools = [
            echo | {"name": f"{one['name']}_{effect}", "source": one["name"], "effect": effect}
            for one in sources
            for effect in ["read", "write"]
        ]
        site.import_catalog({"sources": sources, "tools": tools})
        with rig.spawn(
            "mcp_calls", bench.size(50, smoke=2), env=site.env, cwd=site.folder
        ) as timer:
            times = json.loads(await asyncio.to_thread(timer.stdout.read))
    for name, pairs in times.items():
        ours, bare = map(median, zip(*pairs, strict=True))
        figure(name, f"{ours:.1f} ms, and the bare SDK {bare:.1f} ms")
        extra = median(one - other for one, other in pairs)
        target(f"A later MCP call, {name}", extra, MOST_EXTRA_MS, " ms more than the bare SDK's")


PARTS = [mcp]
