"""The whole catalog as a file that `catalog import` reads back. It holds no secret."""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from tools_admin import agents, catalog, upstream
from tools_admin.models import Agent, Source, Tool

# Anything else is quoted, since YAML 1.1 and 1.2 disagree on NO, 1:30, 0o7, 1e3 and more.
PLAIN_IN_BOTH = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[^\W\d_][\w ./-]*\Z")


class Unambiguous(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, value: str) -> Any:
        style = None if PLAIN_IN_BOTH.match(value) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", value, style=style)

    def number(self, value: float) -> Any:
        # YAML 1.1 needs the dot in 1.0e-05.
        written = re.sub(r"^(-?\d+)e", r"\1.0e", repr(value))
        return self.represent_scalar("tag:yaml.org,2002:float", written)


Unambiguous.add_representer(str, Unambiguous.text)
Unambiguous.add_multi_representer(float, Unambiguous.number)
Unambiguous.add_representer(float, Unambiguous.number)


def as_yaml(content: dict[str, Any]) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = Unambiguous
    yaml.default_flow_style, yaml.width = False, 1_000_000
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(content, text)
    return text.getvalue()


def content() -> dict[str, Any]:
    """What is live. Drafts and earlier versions stay in the database."""
    rights = ["users", "groups"]
    tools = Tool.objects.select_related("published", "preview").order_by("name")
    tools = tools.prefetch_related(*rights, "denied_users", "approver_users", "approver_groups")
    return {
        "sources": [source_entry(source) for source in Source.objects.order_by("name")],
        "tools": [tool_entry(tool) for tool in tools],
        "agents": [
            agent_entry(one) for one in Agent.objects.prefetch_related(*rights).order_by("name")
        ],
    }


def source_entry(source: Source) -> dict[str, Any]:
    written = source.connection.model_dump(exclude_defaults=True)
    return {"name": source.name, "kind": source.connection.kind, **written}


def tool_entry(tool: Tool) -> dict[str, Any]:
    definition = tool.live.definition
    # A Python tool's defaults are its code's, so nothing of it can be left out.
    entry = definition.model_dump(exclude_defaults=True)
    if definition.function:
        entry = definition.model_dump(exclude={"source", "request", "remote"}) | entry
    extras = {
        "operation": tool.operation,
        "operation_digest": upstream.digest_of(tool),
        "preview": tool.preview and tool.preview.name,
        "approvers": catalog.labels([*tool.approver_groups.all(), *tool.approver_users.all()]),
        "denied": catalog.labels(tool.denied_users.all()),
    }
    entry |= {"effect": definition.effect} | {key: value for key, value in extras.items() if value}
    return entry | ({} if tool.reviewed else {"reviewed": False}) | rights_of(tool)


def agent_entry(agent: Agent) -> dict[str, Any]:
    named = agents.with_names(agent.live.definition)
    return named.model_dump(exclude_defaults=True) | rights_of(agent)


def rights_of(target: Tool | Agent) -> dict[str, Any]:
    grants = catalog.labels([*target.groups.all(), *target.users.all()])
    return ({} if target.enabled else {"enabled": False}) | {"grants": grants}
