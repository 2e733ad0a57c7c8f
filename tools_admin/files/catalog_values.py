"""Reading a catalog file as it was meant, where YAML or JSON Schema would silently misread it."""

from typing import Any

from tools_admin.definitions.connection import Connection
from tools_admin.definitions.tool_and_agent import AgentDefinition, Definition
from tools_admin.definitions.website import WebsiteSettings
from tools_admin.files import schema_typos
from tools_admin.files.unquoted import TEXT, Shape, dicts, settle_schemas, shape_of

SECTIONS = {
    "sources": Connection,
    "tools": Definition,
    "agents": AgentDefinition,
    "websites": WebsiteSettings,
}


def meant(content: Any) -> Any:
    if not isinstance(content, dict):
        return content
    for section, model in SECTIONS.items():
        for entry in dicts(content.get(section)):
            shape_of(model).settled(entry, booleans=False)
            if "name" in entry:
                entry["name"] = TEXT.settled(entry["name"], booleans=False)
    settle_tools(dicts(content.get("tools")))
    return content


def settle_tools(tools: list[dict[str, Any]]) -> None:
    """Type the tools' unquoted values, and correct misnamed limits or raise `IneffectiveLimit`."""
    for tool in tools:
        parameters = tool.get("parameters")
        settle_schemas(parameters, parameters)
        Shape([parameters], parameters).settled(tool.get("fixed"))
        for rule in dicts(tool.get("rules")):
            for conditions in dicts(rule.get("when")):
                for name, condition in conditions.items():
                    argument = Shape([parameters], parameters).field(name)
                    settle_schemas(condition, parameters, argument)
        schema_typos.mend(parameters, f"{tool.get('name')}: parameters")
