"""From the older drafts of JSON Schema, draft-04 to 2019-09, to 2020-12.

A keyword's shape says which draft it is in. `$schema` does not: generators mix them.
"""

from typing import Any

KEYWORDS = {"additionalItems", "definitions", "dependencies"}
EXCLUSIVE = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}


def upgraded(schema: dict[str, Any]) -> dict[str, Any]:
    """Rewrite the schema's own keywords, and not the schemas inside it. It may be malformed."""
    new = dict(schema)
    if isinstance(new.get("items"), list):
        if positions := new.pop("items"):
            new["prefixItems"] = positions
        if "additionalItems" in new:
            new["items"] = new.pop("additionalItems")
    for bound, exclusive in EXCLUSIVE.items():
        if isinstance(new.get(exclusive), bool) and bound in new and new.pop(exclusive):
            new[exclusive] = new.pop(bound)
    if isinstance(new.get("dependencies"), dict):
        for name, needed in new.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(needed, list) else "dependentSchemas"
            if isinstance(others := new.get(keyword, {}), dict):
                new[keyword] = others | {name: needed}
    if "$recursiveRef" in new:
        new["$ref"] = new.pop("$recursiveRef")
    if isinstance(new.get("$recursiveAnchor"), bool):
        del new["$recursiveAnchor"]
    return new
