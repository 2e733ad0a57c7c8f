"""Cutting a result down to the fields that the model needs."""

from typing import Any


def kept(value: Any, paths: list[str]) -> Any:
    """`orders.id` keeps `id` in each of the `orders`. No paths keep everything."""
    if not paths:
        return value
    if isinstance(value, list):
        return [kept(item, paths) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for key, item in value.items():
        # Matching by prefix lets a key hold dots of its own, as @odata.count does.
        inner = [path.removeprefix(f"{key}.") for path in paths if path.startswith(f"{key}.")]
        if key in paths:
            result[key] = item
        elif inner and (item is None or isinstance(item, dict | list)):
            result[key] = kept(item, inner)
    return result
