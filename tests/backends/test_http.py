"""Replies without end, replies that are no answer, and replies that quote the key."""

import gc
import json
import weakref
from urllib.parse import quote

import pytest
from support.jobs import OLLAMA, make_job, openai
from support.server import HANG_UP, Endless, Response, Said

from ocrlab.backends.base import Failure, Outage
from ocrlab.backends.http import Api
from ocrlab.inference.job import Query
from ocrlab.inference.worker import load

OK = b"HTTP/1.1 200 OK\r\n"
KEY = "sk-very/secret+1"


def read(server, entry=OLLAMA, timeout=20):
    job = make_job(server, 1, entry)
    with job.model.load(job.request.settings, job.request.identity, timeout) as loaded:
        return loaded.read(b"words 0")


@pytest.mark.parametrize(
    "reply",
    [
        Endless(OK + b"X-Header: ", b"x"),
        Endless(b"", b"HTTP/1.1 102 Processing\r\n\r\n"),
        Endless(OK + b'\r\n{"response": "', b"x"),
        Endless(OK + b"Transfer-Encoding: chunked\r\n\r\n", b"1\r\nx\r\n"),
        Endless(b"HTTP/1.1 500 Oops\r\nContent-Length: 999999\r\n\r\n", b"x"),
    ],
)
def test_a_trickle_ends_at_the_deadline_and_the_next_request_works(server, reply):
    with Api(server.url) as api:
        assert api.query("/api/version", dict)
        server.intercept = lambda path, body: reply
        with pytest.raises(Outage, match=r"no answer within 0\.2 s"):
            api.query("/api/version", dict, timeout=0.2)
        server.intercept = lambda path, body: None
        assert api.query("/api/version", dict)


def test_a_query_is_sent_once_more_if_the_server_has_closed_the_connection(server):
    replies = [None, HANG_UP, None, HANG_UP, HANG_UP]
    server.intercept = lambda path, body: replies.pop(0)
    with Api(server.url) as api:
        assert api.query("/api/version", dict) == api.query("/api/version", dict)
        with pytest.raises(Outage, match="the connection broke"):
            api.query("/api/version", dict)
    assert not replies


def test_a_failed_request_lets_go_of_its_image(server):
    class Image(bytearray):
        pass

    server.answer = lambda label, body: Response(413, b"too large")
    with load(make_job(server, 1)) as (worker, _):
        gc.disable()
        try:
            held = weakref.ref(image := Image(b"words 0"))
            assert worker.ask("key", Query(image)).answer.error
            del image
            assert held() is None
        finally:
            gc.enable()


def test_a_flood_ends_at_the_size_limit(server):
    server.answer = lambda label, body: Endless(OK + b"\r\n", b"x" * 2**20)
    with pytest.raises(Failure, match="limit of 32 MiB") as caught:
        read(server)
    assert not caught.value.worth_retrying


@pytest.mark.parametrize("api", ["native", "v1"])
def test_an_unfinished_reply_is_an_answer_only_if_it_has_text(server, api):
    entry = OLLAMA if api == "native" else openai(server)
    for nothing in ("", None):
        server.answer = lambda label, body, text=nothing: Said(text, None)
        with pytest.raises(Failure, match="before any text") as caught:
            read(server, entry)
        assert caught.value.worth_retrying
    for said in (Said("aaaa", None), Said("\n\n", None), Said("", None, thinking="hm")):
        server.answer = lambda label, body, said=said: said
        assert "repeat_guard" in read(server, entry).flags


def completion(text):
    return b'{"choices": [{"message": {"content": "%s"}, "finish_reason": "stop"}]}' % text.encode()


@pytest.fixture
def hosted(server, monkeypatch):
    server.flavour = "vllm"
    monkeypatch.setenv("SOME_KEY", KEY)
    return openai(server, api_key_env="SOME_KEY")


@pytest.mark.parametrize(
    "spelt",
    [
        KEY,
        KEY.replace("/", r"\/").replace("+", r"\u002B"),
        "".join(rf"\u{ord(character):04x}" for character in KEY),
        json.dumps(KEY.replace("/", r"\/"))[1:-1],
        quote(KEY, safe=""),
    ],
)
def test_a_quoted_key_is_hidden_in_answers_and_errors(server, hosted, spelt):
    server.answer = lambda label, body: Response(200, completion(f"Your key is {spelt}."))
    reply = read(server, hosted)
    assert reply.text == reply.raw["choices"][0]["message"]["content"] == "Your key is [key]."
    for status in (200, 400):
        server.answer = lambda label, body, status=status: Response(status, f'"no {spelt}"'.encode())
        with pytest.raises(Failure, match=r"no \[key\]"):
            read(server, hosted)


def test_a_key_in_good_replies_reaches_no_file(workspace, server, hosted):
    server.version, server.answer = f"1.0 for {KEY}", lambda label, body: f"{label} {KEY}"
    workspace.set({"models.vlm": hosted})
    workspace.run_stages()
    assert not [it for it in workspace.root.rglob("*") if it.is_file() and KEY.encode() in it.read_bytes()]


@pytest.mark.parametrize("key", ["x", "ollama", "EMPTY", "12345678", "placeholder"])
def test_a_placeholder_key_leaves_answers_alone(server, hosted, monkeypatch, key):
    monkeypatch.setenv("SOME_KEY", key)
    server.answer = lambda label, body: f"2 {key} 3, tax. Bearer {key}"
    assert read(server, hosted).text == f"2 {key} 3, tax. Bearer [key]"
    server.answer = lambda label, body: Response(400, f"context: {key}".encode())
    with pytest.raises(Failure, match=r"context: \[key\]"):
        read(server, hosted)
