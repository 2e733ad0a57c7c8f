"""The keys of a tool's `lookup`: an argument, or a dotted path to a field in one.

A path passes through lists, so `items.sku` is the `sku` of every item.
"""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext

from audit.lib.text import leaves
from tools_admin.definitions import schemas
from tools_admin.definitions.tool_and_agent import Definition, Schema, steps_of
from tools_admin.exceptions import CatalogError
from tools_admin.lib import stemming

# Words that say of a name only that it is an identifier.
ID_STEMS = frozenset(
    map(stemming.stem, ["id", "ids", "uuid", "number", "no", "code", "key", "ref", "reference"])
)


def is_id_name(name: str) -> bool:
    return any(stemming.stem(word) in ID_STEMS for word in stemming.split(name)[-1:])


def likeness_of(key: str, path: str) -> int:
    """For order_id: 2 for orderId, 1 for id, order, orders, order_number or no key, or else 0."""
    own, wanted = (
        [stemming.stem(word) for word in stemming.split(name)]
        for name in (key, path.rpartition(".")[2])
    )
    if own == wanted:
        return 2
    return int(set(own) - ID_STEMS <= set(wanted))


def is_prose(value: Any) -> bool:
    """Such as "No orders found", which is no order's id though it stands where one would."""
    return isinstance(value, str) and len(value.split(maxsplit=1)) > 1


def schemas_at(schema: Schema, path: str) -> Iterator[Schema]:
    """The schemas of the single values there: of a list's items, and of each alternative."""
    return parts_at(schema, steps_of(path, schema["properties"]))


def parts_at(schema: Any, steps: list[str]) -> Iterator[Schema]:
    if not isinstance(schema, dict) or schemas.types_of(schema) == {"null"}:
        return
    inner = [one for key in sorted(schemas.LISTED_PARTS) for one in schema.get(key, [])]
    inner += [schema["items"]] if "items" in schema else []
    for part in inner:
        yield from parts_at(part, steps)
    if steps:
        yield from parts_at(schema.get("properties", {}).get(steps[0]), steps[1:])
    elif not inner:
        yield schema


def values_at(value: Any, steps: list[str]) -> Iterator[Any]:
    if not steps:
        yield from (leaf for _, leaf in leaves(value))
    elif isinstance(value, list):
        for item in value:
            yield from values_at(item, steps)
    elif isinstance(value, dict) and steps[0] in value:
        yield from values_at(value[steps[0]], steps[1:])


def is_checked(value: Any) -> bool:
    """Null, a yes or no and an empty text identify nothing."""
    return not (value is None or value == "" or isinstance(value, bool))


def to_check(tool: Definition, path: str, arguments: dict[str, Any]) -> list[Any]:
    """The values there that someone must have given. The schema itself gives its default.

    An empty text is among them if the argument is required: it is what a model puts for no value.
    """
    schema = tool.offered_parameters
    steps = steps_of(path, schema["properties"])
    holders = [schema["properties"].get(path, {}), *schemas_at(schema, path)]
    defaults = [leaf for one in holders if one for _, leaf in leaves(one.get("default"))]
    is_required = path in schema.get("required", [])
    values = dict.fromkeys(
        one for one in values_at(arguments, steps) if is_checked(one) or (is_required and one == "")
    )
    return [one for one in values if one not in defaults]


def for_the_model(tool: Definition, path: str) -> str:
    name, *rest = steps_of(path, tool.parameters["properties"])
    return ".".join([tool.aliases.get(name, name), *rest])


def check(tool: Definition) -> None:
    """Whether each look-up exists is not asked here: a file may have it further down."""
    for path, name in tool.lookup.items():
        parts = list(schemas_at(tool.offered_parameters, path))
        if not parts:
            problem = gettext("the model gives no argument called %s") % path
        elif path in tool.file_arguments or any("object" in schemas.types_of(p) for p in parts):
            problem = gettext("it is for a text or a number, or a list of them, such as items.sku")
        elif name in {"", tool.name}:
            problem = gettext("name another tool, which finds such values")
        else:
            continue
        raise CatalogError(f"lookup.{path}: {problem}")
