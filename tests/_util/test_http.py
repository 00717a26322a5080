"""The connection under every model server: reuse, TLS, proxies, and replies that end oddly."""

import gzip
import socket
import ssl
from base64 import b64encode
from contextlib import ExitStack, suppress
from select import select
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Event, Thread

import pytest
import trustme

from ocrlab._util import http
from ocrlab._util.http import BrokenError, Session, TooLargeError, UnreachableError, UnusableError

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


class Peer(ThreadingTCPServer):
    """Answers each request with the same bytes, or tunnels it to another peer."""

    daemon_threads = True

    def __init__(self, reply=OK, *, hangs_up=False, reads_body=True, tls=None, tunnel_to=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.reply, self.hangs_up, self.reads_body = reply, hangs_up, reads_body
        self.tls, self.tunnel_to = tls, tunnel_to
        self.heads, self.bodies, self.connections, self.has_closed = [], [], 0, Event()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"

    def finish_request(self, request, address):
        self.connections += 1
        with (
            suppress(OSError),
            self.tls.wrap_socket(request, server_side=True) if self.tls else request as it,
        ):
            super().finish_request(it, address)
        self.has_closed.set()


class Handler(StreamRequestHandler):
    def handle(self):
        peer = self.server
        while head := list(iter(lambda: self.rfile.readline().decode().strip(), "")):
            peer.heads.append(head)
            sizes = [int(line.split()[1]) for line in head if line.startswith("Content-Length")]
            peer.bodies.append(self.rfile.read(sum(sizes) if peer.reads_body else 0))
            self.wfile.write(peer.reply)
            if peer.tunnel_to:
                self.relay(peer.tunnel_to.server_address)
            if peer.hangs_up or peer.tunnel_to:
                return

    def relay(self, address):
        with socket.create_connection(address) as far:
            other = {far: self.connection, self.connection: far}
            while data := (ready := select(list(other), [], [])[0][0]).recv(2**16):
                other[ready].sendall(data)


@pytest.fixture
def start():
    with ExitStack() as stack:

        def started(*arguments, **options):
            peer = stack.enter_context(Peer(*arguments, **options))
            Thread(target=peer.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(peer.shutdown)
            return peer

        yield started


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """Makes a server's context for a name, signed by an authority that SSL_CERT_FILE holds."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    def context(name, signer=authority):
        signer.issue_cert(name).configure_cert(made := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
        return made

    http._tls_context.cache_clear()
    yield context
    http._tls_context.cache_clear()


def fetch(session, body=None, limit=2**22):
    with session.stream("/path", body, 20) as response:
        return response.status, b"".join(response.chunks(limit))


def test_a_connection_is_used_again_until_the_server_closes_it(start):
    peer = start()
    session, image = Session(peer.url, {}), bytes(range(256)) * 4000
    assert [fetch(session), fetch(session, image)] == [(200, b"ok")] * 2
    assert (peer.connections, peer.bodies) == (1, [b"", image])
    peer = start(hangs_up=True)
    fetch(session := Session(peer.url, {}))
    assert peer.has_closed.wait(20)
    assert (fetch(session), peer.connections, len(peer.heads)) == ((200, b"ok"), 2, 2)


def test_leaving_a_reply_early_closes_the_connection(start):
    peer = start(CHUNKED + b"1\r\nx\r\n")
    session = Session(peer.url, {})
    with session.stream("/", None, 20) as response:
        assert next(response.chunks(1000)) == b"x"
    assert peer.has_closed.wait(20)


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.0 200 OK\r\n\r\nok",
        b"HTTP/1.1 200\nContent-Length: 2\n\nok",
        b"HTTP/1.1 100 Continue\r\n\r\n" + OK,
        b"HTTP/1.1 103 Early Hints\r\nContent-Length: 0\r\n\r\nHTTP/1.1 200 OK\r\n\r\nok",
        CHUNKED + b"1;note=x\r\no\r\n1\r\nk\r\n0\r\nTrailer: x\r\n\r\n",
        CHUNKED[:-2] + b"Content-Length: 9\r\n\r\n2\r\nok\r\n0\r\n\r\n",
        CHUNKED + b"2  \r\nok\r\n0\r\n\r\n0\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nX: a\x01\r\nFolded: a\r\n b\r\n\r\nok",
        b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(b"ok", mtime=0),
        OK + OK,
        OK + b"HTTP/1.1 408 Timeout\r\n\r\n",
        OK + b"\0",
    ],
)
def test_each_framing_gives_the_body(start, reply):
    assert fetch(Session(start(reply, hangs_up=True).url, {})) == (200, b"ok")


@pytest.mark.parametrize("reply", [b"", OK[:-1], OK[:20], CHUNKED + b"2\r\nok\r\n", b"SSH-2.0-OpenSSH\r\n"])
def test_a_reply_that_is_cut_short_or_not_http_is_broken(start, reply):
    peer = start(reply, hangs_up=True)
    with pytest.raises(BrokenError):
        fetch(Session(peer.url, {}), b"image")
    assert len(peer.heads) == 1


def test_a_refusal_that_comes_before_the_whole_image_is_read(start):
    peer = start(b"HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno", hangs_up=True, reads_body=False)
    assert fetch(Session(peer.url, {}), bytes(2**25)) == (413, b"no")


def test_endless_headers_and_a_body_that_inflates_are_too_large(start):
    for rest in (b"X: y\r\n" * 2**18, b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(bytes(2**23))):
        with pytest.raises(TooLargeError):
            fetch(Session(start(b"HTTP/1.1 200 OK\r\n" + rest, hangs_up=True).url, {}))


def test_what_came_before_a_bad_chunk_is_given(start):
    with (
        pytest.raises(BrokenError),
        Session(start(CHUNKED + b"2\r\nok\r\nzz").url, {}).stream("/", None, 20) as it,
    ):
        seen = []
        seen.extend(it.chunks(1000))
    assert seen == [b"ok"]


def test_a_proxy_that_forwards_gets_a_new_connection_for_each_request(start, monkeypatch):
    proxy = start()
    monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("://", "://:secret@"))
    session = Session("http://box.invalid", {})
    assert [fetch(session), fetch(session), proxy.connections] == [(200, b"ok"), (200, b"ok"), 2]
    assert f"Proxy-Authorization: Basic {b64encode(b':secret').decode()}" in proxy.heads[0]


def test_a_header_cannot_hold_a_line_break(start):
    with pytest.raises(UnusableError, match="Authorization"):
        fetch(Session(start().url, {"Authorization": "a\r\nHost: b"}))


def test_tls_needs_a_trusted_certificate_for_that_host(start, tls):
    assert fetch(Session(start(tls=tls("127.0.0.1")).url, {})) == (200, b"ok")
    for context in (tls("box.invalid"), tls("127.0.0.1", trustme.CA())):
        peer = start(tls=context)
        with pytest.raises(UnreachableError, match="CERTIFICATE_VERIFY_FAILED"):
            fetch(Session(peer.url, {"Authorization": "Bearer key"}))
        assert peer.heads == []


@pytest.mark.parametrize("proxy_has_tls", [False, True])
def test_a_proxy_tunnels_tls_and_sees_no_key(start, tls, monkeypatch, proxy_has_tls):
    peer = start(tls=tls("box.invalid"))
    proxy = start(b"HTTP/1.1 200 OK\r\n\r\n", tunnel_to=peer, tls=tls("127.0.0.1") if proxy_has_tls else None)
    monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("://", "://me:p%40ss@"))
    session = Session("https://box.invalid/v 1", {"Authorization": "Bearer key"})
    assert [fetch(session), fetch(session, b"image")] == [(200, b"ok")] * 2
    login = f"Proxy-Authorization: Basic {b64encode(b'me:p@ss').decode()}"
    assert proxy.heads == [["CONNECT box.invalid:443 HTTP/1.1", "Host: box.invalid:443", login]]
    assert peer.heads[0][:2] == ["GET /v%201/path HTTP/1.1", "Host: box.invalid"]
    assert "Authorization: Bearer key" in peer.heads[0] and login not in peer.heads[0]


def test_a_proxy_that_refuses_or_is_of_another_kind_is_named(start, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", start(b"HTTP/1.1 407 Log In\r\n\r\n").url)
    with pytest.raises(UnreachableError, match="the proxy answered HTTP 407"):
        fetch(Session("https://box.invalid", {}))
    monkeypatch.setenv("HTTPS_PROXY", "socks5://me:secret@127.0.0.1:1")
    with pytest.raises(UnusableError, match="proxy") as caught:
        fetch(Session("https://box.invalid", {}))
    assert "secret" not in str(caught.value)
