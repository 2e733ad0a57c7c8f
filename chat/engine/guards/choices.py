"""The values in a look-up's result that an argument could take, and its schema held to them."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

from audit.lib.text import as_text, leaves, to_json
from chat.engine.guards.given import ids_as_keys
from tools_admin.definitions import arguments, lookup_paths, schemas, validator
from tools_admin.definitions.tool_and_agent import Definition, Schema
from tools_admin.lib import stemming

MOST_CHOICES = 100
MOST_CHARACTERS = 2000
# They are repeated in the application's own note, where a tool's prose must not be.
LONGEST_CHOICE = 80


@validator.time_limit()
def found_for(tool: Definition, path: str, results: Sequence[Any]) -> list[Any]:
    """Those under the keys that are named most like the argument.

    It is empty if a result has further pages or too many values, or no key is like it: a list
    that lacks the right value is worse than none.
    """
    if any(isinstance(one, dict) and {"result_id", "pages"} <= one.keys() for one in results):
        return []
    parts = list(lookup_paths.schemas_at(tool.offered_parameters, path))
    fields = [*leaves(list(results)), *(("", key) for key in ids_as_keys(list(results)))]
    likeness = {key: likeness_of(key, path) for key, _ in fields}
    for wanted in (2, 1):
        values = {as_text(value): value for key, value in fields if likeness[key] == wanted}
        if len(values) > MOST_CHOICES or any(len(text) > LONGEST_CHOICE for text in values):
            return []
        if found := [one for value in values.values() for one in as_argument(value, parts)]:
            return found if len(to_json(found)) <= MOST_CHARACTERS else []
    return []


def likeness_of(key: str, path: str) -> int:
    """For order_id: 2 for orderId, 1 for id, order, orders, order_number or no key, or else 0."""
    own, wanted = (
        [stemming.stem(word) for word in stemming.split(name)]
        for name in (key, path.rpartition(".")[2])
    )
    if own == wanted:
        return 2
    return int(set(own) - lookup_paths.ID_STEMS <= set(wanted))


def as_argument(value: Any, parts: Sequence[Schema]) -> Iterator[Any]:
    """The value in the argument's own type, if it fits."""
    if not lookup_paths.is_checked(value):
        return
    for part in parts:
        for meant in (arguments.converted(part, value), as_text(value)):
            if not schemas.violations(part, meant):
                yield meant
                return


def narrowed(tool: Definition, found: Mapping[str, list[Any]]) -> Schema:
    """The tool's parameters as the model knows them, with those paths held to these values."""
    schema = deepcopy(tool.model_parameters)
    for path, values in found.items():
        for part in lookup_paths.schemas_at(schema, lookup_paths.for_the_model(tool, path)):
            # Some grammars heed a pattern or a format in place of the list.
            part.clear()
            part["enum"] = values
    return schema
