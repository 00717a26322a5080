"""HTTP clients. Loopback skips proxies, which would receive the user's images."""

from __future__ import annotations

from ipaddress import ip_address
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import httpx


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def new_client(url: str, timeout: float) -> httpx.Client:
    """A client for `url`'s host."""
    import httpx

    return httpx.Client(timeout=timeout, trust_env=not is_loopback(httpx.URL(url).host))


def new_transport(url: httpx.URL) -> httpx.HTTPTransport:
    """For many requests to one host. With no cookies or redirects, it costs a third less than a client."""
    from urllib.request import getproxies, proxy_bypass

    import httpx

    proxy = None
    if not is_loopback(url.host) and not proxy_bypass(url.netloc.decode()):
        proxy = getproxies().get(url.scheme) or getproxies().get("all")
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    # Loading the certificates is slow, and plain HTTP has no use for them.
    return httpx.HTTPTransport(verify=url.scheme == "https", proxy=proxy)
