"""The proxy that the environment names. httpx reads it only for its own transport.

`no_proxy` means here what it means to httpx, so models and HTTP tools take the same route.
"""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies

import httpx2


def proxy_for(url: httpx2.URL) -> httpx2.Proxy | None:
    proxies = getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or any(exempts(one.strip(), url) for one in proxies.get("no", "").split(",")):
        return None
    return httpx2.Proxy(address if "://" in address else f"http://{address}")


def exempts(entry: str, url: httpx2.URL) -> bool:
    """Whether this entry of `no_proxy` covers the address. One that cannot be read covers none."""
    if entry == "*":
        return True
    with suppress(ValueError):
        return ip_address(url.host) in ip_network(entry, strict=False)
    has_scheme = "://" in entry
    try:
        named = httpx2.URL(entry if has_scheme else f"all://{entry}")
    except httpx2.InvalidURL:
        return False
    if named.scheme not in ("all", url.scheme) or named.port not in (None, url.port):
        return False
    if named.path != "/" or not named.host:
        return False
    if named.host.startswith((".", "*.")):
        return url.host.endswith(named.host.removeprefix("*"))
    return url.host == named.host or (not has_scheme and url.host.endswith(f".{named.host}"))
