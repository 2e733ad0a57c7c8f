"""How the servers that we call are verified."""

import ssl
from functools import cache

import httpx2


@cache
def context() -> ssl.SSLContext:
    """One for the process, since loading the authorities' certificates is slow."""
    return httpx2.create_ssl_context()
