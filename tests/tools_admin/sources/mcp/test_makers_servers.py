"""The reference servers of the protocol's makers. `make mcp-servers` installs those from npm."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from audit import log
from tests.support import catalogs, needs
from tests.support.mcp_calls import Person
from tests.support.scripted import calls, say
from tools_admin import execute
from tools_admin.access import requests
from tools_admin.catalog import sync_sources
from tools_admin.models import Source, Tool

pytestmark = pytest.mark.slow
INSTALLED = Path(__file__).parents[4] / ".venv/mcp-servers/node_modules/.bin"


def program(name):
    name = f"mcp-server-{name}"
    found = shutil.which(name, path=INSTALLED) or shutil.which(name)
    return found or needs.missing(f"needs {name}: run make mcp-servers")


def synced(world, *command, **env):
    """Sync the server, and return a function that runs one of its tools as the model would."""
    source = {"name": "made", "kind": "mcp", "command": list(map(str, command)), "env": env}
    world.import_catalog({"sources": [source]})
    source = Source.objects.get(name="made")
    proposals = execute.ask_for_tools(source)
    assert [(one.key, one.problem) for one in proposals if one.problem] == []
    sync_sources.remember(log.COMMAND_LINE, source, proposals)
    sync_sources.take(log.COMMAND_LINE, source)
    assert Tool.objects.filter(published__source=source).count() == len(proposals)

    def run(remote, given=None, user=world.customer, **more):
        version = Tool.objects.get(operation=remote).published
        values = requests.checked(version, user, given or {}).values
        result = execute.run(version, user, values, "key", **more)
        assert result.status == "done", result
        return result.value

    return run


def test_everything(world):
    run = synced(world, program("everything"), "stdio")
    assert "5" in run("get-sum", {"a": 2, "b": 3})
    users = [world.customer, world.approver, world.customer]
    toggled = [run("toggle-simulated-logging", user=user).split()[0] for user in users]
    assert toggled == ["Started", "Started", "Stopped"]
    assert "temperature" in run("get-structured-content", {"location": "Chicago"})
    assert "Ann" in str(run("trigger-elicitation-request", ask=Person(name="Ann")))

    # A task, which asks a question on its way.
    topic, person = {"topic": "python", "ambiguous": True}, Person(interpretation="snake")
    assert "python (snake)" in run("simulate-research-query", topic, ask=person)

    links = [part["uri"] for part in run("get-resource-links", {"count": 2})[1:]]
    world.set_agent(tools=["read_resource"])
    world.turn(say("Hello."))
    assert "read_resource" not in world.offered
    granted = {"name": "read_resource", "enabled": True, "grants": catalogs.CUSTOMERS}
    definition = Tool.objects.get(name="read_resource").published.content
    world.import_catalog({"tools": [definition | granted]})
    world.turn(calls(("read_resource", {"uri": links[1]})), say("Read."))
    assert "plaintext resource" in str(world.told[-1])


def test_filesystem(world, tmp_path):
    run, path = synced(world, program("filesystem"), tmp_path), str(tmp_path / "note.txt")
    run("write_file", {"path": path, "content": "один"})
    run("edit_file", {"path": path, "edits": [{"oldText": "один", "newText": "два"}]})
    assert "два" in str(run("read_text_file", {"path": path}))
    assert "note.txt" in str(run("list_directory", {"path": str(tmp_path)}))


def test_memory(world, tmp_path):
    run = synced(world, program("memory"), MEMORY_FILE_PATH=str(tmp_path / "memory.jsonl"))
    ann = {"name": "Ann", "entityType": "person", "observations": ["Likes tea"]}
    run("create_entities", {"entities": [ann]})
    assert run("search_nodes", {"query": "tea"})["entities"] == [ann]
    run("delete_entities", {"entityNames": ["Ann"]})
    assert run("read_graph")["entities"] == []


def test_git(world, tmp_path):
    folder = tmp_path / "repository"
    subprocess.run(["git", "init", "-q", folder], check=True)
    (folder / "note.txt").write_text("one")
    run = synced(world, sys.executable, "-m", "mcp_server_git", "--repository", folder)
    at = {"repo_path": str(folder)}
    assert "note.txt" in str(run("git_status", at))
    run("git_add", at | {"files": ["note.txt"]})
    run("git_commit", at | {"message": "Add a note"})
    assert "Add a note" in str(run("git_log", at | {"max_count": "1"}))
