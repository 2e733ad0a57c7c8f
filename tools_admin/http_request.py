"""Where an HTTP tool's arguments go."""

import re
from typing import Any, Literal

from tools_admin.errors import CatalogError
from tools_admin.strict import Strict

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


class HttpRequest(Strict):
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
    path: str
    query: list[str] = []
    body: list[str] = []

    @property
    def placeholders(self) -> list[str]:
        return PLACEHOLDER.findall(self.path)


def check_request(request: HttpRequest, parameters: dict[str, Any], bound: dict[str, str]) -> None:
    if not request.path.startswith("/") or set(request.path) & {"?", "#"}:
        raise CatalogError("request.path: start it with /, and leave out ? and #")
    always_there = {*parameters.get("required", []), *bound}
    for name in request.placeholders:
        if name not in always_there:
            raise CatalogError(f"request.path: {{{name}}} must be a required or bound argument")
    for name in [*request.query, *request.body]:
        if name not in {*parameters["properties"], *bound}:
            raise CatalogError(f"request: there is no argument called {name}")
