"""The console's page of what to paste into a client, so that it reaches an agent's tools."""

import json
import shlex
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from agentsite.accounts.oauth import addresses
from audit.views import console_page
from tools_admin.views.editor import opened

BEARER = '-H "Authorization: Bearer $AGENTSITE_TOKEN"'


@dataclass(frozen=True)
class Step:
    words: str
    lines: str


def steps_by_client(site: str, agent: str) -> dict[str, list[Step]]:
    url = site + addresses.path_of(agent)
    name, address = shlex.quote(agent), shlex.quote(url)

    def config(key: str, **server: Any) -> str:
        return json.dumps({key: {agent: server}}, indent=2)

    bridge = ["-y", "mcp-remote", url, *(["--allow-http"] if url.startswith("http:") else [])]
    call = json.dumps({"agent": agent, "tool": "TOOL", "arguments": {}, "key": "first-try"})
    return {
        "Claude Code": [
            Step(
                _("Run this, and then sign in with /mcp."),
                f"claude mcp add --transport http {name} {address}",
            )
        ],
        "Claude Desktop": [
            Step(
                _(
                    "If this site can be reached from the internet, add a custom connector with "
                    "this address, under Connectors."
                ),
                url,
            ),
            Step(
                _("Otherwise put this in %s. It needs Node.js, and fetches the package mcp-remote.")
                % "claude_desktop_config.json",
                config("mcpServers", command="npx", args=bridge),
            ),
        ],
        "Cursor": [
            Step(_("Put this in %s.") % "~/.cursor/mcp.json", config("mcpServers", url=url))
        ],
        "VS Code": [
            Step(_("Put this in %s.") % ".vscode/mcp.json", config("servers", type="http", url=url))
        ],
        "Codex": [
            Step(_("Run these."), f"codex mcp add {name} --url {address}\ncodex mcp login {name}")
        ],
        "curl": [
            Step(
                _("Set AGENTSITE_TOKEN to a token of scope “tools”, and list your tools."),
                f"curl {BEARER} {shlex.quote(f'{site}/api/agents/{agent}/tools')}",
            ),
            Step(
                _("Call one. The same key always gives the same call."),
                f"curl {BEARER} -H 'Content-Type: application/json' \\\n"
                f"  -d {shlex.quote(call)} \\\n  {shlex.quote(f'{site}/api/calls')}",
            ),
        ],
    }


@require_GET
def page(request: Any, pk: int) -> HttpResponse:
    agent = opened(request, "agent", pk)
    is_open = agent.published and agent.live.definition.gateway
    clients = is_open and steps_by_client(addresses.issuer(request.get_host()), agent.name)
    return console_page(
        request, "console/clients.html", agent.heading, target=agent, kind="agent", clients=clients
    )
