"""Sending a request and reading its answer, within bounds."""

import httpx2

MAX_REDIRECTS = 3
# A write is listened to past its timeout, so that a late answer can still be recorded.
LATE_SECONDS = 300


def send(client: httpx2.Client, request: httpx2.Request, *, follow: bool) -> httpx2.Response:
    """Redirects are followed only within the origin, which alone may see the credentials."""
    origin = (request.url.scheme, request.url.netloc)
    response = client.send(request, stream=True)
    for _ in range(MAX_REDIRECTS if follow else 0):
        onward = response.next_request
        if not onward or (onward.url.scheme, onward.url.netloc) != origin:
            break
        response.close()
        response = client.send(onward, stream=True)
    return response


def read(response: httpx2.Response, max_bytes: int) -> bytes:
    """More than `max_bytes` come back only if the answer is longer than that."""
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > max_bytes:
            break
    return bytes(body)
