"""Tools that are HTTP requests."""

import time
from contextlib import closing
from functools import partial
from typing import Any

import httpx2
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from tools_admin import error_texts, readers
from tools_admin.definitions import tool_files
from tools_admin.definitions.connection import Access, Connection
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import InDoubt, TryAgain, Unavailable
from tools_admin.models import Source
from tools_admin.sources import (
    answers,
    credentials,
    decoding,
    identity,
    last_check,
    statuses,
    transport,
)
from tools_admin.sources.base import Call, Kind
from tools_admin.sources.http import downloads, endpoints, impersonation, outgoing, pool
from tools_admin.sources.returned_files import Returned


class Http(Kind):
    name, label, key = "http", _("HTTP API"), "request"
    reads_documents = True

    def run(self, asked: Call) -> tuple[Any, bool]:
        key, plan = asked.context.idempotency_key, asked.definition.request
        assert plan
        endpoints.check(asked.source, plan, outgoing.path_of(plan, asked.arguments))
        return call(
            asked.access(),
            asked.definition,
            asked.arguments,
            key,
            asked.max_bytes,
            asked.returned,
            asked.may_send,
        )

    def describe(self, source: Source, definition: Definition, arguments: dict[str, Any]) -> str:
        return describe(source.connection, definition, arguments)


def call(
    access: Access,
    definition: Definition,
    arguments: dict[str, Any],
    key: str,
    max_bytes: int,
    returned: Returned | None = None,
    may_send: last_check.MaySend = last_check.always,
) -> tuple[Any, bool]:
    """Return the answer, and whether it was cut at `max_bytes`. A file goes to `returned`."""
    started = time.monotonic()
    secrets, is_change = [], not definition.is_read
    for _attempt in range(2):
        headers, in_use = credentials.headers_for(access)
        secrets += in_use
        if is_change and time.monotonic() - started > definition.timeout / 2:
            # Sent now, the change could arrive after its caller has given up.
            raise Unavailable(gettext_noop("The service's token endpoint took too long."))
        request = outgoing.build(access.connection.base_url, headers, definition, arguments, key)
        impersonation.check(request, identity.user_headers(access))
        response, body = exchange(request, definition, max_bytes, started, may_send)
        is_refused = response.status_code == 401
        if not (is_refused and credentials.refused(access, headers, is_change=is_change)):
            break
    if body and returned and downloads.is_file(response, definition):
        file = downloads.file_in(response, body, definition)
        if not decoding.is_text(response):
            return answers.passed_on(returned.add(file, secrets), [])
        returned.add_whole(file, secrets)
    cut = len(body) > max_bytes
    answer = decoding.read(response, body[:max_bytes], cut=cut) if body else ""
    if not response.is_success:
        raise failure(response, answer, definition, secrets)
    if not body:
        return {"http_status": response.status_code}, False
    return answers.passed_on(answer, definition.keep, secrets, cut=cut)


def describe(connection: Connection, definition: Definition, arguments: dict[str, Any]) -> str:
    """The request that `call` would send, as text. Give it the connection as it is stored."""
    headers = credentials.shown_headers(connection)
    arguments = tool_files.replaced(
        arguments, definition.file_arguments, lambda name: tool_files.File(name, "[its bytes]")
    )
    request = outgoing.build(connection.base_url, headers, definition, arguments, "[one per call]")
    lines = [f"{request.method} {request.url}"]
    lines += [f"{name}: {value}" for name, value in request.headers.items()]
    return "\n".join([*lines, "", request.body.decode()] if request.body else lines)


def exchange(
    request: outgoing.Outgoing,
    definition: Definition,
    max_bytes: int,
    started: float,
    may_send: last_check.MaySend,
) -> tuple[httpx2.Response, bytes]:
    patience = definition.timeout + (0 if definition.is_read else transport.LATE_SECONDS)
    # Connecting must fail before the tool's timeout, while it is certain that nothing was sent.
    timeout = httpx2.Timeout(patience, connect=min(10, definition.timeout / 2))
    left, is_read = started + patience - time.monotonic(), definition.is_read
    try:
        url = httpx2.URL(request.url)
        check = partial(last_check.require, may_send)
        with pool.client_for(url, is_read=is_read) as client, client.within(left, check):
            built = client.build_request(
                request.method, url, headers=request.headers, content=request.body, timeout=timeout
            )
            try:
                response = transport.send(client, built, follow=is_read)
            except (httpx2.RemoteProtocolError, httpx2.ReadError):
                if not (is_read and client.is_reused) or time.monotonic() > started + patience:
                    raise
                # The server had closed the kept connection. This opens a new one.
                response = transport.send(client, built, follow=True)
            with closing(response):
                if downloads.is_file(response, definition):
                    max_bytes = max(max_bytes, readers.MAX_BYTES)
                return response, transport.read(response, max_bytes)
    except httpx2.InvalidURL:
        raise TryAgain(gettext_noop("The arguments are too long to fit in an address.")) from None
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        raise Unavailable(gettext_noop("The service cannot be reached.")) from None
    except httpx2.HTTPError as error:
        raise InDoubt(
            gettext_noop("The service did not finish answering."), type(error).__name__
        ) from None


def failure(
    response: httpx2.Response, answer: Any, definition: Definition, secrets: list[str]
) -> Exception:
    status = response.status_code
    if not statuses.changed_nothing(status, is_read=definition.is_read):
        # The body of a server error is often a stack trace, which is no use to the model.
        return InDoubt(
            error_texts.HTTP_FAILED % {"status": status}, answers.excerpt(answer, secrets)
        )
    if status in statuses.NO_USE_RETRYING:
        return Unavailable(statuses.NO_USE_RETRYING[status])
    is_page = "html" in response.headers.get("content-type", "")
    said = "" if is_page else answers.quoted(answer, definition.keep, secrets)
    return TryAgain(error_texts.HTTP_REFUSED % {"status": status} + said)
