"""HTTP clients."""

from ipaddress import ip_address

import httpx


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def new_client(url: str, timeout: float) -> httpx.Client:
    """A client for `url`'s host. Loopback skips proxies, which would receive the user's images."""
    return httpx.Client(
        timeout=timeout,
        trust_env=not is_loopback(httpx.URL(url).host),
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
    )
