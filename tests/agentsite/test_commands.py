"""The commands, as real processes."""

import json
import re
import signal
import socket
import sqlite3
import stat
import threading

import httpx2
import pytest

from tests.support import catalogs
from tests.support.mcp_server import StdioServer
from tests.support.mcp_server import tool as mcp_tool
from tests.support.scripted import calls, say
from tests.support.waiting import until

pytestmark = pytest.mark.slow

TOOLS = '''
from agentsite.tools import Context, tool

@tool(effect="read")
def whoami(context: Context) -> str:
    """Says who is asking."""
    return context.user.username
'''


def test_the_first_start_is_private_and_says_how_to_sign_in(site):
    site.migrates_itself = True
    site.start()
    assert site.url.startswith("http://127.0.0.1:")
    link = re.search(r"\S+/accounts/password/\S+", site.output)[0]
    assert "Set a password for admin" in httpx2.get(link, follow_redirects=True).text
    for name in ["secret.key", "encryption.key", "audit.key", "db.sqlite3"]:
        assert stat.S_IMODE((site.data / name).stat().st_mode) == 0o600
    assert "URLconf" not in httpx2.get(f"{site.url}/nowhere").text
    assert httpx2.get(f"{site.url}/healthz", headers={"Host": "evil.test"}).status_code == 400


def test_ctrl_c_stops_it_in_mid_answer_and_the_next_start_finishes_the_turn(site, model, service):
    site.import_catalog(catalogs.shop(service.url))
    customer = site.add_user("customer", "--group", "customers")
    # Longer than the test waits, so only a turn that was handed back can finish.
    site.env["AGENTSITE_LEASE_SECONDS"] = "600"
    site.start()
    model.script(say("So far", threading.Event()), say("All of it"))
    conversation = customer.say("Hello")
    until(lambda: model.requests)
    site.server.send_signal(signal.SIGINT)
    assert site.server.wait(20) == 0

    site.start()
    assert customer.wait_for(conversation, "idle")["messages"][-1]["text"] == "All of it"
    assert "Traceback" not in site.all_output


def test_a_users_module_plugs_in_by_a_setting(site, model):
    (site.folder / "my_tools.py").write_text(TOOLS)
    site.env["AGENTSITE_TOOL_MODULES"] = "my_tools"
    site.run("adduser", "customer")
    rights = {"grants": ["user:customer"]}
    agent = {"name": "helper", "tools": ["whoami"], **rights}
    site.import_catalog({"tools": [{"name": "whoami", **rights}], "agents": [agent]})
    model.script(calls(("whoami", {})), say("You are you.\x1b[2J"))
    answer = site.run("ask", "--user", "customer", "Who am I?").stdout
    assert answer == "[done] whoami {}\nYou are you.\ufffd[2J\n"
    assert model.requests[-1]["messages"][-1]["content"] == '"customer"'

    events = [json.loads(line) for line in site.run("audit", "export").stdout.splitlines()]
    assert [e["details"]["result"] for e in events if e["kind"] == "call.ended"] == ["customer"]
    head = f"{len(events)}:{events[-1]['seal']}"
    assert site.run("audit", "verify", "--head", head).stdout.endswith(f"Head: {head}\n")
    assert site.run("audit", "erase", "--user", "customer").stdout.startswith(
        "Conversations erased: 1.\n"
    )
    exported = site.run("audit", "export", "--format", "csv", "--tool", "whoami").stdout
    assert [row.endswith('"{""erased"": true}"') for row in exported.splitlines()[-2:]] == [
        True
    ] * 2
    with sqlite3.connect(site.data / "db.sqlite3") as database:
        database.execute("UPDATE audit_event SET actor = 'someone' WHERE number = 2")
    assert site.run("audit", "verify", check=False).returncode == 1


def test_a_failure_is_one_sentence(site):
    with socket.socket() as taken, socket.socket() as closed:
        taken.bind(("127.0.0.1", 0))
        taken.listen()
        closed.bind(("127.0.0.1", 0))
        sqlite = f"sqlite:///{site.data}/db.sqlite3"
        nowhere = f"127.0.0.1:{closed.getsockname()[1]}"
        for arguments, variables, cause in [
            (["serve", "--port", str(taken.getsockname()[1])], {}, "already in use"),
            (["serve"], {"REDIS_URL": f"redis://{nowhere}"}, "REDIS_URL"),
            (["worker"], {}, "REDIS_URL"),
            (["createsuperuser"], {}, "adduser"),
            (
                ["adduser", "a"],
                {"AGENTSITE_DATA_DIR": "other", "DATABASE_URL": sqlite},
                "secret.key",
            ),
            (["frobnicate"], {}, "no command called frobnicate"),
            (["adduser"], {}, "name"),
            (["adduser", "a b"], {}, "valid username"),
            (["catalog", "import", "missing.yaml"], {}, "No such file"),
            (["adduser", "a"], {"DATABASE_URL": f"postgresql://u:pw-1@{nowhere}/x"}, "refused"),
            (["adduser", "a"], {"AGENTSITE_LEASE_SECONDS": "soon"}, "AGENTSITE_LEASE_SECONDS"),
        ]:
            done = site.run(*arguments, check=False, **variables)
            assert done.returncode != 0
            assert len(done.stderr.splitlines()) == 1, done.stderr
            assert cause in done.stderr
            assert "pw-1" not in done.stderr


def test_the_catalog_commands(site, service):
    operation = {"get": {"operationId": "getData", "summary": "Gets it."}}
    document = {"openapi": "3.1.0", "info": {"title": "T"}, "paths": {"/data": operation}}
    (site.folder / "api.json").write_text(json.dumps(document))
    imported = site.run(
        "openapi", "import", "api.json", "--source", "api", "--base-url", service.url
    )
    assert "new      get_data (GET /data)" in imported.stdout
    (site.folder / "api.json").write_text(json.dumps(document).replace("Gets it.", "New."))
    again = site.run("openapi", "import", "api.json", "--source", "api").stdout
    assert "renewed  get_data (GET /data): description" in again
    linted = site.run("catalog", "lint", "--all", check=False)
    assert (linted.returncode, "error: get_data, name" in linted.stdout) == (1, True)

    server = StdioServer(site.folder)
    server.tools = [mcp_tool("find_note", "Finds a note.")]
    site.import_catalog({"sources": [{"name": "notes", "kind": "mcp", "command": server.command}]})
    assert "1 new (switched off)" in site.run("mcp", "sync", "notes").stdout

    exported = site.run("catalog", "export").stdout
    (site.folder / "edited.yaml").write_text(exported.replace("New.", "Fetches it."))
    assert site.run("catalog", "import", "edited.yaml", "--dry-run").stdout.splitlines() == [
        "tool.changed get_data: description",
        "Nothing was imported. Changes that would be made: 1.",
    ]
    assert site.run("catalog", "export").stdout == exported


def test_traceback_can_follow_a_subcommand(site):
    failed = site.run("catalog", "import", "missing.yaml", "--traceback", check=False)
    assert "Traceback" in failed.stderr
    assert "Cannot read missing.yaml" in failed.stderr
