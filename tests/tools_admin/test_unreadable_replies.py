"""An MCP server's reply that cannot be read is reported at once, and never shown garbled."""

import sys

import pytest

from tests.support.mcp_raw import misbehave
from tests.support.results import from_only_tool
from tests.support.service import Answer

CYRILLIC = '{"content": [{"type": "text", "text": "Привет"}]}'.encode("cp1251")
PROGRAM = r"""
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    rest = b'"error": {"code": -32601, "message": "No."}'
    if message["method"] == "initialize":
        info = {"name": "raw", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": info}
        rest = b'"result": ' + json.dumps(result).encode()
    if message["method"] == "tools/call":
        rest = b'"result": ' + bytes.fromhex(sys.argv[1])
    if "id" in message:
        sys.stdout.buffer.write(b'{"id": %d, "log": "\xe9"}\n' % message["id"])
        sys.stdout.buffer.write(b'{"jsonrpc": "2.0", "id": %d, %s}\n' % (message["id"], rest))
        sys.stdout.flush()
"""


def told_by(world, **source):
    world.import_catalog({"sources": [{"name": "desk", "kind": "mcp", **source}]})
    entry = {"source": "desk", "remote": "find", "description": "Finds.", "effect": "read"}
    return from_only_tool(world, "find", entry)


@pytest.mark.parametrize("result", [CYRILLIC, rb'{"content": [{"text": "\ud83d"}]}', b"7"])
def test_from_a_program(world, result):
    told = told_by(world, command=[sys.executable, "-c", PROGRAM, result.hex()])
    assert told["error"] == "The MCP server did not say how the call ended."
    assert "It must be JSON-RPC in UTF-8." in str(world.events("call.ended")[0].details)


def test_in_an_event_stream(world):
    def answer(request):
        body = b'data: {"jsonrpc": "2.0", "id": %d, "result": %s}\n\n'
        headers = {"Content-Type": "text/event-stream"}
        return Answer(body % (request.body["id"], CYRILLIC), 200, headers)

    misbehave(world.service, answer)
    assert "they are not utf-8 text" in told_by(world, base_url=world.service.url)
