"""A change that has become too late while its source got ready is not sent, by any kind."""

import pytest

from agentsite.tools import tool
from tests.support.mcp_server import McpServer, StdioServer
from tools_admin import execute
from tools_admin.definitions.connection import Connection
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.models import Source, ToolVersion, User

notes = []


@tool(effect="write")
def note() -> str:
    """Makes a note."""
    notes.append("made")
    return "Done."


def version_of(connection, **target):
    source = None
    if connection:
        source = Source(pk=1, name="desk")
        vars(source).update(Source.columns_for(Connection(**connection), {}))
    definition = Definition(name="note", description="Makes a note.", effect="write", **target)
    return ToolVersion(source=source, text=definition.model_dump_json())


@pytest.fixture(params=["python", "http", "mcp", "mcp with a session", "mcp over stdio"])
def kind(request, service, tmp_path):
    """A tool, and a function that counts what has reached it."""
    if request.param == "python":
        notes.clear()
        yield version_of(None, function=f"{__name__}.note"), lambda: len(notes)
    elif request.param == "http":
        plan = {"method": "POST", "path": "/notes"}
        yield version_of({"base_url": service.url}, request=plan), lambda: len(service.ledger)
    elif request.param == "mcp over stdio":
        program = StdioServer(tmp_path)
        connection = {"kind": "mcp", "command": program.command}
        yield version_of(connection, remote="note"), lambda: len(program.ledger)
    else:
        with McpServer() as server:
            server.legacy = request.param == "mcp with a session"
            connection = {"kind": "mcp", "base_url": server.url}
            yield version_of(connection, remote="note"), lambda: len(server.ledger)


def test_a_late_change_fails_unsent_and_the_next_goes_through(kind):
    version, arrived = kind
    outcomes = []
    for is_in_time in [False, True, False, True]:
        result = execute.run(version, User(pk=1), {}, "key", may_send=lambda said=is_in_time: said)
        outcomes.append((result.status, arrived()))
    assert outcomes == [("failed", 0), ("done", 1), ("failed", 1), ("done", 2)]
