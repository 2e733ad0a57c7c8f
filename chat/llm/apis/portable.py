"""A schema as providers take it. One pattern that they cannot compile fails the whole request."""

import re
from typing import Any

# Unicode classes, code points in braces, and named groups, as JavaScript writes them.
REFUSED = re.compile(r"\\[pPu]\{|\\k<|\(\?<[^=!]")


def portable(schema: Any) -> Any:
    """With each such pattern moved to its description. Values are still checked against it here."""
    if isinstance(schema, list):
        return [portable(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    new = {keyword: portable(part) for keyword, part in schema.items()}
    if isinstance(pattern := new.get("pattern"), str) and REFUSED.search(pattern):
        del new["pattern"]
        new["description"] = f"{new.get('description', '')} Must match {pattern}".lstrip()
    if isinstance(keyed := new.get("patternProperties"), dict) and any(map(REFUSED.search, keyed)):
        del new["patternProperties"]
        new.pop("additionalProperties", None)
    return new
