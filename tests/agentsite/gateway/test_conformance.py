"""MCP's own conformance suite. `make test-callers` installs it, and it needs Node.js 22."""

import json
import re
import select
import socket
import socketserver
import subprocess
import threading
from pathlib import Path

import pytest

from tests.support.scripted import ScriptedModel
from tests.support.site import Site

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent
SUITE = HERE.parents[2] / ".venv/mcp-conformance/node_modules/.bin/conformance"

# The other scenarios are of features that the server does not offer, such as prompts and sampling.
OF_EVERY_REVISION = [
    "dns-rebinding-protection",
    "resources-list",
    "tools-call-embedded-resource",
    "tools-call-error",
    "tools-call-image",
    "tools-call-mixed-content",
    "tools-call-simple-text",
    "tools-list",
]
BY_REVISION = {
    "2025-11-25": ["ping", "server-initialize"],
    "2026-07-28": [
        "caching",
        "http-header-validation",
        "sep-2164-resource-not-found",
        "server-sse-multiple-streams",
        "server-stateless",
    ],
}
OF_TASKS = [
    "tasks-capability-negotiation",
    "tasks-dispatch-and-envelope",
    "tasks-lifecycle",
    "tasks-request-headers",
    "tasks-request-state-removal",
    "tasks-wire-fields",
]
# Checks within those scenarios that need the same.
NOT_OURS = {
    "sep-2549-prompts-list-caching-hints",
    # A tool that needs sampling
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    # A tool that the client can confirm in a form
    "tasks-result-type-complete-on-non-task-responses",
    # A tool that fails as a protocol error
    "sep-2663-tasks-get-status-failed",
    # Stopping a tool that is running
    "sep-2663-cancel-ack-empty-result",
}


class Signing(socketserver.BaseRequestHandler):
    """Passes bytes on, adding a token to each request, since the suite cannot send one."""

    def handle(self):
        header = rb"\g<0>Authorization: Bearer %s\r\n" % self.server.token.encode()
        with socket.create_connection(("127.0.0.1", self.server.site.port)) as site:
            while ready := select.select([self.request, site], [], [], 60)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                if ready[0] is site:
                    self.request.sendall(data)
                else:
                    site.sendall(re.sub(rb"\A[A-Z]+ /mcp/\S+ HTTP/1.1\r\n", header, data))


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    if not SUITE.exists():
        pytest.skip("needs MCP's conformance suite: run make test-callers")
    variables = {"AGENTSITE_TOOL_MODULES": "conformance_tools", "PYTHONPATH": str(HERE)}
    with (
        ScriptedModel() as unused,
        Site(tmp_path_factory.mktemp("site"), unused.url, **variables) as site,
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), Signing) as proxy,
    ):
        proxy.daemon_threads = True
        proxy.site, proxy.token = site, site.add_user("suite", "--scope", "tools").token
        names = re.findall(r"\)\ndef (\w+)", (HERE / "conformance_tools.py").read_text())
        rights = {"grants": ["user:suite"]}
        agent = {"name": "suite", "tools": names, "gateway": True, **rights}
        site.import_catalog(
            {"tools": [{"name": one, **rights} for one in names], "agents": [agent]}
        )
        site.start()
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_address[1]}/mcp/suite"
        proxy.shutdown()


def failures_by_scenario(folder, address, *options):
    command = [SUITE, "server", "--url", address, "--output-dir", folder, *options]
    subprocess.run(command, stdout=subprocess.DEVNULL, timeout=600)
    found = {}
    for file in folder.glob("*/checks.json"):
        checks = json.loads(file.read_text())
        if any(one["status"] == "SUCCESS" for one in checks):
            name = re.fullmatch(r"server-(.*)-\d{4}-\d\d-\d\dT.*", file.parent.name)[1]
            found[name] = {one["id"] for one in checks if one["status"] == "FAILURE"}
    return found


@pytest.mark.parametrize("revision", BY_REVISION)
def test_a_revision(address, tmp_path, revision):
    found = failures_by_scenario(tmp_path, address, "--suite", "all", "--spec-version", revision)
    wanted = [*OF_EVERY_REVISION, *BY_REVISION[revision]]
    assert {name: found[name] - NOT_OURS for name in wanted} == {name: set() for name in wanted}


@pytest.mark.parametrize("scenario", OF_TASKS)
def test_tasks(address, tmp_path, scenario):
    assert failures_by_scenario(tmp_path, address, "--scenario", scenario)[scenario] <= NOT_OURS
