"""Downloading a document from the address that an admin gave."""

import httpx2
from django.utils.translation import gettext

from tools_admin.definitions.connection import parse_address
from tools_admin.exceptions import CatalogError
from tools_admin.files.reader import MAX_BYTES
from tools_admin.lib import tls
from tools_admin.lib.deadline import http_client
from tools_admin.sources import transport

TIMEOUT = 20
HEADERS = {"Accept": "application/json, application/yaml, */*", "Accept-Encoding": "identity"}


def fetch(url: str) -> bytes:
    """No message quotes the address, which may hold a key."""
    try:
        return download(parse_address(url.strip()), TIMEOUT, MAX_BYTES)
    except (httpx2.InvalidURL, UnicodeError):
        reason = gettext("this is not an address")
    except httpx2.TimeoutException:
        reason = gettext("it did not arrive within %s seconds") % TIMEOUT
    except httpx2.HTTPError:
        reason = gettext("the server cannot be reached, or broke off")
    except ValueError as error:
        reason = str(error)
    raise CatalogError(gettext("Cannot download the document: %s.") % reason)


def download(url: httpx2.URL, seconds: float, max_bytes: int) -> bytes:
    if url.scheme not in {"http", "https"} or not url.host:
        raise ValueError(gettext("start the address with http:// or https://"))
    with http_client(seconds, verify=tls.context(), headers=HEADERS) as client:
        response = transport.send(client, client.build_request("GET", url), follow=True)
        if response.has_redirect_location:
            raise ValueError(
                gettext("it redirects to another site, or too often; give its final address")
            )
        if not response.is_success:
            raise ValueError(gettext("the server answered with HTTP %s") % response.status_code)
        content = transport.read(response, max_bytes)
    if len(content) > max_bytes:
        raise ValueError(gettext("it is larger than %s bytes") % f"{max_bytes:,}")
    return content
