"""Keeping a path value that has slashes from reaching another of the service's endpoints.

A slash is sent as %2F, but many servers and proxies decode a path before they route it.
"""

import re
from urllib.parse import unquote

from tools_admin import error_texts
from tools_admin.definitions.http_target import HttpRequest
from tools_admin.exceptions import TryAgain
from tools_admin.lib import threads
from tools_admin.models import Listing, Source, Tool, parse_tool


def check(source: Source, plan: HttpRequest, path: str) -> None:
    """Raise `TryAgain` if the path, once decoded, is that of another known operation."""
    sent, routed = segments(path), segments(unquote(path))
    if len(sent) == len(routed) or not source.pk:
        return
    for other in known_paths(source, plan.method) - {plan.path}:
        if fits(other, routed) and not fits(other, sent):
            raise TryAgain(error_texts.OTHER_OPERATION % {"names": ", ".join(plan.placeholders)})


def known_paths(source: Source, method: str) -> set[str]:
    """Those of the source's tools, even removed ones, and of all that its document lists."""
    listing = Listing.objects.filter(source=source).first()
    tools = Tool.with_removed.filter(published__source=source)
    texts = list(tools.values_list("published__text", flat=True))
    threads.release_connection()
    keys = [row[0] for row in listing.proposals] if listing else []
    keys += [f"{one.method} {one.path}" for text in texts if (one := parse_tool(text).request)]
    return {key.partition(" ")[2] for key in keys if key.startswith(f"{method} ")}


def segments(path: str) -> list[str]:
    return re.findall(r"[^/\\]+", path.casefold())


def fits(template: str, path: list[str]) -> bool:
    """A placeholder at the end may take all the rest, as one for a file's path does."""
    wanted = segments(template)
    takes_more = len(path) > len(wanted) and template.endswith("}")
    return (takes_more or len(path) == len(wanted)) and all(
        "{" in one or one == given for one, given in zip(wanted, path, strict=False)
    )
