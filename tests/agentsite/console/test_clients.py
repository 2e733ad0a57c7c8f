"""The lines to paste into outside agents."""

import json
import shlex

from agentsite.console.clients import steps_by_client
from tools_admin.access import roles
from tools_admin.models import Agent


def test_they_are_shown_once_the_gateway_is_on(world, client):
    editor = f"/admin/catalog/agent/{Agent.objects.get().pk}/"
    client.force_login(world.add_user("editor", roles.CATALOG_EDITORS, staff=True))
    assert "clients/" not in client.get(editor).text
    assert "/mcp/" not in client.get(f"{editor}clients/").text

    world.set_agent(gateway=True)
    assert f"{editor}clients/" in client.get(editor).text
    assert "claude mcp add --transport http support http" in client.get(f"{editor}clients/").text
    client.force_login(world.approver)
    assert client.get(f"{editor}clients/").status_code == 403


def test_each_is_in_its_clients_own_format():
    url = "https://agents.example/mcp/support"
    steps = steps_by_client("https://agents.example", "support")
    last = {name: each[-1].lines for name, each in steps.items()}
    assert json.loads(last["Cursor"]) == {"mcpServers": {"support": {"url": url}}}
    assert json.loads(last["VS Code"]) == {"servers": {"support": {"type": "http", "url": url}}}
    assert json.loads(last["Claude Desktop"])["mcpServers"]["support"]["args"][-1] == url
    curl = shlex.split(last["curl"])
    assert json.loads(curl[curl.index("-d") + 1])["agent"] == "support"
    assert curl[-1] == "https://agents.example/api/calls"
