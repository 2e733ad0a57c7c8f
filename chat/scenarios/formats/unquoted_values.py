"""Reading a scenario's unquoted 007 or 1.10 as text where the scenario or its tool takes text."""

from functools import cache
from typing import Any

from audit.lib.text import storable
from chat.scenarios import matching
from chat.scenarios.spec import Spec
from tools_admin.definitions.arguments import converted
from tools_admin.files import catalog_values, schema_typos, unquoted
from tools_admin.files.unquoted import TEXT, Shape, dicts
from tools_admin.models import Tool


def meant(content: Any) -> Any:
    if not isinstance(content, dict):
        return content
    entries, in_catalog = dicts(content.get("scenarios")), cache(shape_of)
    own_tools = [tool for entry in entries for tool in dicts(entry.get("tools"))]
    catalog_values.settle_tools(own_tools)
    for entry in entries:
        for key in entry.keys() & {"name", "say", "pages", "answer_has"}:
            entry[key] = TEXT.settled(entry[key])
        unquoted.shape_of(Spec).settled(entry, booleans=False)
        own = {str(tool.get("name")): tool.get("parameters") for tool in dicts(entry.get("tools"))}
        for call in dicts(entry.get("expect")):
            name = str(call.get("tool"))
            shape = Shape([own[name]], own[name]) if name in own else in_catalog(name)
            arguments_as_meant(call.get("arguments"), shape)
    return content


def shape_of(tool_name: str) -> Shape:
    tool = Tool.objects.filter(name=storable(tool_name)).first()
    return Shape(
        [tool.working.definition.parameters, tool.live.definition.parameters] if tool else []
    )


def arguments_as_meant(wanted: Any, shape: Shape) -> Any:
    if matching.is_operator(wanted):
        for key in wanted.keys() & {"$like", "$contains"}:
            wanted[key] = TEXT.settled(wanted[key])
        if isinstance(wanted.get("$any_of"), list):
            wanted["$any_of"] = [arguments_as_meant(one, shape) for one in wanted["$any_of"]]
    elif isinstance(wanted, dict):
        for name, value in wanted.items():
            wanted[name] = arguments_as_meant(value, shape.field(name))
    elif isinstance(wanted, list):
        return [arguments_as_meant(item, shape.items) for item in wanted]
    elif isinstance(wanted, str) and shape.types <= {*schema_typos.NUMERIC, "boolean", "null"}:
        return converted({"type": [*shape.types]}, wanted)  # As the model's "5" would be.
    else:
        return shape.settled(wanted)
    return wanted
