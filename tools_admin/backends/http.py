"""Tools that are HTTP requests."""

import re
import time
from typing import Any

import httpx2

from audit.text import as_text
from tools_admin.backends import answers, credentials, outgoing, statuses, transport
from tools_admin.connection import Access, Connection
from tools_admin.definition import Definition
from tools_admin.errors import InDoubt, TryAgain, Unavailable


def call(
    access: Access, definition: Definition, arguments: dict[str, Any], key: str, max_bytes: int
) -> tuple[Any, bool]:
    """Return the service's answer, and whether it was cut at `max_bytes`."""
    started = time.monotonic()
    secrets = []
    # A refused token is renewed, but only a read is sent again with the new one.
    for _ in range(2 if definition.is_read else 1):
        headers, in_use = credentials.headers_for(access)
        secrets += in_use
        if not definition.is_read and time.monotonic() - started > definition.timeout / 2:
            # Sent now, the change could arrive after its caller has given up.
            raise Unavailable("The service's token endpoint took too long.")
        request = outgoing.build(access.connection.base_url, headers, definition, arguments, key)
        response, body = exchange(request, definition, max_bytes, started)
        if response.status_code != 401 or not credentials.refused(access, headers):
            break
    answer = credentials.hide(decoded(response, body[:max_bytes]), secrets)
    check_status(response, answer, definition)
    return answer, len(body) > max_bytes


def describe(connection: Connection, definition: Definition, arguments: dict[str, Any]) -> str:
    """The request that `call` would send, as text. Give it the connection as it is stored."""
    headers = credentials.shown_headers(connection)
    request = outgoing.build(connection.base_url, headers, definition, arguments, "[one per call]")
    lines = [f"{request.method} {request.url}"]
    lines += [f"{name}: {value}" for name, value in request.headers.items()]
    return "\n".join([*lines, "", request.body.decode()] if request.body else lines)


def exchange(
    request: outgoing.Outgoing, definition: Definition, max_bytes: int, started: float
) -> tuple[httpx2.Response, bytes]:
    patience = definition.timeout + (0 if definition.is_read else transport.LATE_SECONDS)
    # Connecting must fail before the tool's timeout, while it is certain that nothing was sent.
    timeout = httpx2.Timeout(patience, connect=min(10, definition.timeout / 2))
    # A client per call: a shared one would carry one user's cookies into another's request.
    with httpx2.Client(verify=transport.tls(), timeout=timeout) as client:
        try:
            built = client.build_request(
                request.method, request.url, headers=request.headers, content=request.body
            )
            response = transport.send(client, built, follow=definition.is_read)
            return response, transport.read(response, max_bytes, started + patience)
        except httpx2.InvalidURL:
            raise TryAgain("The arguments are too long to fit in an address.") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            raise Unavailable("The service cannot be reached.") from None
        except httpx2.HTTPError as error:
            raise InDoubt("The service did not finish answering.", type(error).__name__) from None


def decoded(response: httpx2.Response, body: bytes) -> Any:
    kind = response.headers.get("content-type", "text/plain")
    if body and not re.search("text|json|xml|yaml|form", kind, re.IGNORECASE):
        return f"({len(body):,} bytes of {kind}, which cannot be shown as text)"
    text = body.decode(response.encoding or "utf-8", errors="replace").removeprefix("\ufeff")
    return answers.parsed(text) if text else {"http_status": response.status_code}


def check_status(response: httpx2.Response, answer: Any, definition: Definition) -> None:
    if response.is_success:
        return
    status = response.status_code
    if statuses.changed_nothing(status, is_read=definition.is_read):
        if status in statuses.NO_USE_RETRYING:
            raise Unavailable(f"The service {statuses.NO_USE_RETRYING[status]}.")
        is_page = "html" in response.headers.get("content-type", "")
        is_empty = answer == {"http_status": status}
        said = "" if is_page or is_empty else answers.quoted(as_text(answer))
        raise TryAgain(f"The service refused the request (HTTP {status}).{said}")
    # The body of a server error is often a stack trace, which is no use to the model.
    raise InDoubt(
        f"The service answered with HTTP {status}.", as_text(answer)[: answers.EXCERPT_LENGTH]
    )
