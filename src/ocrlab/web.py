"""HTTP clients."""

from functools import cache
from ipaddress import ip_address

import httpx

_CONNECT_SECONDS = 10
_trusted_certificates = cache(httpx.create_ssl_context)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def new_client(url: str, timeout: float) -> httpx.Client:
    """A client for `url`'s host. Loopback skips proxies, which would receive the user's images."""
    return httpx.Client(
        timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
        trust_env=not is_loopback(httpx.URL(url).host),
        verify=_trusted_certificates(),
    )
