"""Reading a catalog file into plain data."""

import json
import math
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError

from audit.text import storable
from tools_admin.errors import CatalogError

MAX_BYTES = 10_000_000
MAX_VALUES = 1_000_000
MAX_DEPTH = 64
TOO_BIG = f"it goes past {MAX_DEPTH} levels of nesting or {MAX_VALUES:,} values"


class DatesAsText(SafeConstructor):
    """JSON has no dates, so 2030-01-01 in an enum means the string."""


DatesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
        if path.suffix.lower() == ".json":
            return plain(json.loads(content, object_pairs_hook=without_repeats))
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor = DatesAsText
        return plain(yaml.load(content))
    except OSError as error:
        reason = str(error.strerror)
    except MarkedYAMLError as error:
        # Not the library's own message, which quotes lines that may hold a secret.
        problem = str(error.problem).partition(" with value")[0]
        reason = f"line {error.problem_mark.line + 1}: {problem}"
    except RecursionError:
        reason = TOO_BIG
    except (YAMLError, ValueError) as error:
        reason = str(error).splitlines()[0]
    raise CatalogError(f"Cannot read {path}: {reason}.")


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f'found duplicate key "{key}"')
        mapping[key] = value
    return mapping


def plain(document: Any) -> Any:
    """A copy with YAML's aliases written out, refused if it is not JSON of a sane size."""
    count = 0

    def copy(value: Any, depth: int) -> Any:
        nonlocal count
        count += 1
        if depth > MAX_DEPTH or count > MAX_VALUES:
            raise ValueError(TOO_BIG)
        if isinstance(value, dict):
            return {copy(str(key), depth): copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [copy(item, depth + 1) for item in value]
        if isinstance(value, str):
            if value != storable(value):
                raise ValueError("it holds a NUL or half of a surrogate pair")
        elif not (value is None or isinstance(value, int) or is_finite(value)):
            raise ValueError(f"{value!r} has no equal in JSON")
        return value

    return copy(document, 0)


def is_finite(value: Any) -> bool:
    return isinstance(value, float) and math.isfinite(value)
