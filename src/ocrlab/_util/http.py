"""Sends HTTP with a deadline and a size limit. Loopback skips proxies, which would get the user's images."""

from __future__ import annotations

import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from importlib import import_module
from ipaddress import ip_address
from math import inf
from threading import Event, Lock, Thread, local
from typing import TYPE_CHECKING, Any

from ocrlab._util.imports import without

if TYPE_CHECKING:
    import httpx

_CONNECT_SECONDS = 10
_WATCH_SECONDS = 0.1
_MAX_ERROR_BYTES = 32 * 2**20


class TooLargeError(Exception):
    """A reply is over its size limit."""


class Session:
    """Sends many requests to one server, from any number of threads.

    Each thread has its own connection, since httpx's shared pool slows down as it grows. httpx limits only
    silence, so a watchdog thread cuts each connection whose request is overdue, whatever it is waiting for.
    """

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        with without("pygments"), without("rich"):  # only httpx's own command uses them
            import_module("httpx")
        self._url, self._headers = url, headers
        self._thread = local()
        self._connections: list[_Connection] = []
        self._closed = Event()
        Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        for connection in self._connections:
            connection.transport.close()

    @contextmanager
    def stream(
        self, path: str, content: bytes | None, timeout: float, max_bytes: int
    ) -> Iterator[tuple[httpx.Response, Iterator[bytes]]]:
        """Sends a POST, or a GET if there is no content, and gives the response and its body's chunks.

        Leaving the block early closes the connection, which makes a server stop generating.
        Raises `httpx.TimeoutException` if the block lasts longer than `timeout` seconds.
        """
        import httpx

        connection = self._connection()
        limits = {"connect": _CONNECT_SECONDS, "read": timeout, "write": timeout, "pool": timeout}
        request = httpx.Request(
            "GET" if content is None else "POST",
            _parsed_url(self._url + path),
            headers=self._headers,
            content=content,
            extensions={"timeout": limits, "trace": connection.note_socket},
        )
        with connection.deadline(timeout), closing(connection.transport.handle_request(request)) as response:
            response.request = request
            yield response, self._limited(response, max_bytes if response.is_success else _MAX_ERROR_BYTES)

    def _limited(self, response: httpx.Response, max_bytes: int) -> Iterator[bytes]:
        size = 0
        for chunk in response.iter_bytes():
            size += len(chunk)
            if size > max_bytes:
                raise TooLargeError
            yield chunk

    def _connection(self) -> _Connection:
        connection: _Connection | None = getattr(self._thread, "connection", None)
        if connection is None:
            connection = self._thread.connection = _Connection(_new_transport(_parsed_url(self._url)))
            self._connections.append(connection)
        return connection

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            for connection in self._connections:
                connection.cut_if_overdue()


class _Connection:
    """Holds one thread's transport, the socket that it now uses, and its request's deadline."""

    def __init__(self, transport: httpx.HTTPTransport) -> None:
        self.transport = transport
        self._socket: socket.socket | None = None
        self._due = inf
        self._was_cut = False
        self._lock = Lock()  # so that a late cut cannot hit the next request

    def note_socket(self, event: str, details: dict[str, Any]) -> None:
        """Learns each new socket from httpx's `trace` extension."""
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        import httpx

        self._due, self._was_cut = time.monotonic() + seconds, False
        try:
            yield
        except Exception:  # a reply that was cut may look garbled, too
            if not self._was_cut:
                raise
        finally:
            with self._lock:
                self._due = inf
        if self._was_cut:  # a body with no stated length just ends, with no error
            raise httpx.ReadTimeout("the deadline has passed")

    def cut_if_overdue(self) -> None:
        with self._lock, suppress(OSError):
            if self._socket and time.monotonic() > self._due and self._socket.fileno() >= 0:
                self._was_cut = True
                # An SSL socket's own method would drop its TLS state under the thread that is reading.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def new_client(url: str, timeout: float) -> httpx.Client:
    """Makes a client for downloads from `url`'s host. They may take hours, so only silence is limited."""
    import httpx

    return httpx.Client(timeout=timeout, trust_env=not is_loopback(httpx.URL(url).host))


def _new_transport(url: httpx.URL) -> httpx.HTTPTransport:
    """Makes a bare transport. With no cookies or redirects, a request costs a third less than a client's."""
    from urllib.request import getproxies, proxy_bypass

    import httpx

    proxy = None
    if not is_loopback(url.host) and not proxy_bypass(url.netloc.decode()):
        proxy = getproxies().get(url.scheme) or getproxies().get("all")
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    # Loading the certificates is slow, and plain HTTP has no use for them.
    return httpx.HTTPTransport(verify=url.scheme == "https", proxy=proxy)


@cache
def _parsed_url(url: str) -> httpx.URL:
    import httpx

    return httpx.URL(url)
