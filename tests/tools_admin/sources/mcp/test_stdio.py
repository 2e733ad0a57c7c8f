import sys

import pytest
from django.core.management import call_command
from django.urls import reverse

from audit.models import Event
from tests.support.mcp_calls import is_running
from tests.support.mcp_server import StdioServer, tool
from tests.support.results import from_only_tool
from tests.support.waiting import until
from tools_admin.definitions.connection import Access, Connection
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import CatalogError, InDoubt, NotStarted, Unavailable
from tools_admin.sources.mcp import client
from tools_admin.sources.mcp.exchange import Exchange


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
    def time_runs_out_during_the_call(exchange, deadline):
        until(lambda: server.pids)
        raise TimeoutError

    monkeypatch.setattr(Exchange, "next_event", time_runs_out_during_the_call)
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
        (
            [sys.executable, "-c", "raise SystemExit(3)"],
            r"ended before it was ready \(exit status 3\)",
        ),
    ],
)
def test_a_program_that_does_not_start_gives_the_cause(command, message):
    with pytest.raises(Unavailable, match=message):
        client.propose(access(command))
    with pytest.raises(Unavailable, match=message):
        call(access(command), "look")


def test_the_end_of_stderr_is_bounded_and_has_no_secret():
    script = 'seq 20000 >&2; printf "\\033[31m$PLAIN db://me:hunter2@db\\nNo folder" >&2; exit 1'
    with pytest.raises(NotStarted) as raised:
        client.propose(access(["sh", "-c", script], PLAIN="two\nlong lines"))
    assert raised.value.detail.endswith("20000\n[hidden] db://me:[hidden]@db\nNo folder")
    assert len(raised.value.detail) < 2100


def test_only_administrators_see_why_a_program_did_not_start(world, client):
    command = ["sh", "-c", "echo No folder $((6 * 7)) >&2; exit 1"]
    world.import_catalog({"sources": [{"name": "notes", "kind": "mcp", "command": command}]})
    entry = {"source": "notes", "remote": "find", "description": "Finds.", "effect": "read"}
    told = from_only_tool(world, "find", entry)
    assert "ended before it was ready (exit status 1)" in str(told)
    client.force_login(world.customer)
    page = client.get(reverse("conversation", args=[world.conversation.pk])).text
    assert "find" in page.lower()
    assert "No folder" not in f"{page} {world.model.requests}"
    assert "No folder 42" in str([one.details for one in Event.objects.all()])
    with pytest.raises(CatalogError, match="No folder 42"):
        call_command("mcp", "sync", "notes")
