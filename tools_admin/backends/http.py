"""Tools that are HTTP requests. All outbound traffic for tools leaves from here."""

import re
import ssl
import time
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx2

from audit.text import as_text
from tools_admin import json_input
from tools_admin.backends import credentials
from tools_admin.connection import Access
from tools_admin.definition import Definition
from tools_admin.errors import InDoubt, TryAgain, Unavailable
from tools_admin.http_request import PLACEHOLDER, HttpRequest

MAX_REDIRECTS = 3
# A write is listened to past its timeout, so that a late answer can still be recorded.
LATE_SECONDS = 300
EXCERPT_LENGTH = 1000
STACK_TRACE = re.compile(r"traceback|stack_?trace|\bat \S+ ?\(\S+:\d+|\.\w+:\d+:in ", re.IGNORECASE)


@cache
def tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def call(
    access: Access, definition: Definition, arguments: dict[str, Any], key: str, max_bytes: int
) -> tuple[Any, bool]:
    """Return the service's answer, and whether it was cut at `max_bytes`."""
    assert definition.request
    headers, secrets = credentials.headers_for(access)
    patience = definition.timeout + (0 if definition.is_read else LATE_SECONDS)
    deadline = time.monotonic() + patience
    # Connecting must fail before the tool's timeout, while it is certain that nothing was sent.
    timeout = httpx2.Timeout(patience, connect=min(10, definition.timeout / 2))
    # A client per call: a shared one would carry one user's cookies into another's request.
    with httpx2.Client(verify=tls(), timeout=timeout) as client:
        client.headers.update({"Accept": "application/json, */*", "Accept-Encoding": "identity"})
        client.headers.update(headers)
        if not definition.is_read:
            client.headers["Idempotency-Key"] = key
        try:
            request = build(client, access.connection.base_url, definition.request, arguments)
            response = send(client, request, follow=definition.is_read)
            body = read(response, max_bytes, deadline)
        except httpx2.InvalidURL:
            raise TryAgain("The arguments are too long to fit in an address.") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            raise Unavailable("The service cannot be reached.") from None
        except httpx2.HTTPError as error:
            raise InDoubt("The service did not finish answering.", type(error).__name__) from None
    answer = credentials.hide(decoded(response, body[:max_bytes]), secrets)
    check_status(response, answer)
    return answer, len(body) > max_bytes


def build(
    client: httpx2.Client, base_url: str, plan: HttpRequest, arguments: dict[str, Any]
) -> httpx2.Request:
    path = PLACEHOLDER.sub(lambda found: segment(found[1], arguments[found[1]]), plan.path)
    rest_in_query = plan.method in {"GET", "DELETE"}
    query, body = {}, {}
    for name, value in arguments.items():
        unplaced = name not in [*plan.placeholders, *plan.query, *plan.body]
        if name in plan.query or (unplaced and rest_in_query):
            items = value if isinstance(value, list) else [value]
            query[name] = [as_text(item) for item in items if item is not None]
        elif name in plan.body or unplaced:
            body[name] = value
    return client.build_request(
        plan.method,
        base_url.rstrip("/") + path,
        params=query or None,
        json=body if body or not rest_in_query else None,
    )


def segment(name: str, value: Any) -> str:
    text = as_text(value)
    # Encoding is not enough for these: some servers decode a path and then tidy it.
    if set(re.split(r"[/\\;]", text)) & {"", ".", ".."}:
        raise TryAgain(f"{name} cannot be empty, nor have . or .. or nothing between slashes.")
    return quote(text, safe="")


def send(client: httpx2.Client, request: httpx2.Request, *, follow: bool) -> httpx2.Response:
    """Only a read follows redirects, and only within the origin that holds the credentials."""
    origin = (request.url.scheme, request.url.netloc)
    response = client.send(request, stream=True)
    for _ in range(MAX_REDIRECTS if follow else 0):
        onward = response.next_request
        if not onward or (onward.url.scheme, onward.url.netloc) != origin:
            break
        response.close()
        response = client.send(onward, stream=True)
    return response


def read(response: httpx2.Response, max_bytes: int, deadline: float) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > max_bytes:
            break
        if time.monotonic() > deadline:
            raise httpx2.ReadTimeout("The answer never ended.")
    return bytes(body)


def decoded(response: httpx2.Response, body: bytes) -> Any:
    kind = response.headers.get("content-type", "text/plain")
    if body and not re.search("text|json|xml|yaml|form", kind, re.IGNORECASE):
        return f"({len(body):,} bytes of {kind}, which cannot be shown as text)"
    text = body.decode(response.encoding or "utf-8", errors="replace").removeprefix("\ufeff")
    try:
        return json_input.parse(text)
    except ValueError:
        return text or {"http_status": response.status_code}


def check_status(response: httpx2.Response, answer: Any) -> None:
    if response.is_success:
        return
    status = response.status_code
    excerpt = as_text(answer)[:EXCERPT_LENGTH]
    if status == 401:
        raise Unavailable("The service refused this application's credentials (HTTP 401).")
    if status in {408, 429}:
        raise Unavailable(f"The service is overloaded (HTTP {status}).")
    if response.is_client_error:
        is_page = "html" in response.headers.get("content-type", "")
        is_noise = is_page or answer == {"http_status": status} or STACK_TRACE.search(excerpt)
        said = "" if is_noise else f" It said: {excerpt}"
        raise TryAgain(f"The service refused the request (HTTP {status}).{said}")
    # The body of a server error is often a stack trace, which is no use to the model.
    raise InDoubt(f"The service answered with HTTP {status}.", excerpt)
