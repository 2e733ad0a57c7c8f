"""Checking that nothing in a finished request contradicts the headers that name its user.

Many services also take such a header as a parameter, and prefer that: Gitea and GitLab read `sudo`
from the query or the body before they look at `Sudo`.
"""

import email
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from audit.lib.text import as_text
from tools_admin import error_texts
from tools_admin.definitions.http_target import FORM, MULTIPART, bare_type, header_key
from tools_admin.exceptions import TryAgain
from tools_admin.lib import json_input
from tools_admin.sources.http.outgoing import Outgoing


def check(request: Outgoing, user_headers: dict[str, str]) -> None:
    """A parameter may repeat the header's value, as one bound to the same attribute does."""
    if not user_headers:
        return
    own = {key_of(name): value for name, value in user_headers.items()}
    for name, value in [*request.headers.items(), *parameters(request)]:
        if key_of(name) in own and as_text(value) != own[key_of(name)]:
            raise TryAgain(error_texts.SAYS_WHO % {"name": name})


def key_of(name: str) -> str:
    """Frameworks differ on case and punctuation, and read `sudo[]` as `sudo`."""
    return header_key(name.partition("[")[0].strip().casefold()).replace(".", "-").replace(" ", "-")


def parameters(request: Outgoing) -> Iterator[tuple[str, Any]]:
    yield from parse_qsl(urlsplit(request.url).query, keep_blank_values=True)
    if not request.body:
        return
    kind = next((v for name, v in request.headers.items() if name.lower() == "content-type"), "")
    if bare_type(kind) == FORM:
        yield from parse_qsl(request.body.decode(), keep_blank_values=True)
    elif bare_type(kind) == MULTIPART:
        form = email.message_from_string(f"Content-Type: {kind}\r\n\r\n{request.body.decode()}")
        for part in form.walk():
            yield str(part.get_param("name", "", "content-disposition")), part.get_payload()
    else:
        try:
            content = json_input.parse(request.body, strict=False)
        except ValueError:
            return
        yield from content.items() if isinstance(content, dict) else ()
