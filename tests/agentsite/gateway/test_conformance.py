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
        site.import_catalog({"tools": [{"name": one, **rights} for one in names], "agents": [agent]})
        site.start()
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_address[1]}/mcp/suite"
        proxy.shutdown()
        assert "Traceback" not in site.all_output


def test_all(address):
    for v in ["2025-11-25", "2026-07-28"]:
        subprocess.run([SUITE, "server", "--url", address, "--suite", "all", "--spec-version", v, "-o", f"/tmp/s18/mcp/out/{v}"], stdout=subprocess.DEVNULL)
    for s in "lifecycle capability-negotiation wire-fields request-state-removal request-headers dispatch-and-envelope status-notifications".split():
        subprocess.run([SUITE, "server", "--url", address, "--scenario", "tasks-"+s, "-o", "/tmp/s18/mcp/out/tasks"], stdout=subprocess.DEVNULL)
