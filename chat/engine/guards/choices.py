"""The values in a look-up's result that an argument could take, and its schema held to them."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

from audit.lib.text import as_text, leaves, to_json
from chat.engine.guards.given import ids_as_keys
from tools_admin.definitions import arguments, lookup_paths, schemas, validator
from tools_admin.definitions.tool_and_agent import Definition, Schema

MOST_CHOICES = 100
MOST_CHARACTERS = 2000
# They are repeated in the application's own note, where a tool's prose must not be.
LONGEST_CHOICE = 80


@validator.time_limit()
def found_for(
    tool: Definition, path: str, results: Sequence[Any], given: Sequence[Any] = ()
) -> list[Any]:
    """Those under the keys that are named most like the argument, and those `given` for it before.

    It is empty if a result is not whole, has too many values, or has no key like it: a list that
    lacks the right value is worse than none.
    """
    if any(map(is_partial, results)):
        return []
    parts = list(lookup_paths.schemas_at(tool.offered_parameters, path))
    fields = [*leaves(list(results)), *(("", key) for key in ids_as_keys(list(results)))]
    likeness = {key: lookup_paths.likeness_of(key, path) for key in dict(fields)}
    for wanted in (2, 1):
        values = {as_text(value): value for key, value in fields if likeness[key] == wanted}
        is_doubtful = wanted == 1 and any(map(lookup_paths.is_prose, values))
        if is_doubtful or len(values) > MOST_CHOICES:
            return []
        if found := [one for value in values.values() for one in as_argument(value, parts)]:
            found = list(dict.fromkeys([*found, *given]))
            return found if is_short(found) else []
    return []


def is_partial(result: Any) -> bool:
    """It has further pages, or was cut to fit the model's window."""
    keys = result.keys() if isinstance(result, dict) else set()
    return {"result_id", "pages"} <= keys or {"beginning", "note"} == keys


def is_short(values: list[Any]) -> bool:
    is_each = all(len(as_text(one)) <= LONGEST_CHOICE for one in values)
    return is_each and len(values) <= MOST_CHOICES and len(to_json(values)) <= MOST_CHARACTERS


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
