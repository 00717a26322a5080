"""Sends HTTP with a deadline and a size limit. Loopback skips proxies, which would get the user's images.

A streamed reply has a chunk for each token, and httpx takes them apart in Python, one at a time. So this
takes its connections from httpx's core, and leaves the parsing to httptools, which is in C.
"""

from __future__ import annotations

import time
import zlib
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from threading import local
from typing import TYPE_CHECKING, Self
from urllib.parse import quote, unquote, urlsplit

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

if TYPE_CHECKING:
    from ssl import SSLContext

    from httpcore import NetworkStream

_CONNECT_SECONDS = 10
_IDLE_SECONDS = 5  # after this, a server or a firewall may be dropping the connection
_BLOCK_BYTES = 2**16
_MAX_HEADER_BYTES = 2**20
# Waking up costs more than a token does, so a reply that is no longer short gets one read in each interval.
_SHORT_BYTES, _READ_INTERVAL = 2048, 0.001
_PORTS = {"http": 80, "https": 443}


class UnusableError(Exception):
    """The server's address, the proxy's or a header can't be used."""


class UnreachableError(Exception):
    """No connection could be made."""


class BrokenError(Exception):
    """The connection broke, or what came over it is not HTTP."""


class TooLargeError(Exception):
    """A reply is over its size limit."""


@dataclass(frozen=True)
class _Address:
    is_tls: bool
    host: str
    port: int
    path: str
    login: str | None

    @classmethod
    def parse(cls, url: str, what: str) -> Self:
        try:
            parts = urlsplit(url)
            default_port = _PORTS[parts.scheme]
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port or default_port
        except (ValueError, KeyError) as error:
            raise UnusableError(f"{what} is not an http or https address") from error
        login = unquote(f"{parts.username}:{parts.password or ''}") if "@" in parts.netloc else None
        return cls(parts.scheme == "https", host, port, quote(parts.path, safe="/%:@!$&'()*+,;="), login)

    def authority(self, with_default_port: bool = False) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        is_default = self.port == _PORTS["https" if self.is_tls else "http"]
        return host if is_default and not with_default_port else f"{host}:{self.port}"


class Response:
    """Reads one reply. Its status and headers are there from the start, and its body comes as it arrives."""

    def __init__(self, stream: NetworkStream, deadline: float) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}  # by their names in lower case
        self.is_complete = self.keeps_alive = False
        self._stream, self._deadline = stream, deadline
        self._pieces: list[bytes] = []
        self.on_body = self._pieces.append  # the parser calls each `on_…`
        self._parser = HttpResponseParser(self)
        # Its strictness guards a proxy against smuggled requests, and would only make us refuse real servers.
        self._parser.set_dangerous_leniencies(
            lenient_headers=True,
            lenient_chunked_length=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )
        self._fault: Exception | None = None
        self._bytes_read, self._max_bytes = 0, _MAX_HEADER_BYTES
        # TLS gives one record at a time, so fewer reads would hold its stream back.
        self._interval = 0 if stream.get_extra_info("ssl_object") else _READ_INTERVAL
        self._next_read = time.monotonic()
        while not self.status:
            self._read()

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    def chunks(self, max_bytes: int) -> Iterator[bytes]:
        """Yields the body. The limit is on all that is sent, and on what a compressed body inflates to."""
        self._max_bytes = max_bytes
        is_compressed = self.headers.get("content-encoding", "").lower() in ("gzip", "deflate")
        return _inflated(self._body(), max_bytes) if is_compressed else self._body()

    def on_message_begin(self) -> None:
        if self.is_complete:
            raise BrokenError("a second reply follows")

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.decode("latin-1").lower()] = value.decode("latin-1").strip()

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) < 200:  # it only says that a reply follows
            self.headers.clear()
        else:
            self.status, self.keeps_alive = status, self._parser.should_keep_alive()

    def on_message_complete(self) -> None:
        self.is_complete = bool(self.status)

    def _body(self) -> Iterator[bytes]:
        while self._pieces or not self.is_complete:
            if self._pieces:
                yield b"".join(self._pieces)
                self._pieces.clear()
            else:
                self._read()

    def _read(self) -> None:
        if self._fault:
            raise BrokenError(str(self._fault))
        if (early := self._next_read - time.monotonic()) > 0:
            time.sleep(early)
        data = self._stream.read(_BLOCK_BYTES, _time_left(self._deadline))
        self._bytes_read += len(data)
        if self._bytes_read > self._max_bytes:
            raise TooLargeError
        if self._bytes_read > _SHORT_BYTES and len(data) < _BLOCK_BYTES:
            self._next_read += self._interval
        if data:
            try:
                self._parser.feed_data(data)
            except (HttpParserError, HttpParserUpgrade) as error:  # what came before it still counts
                self._fault, self.keeps_alive = error, False
        elif self.status and self.headers.keys().isdisjoint({"content-length", "transfer-encoding"}):
            self.is_complete = True
        else:
            raise BrokenError(f"the server hung up {'in mid-reply' if self.status else 'without a reply'}")


