import sys
from pathlib import Path

import anyio
import pytest

from tests.support.mcp_server import StdioServer, tool
from tests.support.waiting import until
from tools_admin.definitions.connection import Access, Connection
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import InDoubt, Unavailable
from tools_admin.sources.mcp import client


@pytest.fixture
def server(tmp_path):
    folder = tmp_path / "no $shell; here"
    folder.mkdir()
    return StdioServer(folder)


def access(command, **env):
    return Access.of(Connection(kind="mcp", command=command, env=env), {})


def call(access, name, **fields):
    definition = Definition(name=name, remote=name, description="Does it.", **fields)
    return client.call(access, definition, {}, "key-1", 5000)


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_tools_are_listed(server):
    server.tools = [tool("look", readOnlyHint=True)]
    [proposal] = client.propose(access(server.command))
    assert (proposal.key, proposal.definition.effect) == ("look", "read")


def test_the_program_gets_only_its_own_environment_and_its_log_is_dropped(
    server, monkeypatch, capfd
):
    monkeypatch.setenv("OPENAI_API_KEY", "the-application's")
    seen, _ = call(access(server.command, REGION="eu", SHOP_TOKEN="s3cret-token"), "environment")
    assert (seen["REGION"], seen["SHOP_TOKEN"]) == ("eu", "[hidden]")
    assert "OPENAI_API_KEY" not in seen
    assert [one.meta["agentsite/idempotency-key"] for one in server.ledger] == ["key-1"]
    assert capfd.readouterr() == ("", "")


def test_a_long_result_is_cut(server):
    assert call(access(server.command), "flood", effect="read") == ("x" * 5000, True)


def test_no_process_is_left_after_a_timeout(server, monkeypatch):
    converse = client.converse

    async def time_runs_out_during_the_call(access, headers, wire, *rest):
        async def expire():
            while not server.pids:
                await anyio.sleep(0.01)
            wire.scope.deadline = anyio.current_time()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(expire)
            return await converse(access, headers, wire, *rest)

    monkeypatch.setattr(client, "converse", time_runs_out_during_the_call)
    with pytest.raises(InDoubt) as raised:
        call(access(server.command), "hang")
    assert "in time" in raised.value.detail
    assert len(server.ledger) == 1
    program, child = server.pids
    assert until(lambda: not is_running(program) and not is_running(child))


def test_a_program_that_never_answers_is_unavailable_and_is_ended(tmp_path):
    command = ["sh", "-c", 'echo $$ > "$0"; exec sleep 60', str(tmp_path / "pid")]
    with pytest.raises(Unavailable, match="in time"):
        call(access(command), "look", timeout=0.6)
    assert not is_running(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["no-such-program"], "cannot be started .No such file"),
        ([sys.executable, "-c", "raise SystemExit(3)"], "Connection closed"),
    ],
)
def test_a_program_that_does_not_start_gives_the_cause(command, message):
    with pytest.raises(Unavailable, match=message):
        client.propose(access(command))
    with pytest.raises(Unavailable, match=message):
        call(access(command), "look")
