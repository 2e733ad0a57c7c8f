"""Downloading a document from the address that an admin gave."""

import time

import httpx2

from tools_admin.backends import transport
from tools_admin.catalog_file import MAX_BYTES
from tools_admin.errors import CatalogError

TIMEOUT = 20
HEADERS = {"Accept": "application/json, application/yaml, */*", "Accept-Encoding": "identity"}


def fetch(url: str) -> bytes:
    """No message quotes the address, which may hold a key."""
    try:
        return download(httpx2.URL(url.strip()))
    except (httpx2.InvalidURL, UnicodeError):
        reason = "this is not an address"
    except httpx2.TimeoutException:
        reason = f"it did not arrive within {TIMEOUT} seconds"
    except httpx2.HTTPError:
        reason = "the server cannot be reached, or broke off"
    except ValueError as error:
        reason = str(error)
    raise CatalogError(f"Cannot download the document: {reason}.")


def download(url: httpx2.URL) -> bytes:
    if url.scheme not in {"http", "https"} or not url.host:
        raise ValueError("start the address with http:// or https://")
    deadline = time.monotonic() + TIMEOUT
    with httpx2.Client(verify=transport.tls(), timeout=TIMEOUT, headers=HEADERS) as client:
        response = transport.send(client, client.build_request("GET", url), follow=True)
        if response.has_redirect_location:
            raise ValueError("it redirects to another site, or too often; give its final address")
        if not response.is_success:
            raise ValueError(f"the server answered with HTTP {response.status_code}")
        content = transport.read(response, MAX_BYTES, deadline)
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
    return content