class _Connection:
    """Holds one thread's stream, and opens another when that can't be used again."""

    def __init__(self, server: _Address, proxy: _Address | None) -> None:
        self._server, self._proxy = server, proxy
        self._stream: NetworkStream | None = None
        self._is_forwarded = bool(proxy) and not server.is_tls  # TLS goes through a tunnel instead
        self._idle_since = 0.0

    def send(self, method: str, path: str, headers: dict[str, str], body: bytes, deadline: float) -> Response:
        is_old = time.monotonic() - self._idle_since > _IDLE_SECONDS
        if not self._stream or is_old or self._stream.get_extra_info("is_readable"):  # as it is once closed
            self.close()
            self._stream = self._open(deadline)
        host, target = self._server.authority(), self._server.path + path
        if self._proxy and self._is_forwarded:
            target, headers = f"http://{host}{target}", headers | _proxy_login(self._proxy)
        return _exchange(self._stream, f"{method} {target}", {"Host": host} | headers, body, deadline)

    def release(self, response: Response | None) -> None:
        # A proxy that forwards may close after each reply without saying so, as tinyproxy does.
        if response and response.is_complete and response.keeps_alive and not self._is_forwarded:
            self._idle_since = time.monotonic()
        else:
            self.close()

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()

    def _open(self, deadline: float) -> NetworkStream:
        import httpcore

        first = self._proxy or self._server
        stream = self._stream = httpcore.SyncBackend().connect_tcp(first.host, first.port, _CONNECT_SECONDS)
        if first.is_tls:
            stream = self._stream = stream.start_tls(_tls_context(), first.host, _CONNECT_SECONDS)
        if self._proxy and self._server.is_tls:
            host = self._server.authority(with_default_port=True)
            headers = {"Host": host} | _proxy_login(self._proxy)
            if not (tunnel := _exchange(stream, f"CONNECT {host}", headers, b"", deadline)).is_success:
                raise UnreachableError(f"the proxy answered HTTP {tunnel.status}")
            stream = stream.start_tls(_tls_context(), self._server.host, _CONNECT_SECONDS)
        return stream


class Session:
    """Sends many requests to one server, from any number of threads. Each has its own connection."""

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self._url, self._headers = url, {"Accept-Encoding": "identity"} | headers
        self._thread = local()
        self._connections: list[_Connection] = []

    def close(self) -> None:
        for connection in self._connections:
            connection.close()

    @contextmanager
    def stream(self, path: str, body: bytes | None, timeout: float) -> Iterator[Response]:
        """Sends a POST, or a GET if there is no body.

        Leaving the block early closes the connection, which makes a server stop generating.
        Raises `TimeoutError` if the reply has not ended within `timeout` seconds.
        """
        import httpcore

        connection, response = self._connection(), None
        method, deadline = "POST" if body else "GET", time.monotonic() + timeout
        try:
            yield (response := connection.send(method, path, self._headers, body or b"", deadline))
        except (httpcore.ConnectError, httpcore.ConnectTimeout) as error:
            raise UnreachableError(str(error)) from error
        except httpcore.TimeoutException as error:
            raise TimeoutError from error
        except (httpcore.NetworkError, zlib.error) as error:
            raise BrokenError(str(error)) from error
        finally:
            connection.release(response)

    def _connection(self) -> _Connection:
        connection: _Connection | None = getattr(self._thread, "connection", None)
        if connection is None:
            for name, value in self._headers.items():
                if not value.isprintable():
                    raise UnusableError(f"the header {name} holds a control character")
            server = _Address.parse(self._url, self._url)
            connection = self._thread.connection = _Connection(server, _proxy_for(server))
            self._connections.append(connection)
        return connection


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _exchange(
    stream: NetworkStream, start: str, headers: dict[str, str], body: bytes, deadline: float
) -> Response:
    import httpcore

    if body:
        headers = headers | {"Content-Length": str(len(body))}
    lines = [f"{start} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    request = "\r\n".join(lines).encode() + body
    with suppress(httpcore.WriteError):  # a server that refuses a large image may say so and hang up
        for place in range(0, len(request), _BLOCK_BYTES):
            stream.write(request[place : place + _BLOCK_BYTES], _time_left(deadline))
    return Response(stream, deadline)


def _inflated(chunks: Iterator[bytes], room: int) -> Iterator[bytes]:
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # which takes gzip's header and zlib's
    for chunk in chunks:
        data = inflater.decompress(chunk, room + 1)
        if (room := room - len(data)) < 0:
            raise TooLargeError
        yield data


def _time_left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds


def _proxy_for(server: _Address) -> _Address | None:
    if is_loopback(server.host):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxy = getproxies().get("https" if server.is_tls else "http") or getproxies().get("all")
    if not proxy or proxy_bypass(server.authority()):
        return None
    # Its address is not shown, since it may hold a password.
    return _Address.parse(proxy if "://" in proxy else f"http://{proxy}", "the proxy that is set")


def _proxy_login(proxy: _Address) -> dict[str, str]:
    return {"Proxy-Authorization": f"Basic {b64encode(proxy.login.encode()).decode()}"} if proxy.login else {}


@cache
def _tls_context() -> SSLContext:
    """Trusts what downloads do: the usual authorities, or those in SSL_CERT_FILE or SSL_CERT_DIR."""
    import httpx

    return httpx.create_ssl_context()
