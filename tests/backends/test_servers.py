"""Addresses, keys, and what reaches each kind of server."""

import re
import time
from email.utils import formatdate

import pytest
from pydantic import ValidationError
from support.jobs import OLLAMA, labels, make_job, only, openai, texts
from support.server import Response, ScriptedServer
from support.workspace import WORDS

from ocrlab.backends.base import Outage
from ocrlab.backends.http import Api, retry_after
from ocrlab.backends.ollama import server_url
from ocrlab.backends.options import OllamaSettings, Options
from ocrlab.errors import UserError
from ocrlab.inference.runner import complete
from ocrlab.inference.store import open_store
from ocrlab.pipeline.results import load_result


def first_request(server, **more):
    with open_store() as store:
        assert texts(complete(job := make_job(server, 1, **more), store)) == labels(job)
    return server.asked[0]


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("box", "http://box:11434"),
        (' "box:8000" ', "http://box:8000"),
        (":8000", "http://127.0.0.1:8000"),
        ("http://box", "http://box:80"),
        ("https://box/", "https://box:443"),
        ("https://box/prefix", "https://box:443/prefix"),
        ("::1", "http://[::1]:11434"),
        ("[::1]", "http://[::1]:11434"),
        ("[::1]:8000", "http://[::1]:8000"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("http://0.0.0.0:9", "http://127.0.0.1:9"),
        ("::", "http://[::1]:11434"),
    ],
)
def test_ollama_host(monkeypatch, given, url):
    monkeypatch.setenv("OLLAMA_HOST", given)
    assert server_url() == url


@pytest.mark.parametrize("given", ["box:port", "box:99999", "ftp://box", "a b", "[::1", "http://me:pw@box"])
def test_a_bad_ollama_host_is_named(monkeypatch, given):
    monkeypatch.setenv("OLLAMA_HOST", given)
    with pytest.raises(Outage, match="OLLAMA_HOST"):
        server_url()


def test_loopback_skips_proxies(server, monkeypatch):
    with ScriptedServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        first_request(server)
        assert proxy.log == []


def test_other_hosts_go_through_the_proxy(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    server.intercept = lambda path, body: Response(200, {"asked": path})
    with Api("http://box.invalid:8000") as api:
        assert api.query("/api/version", dict) == {"asked": "http://box.invalid:8000/api/version"}


def test_retry_after_in_all_its_forms():
    assert retry_after({"retry-after": "7"}) == 7
    assert retry_after({"retry-after-ms": "250"}) == 0.25
    assert 60 < retry_after({"retry-after": formatdate(time.time() + 120, usegmt=True)}) <= 120
    assert retry_after({"retry-after": "soon"}) is None


def test_an_emoji_that_was_pasted_as_json_escapes_is_sent_whole(server):
    sent = first_request(server, entry=OLLAMA, question={"json_schema": {"title": "\ud83d\ude00"}})
    assert sent["format"] == {"title": "😀"}


def test_a_json_schema_reaches_both_apis(server):
    question = {"json_schema": (schema := {"type": "object"})}
    assert first_request(server, entry=OLLAMA, question=question)["format"] == schema
    server.take()
    sent = first_request(server, entry=openai(server), question=question)["response_format"]
    assert sent == {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}


@pytest.mark.parametrize(
    ("flavour", "name"), [("vllm", "repetition_penalty"), ("llamacpp", "repeat_penalty")]
)
def test_options_are_sent_by_the_servers_own_names(server, flavour, name):
    server.flavour = flavour
    options = Options(num_predict=9, repeat_penalty=1.2, top_k=5)
    sent = first_request(server, entry=openai(server), question={"options": options})
    assert sent | {"messages": 0} == {
        "model": "vlm",
        "stream": True,
        "stream_options": {"include_usage": True},
        "messages": 0,
        "max_tokens": 9,
        name: 1.2,
        "top_k": 5,
    }


@pytest.mark.parametrize(
    ("flavour", "option", "more"),
    [
        ("ollama", "top_k", {}),
        ("ollama", "num_predict", {"max_tokens_field": "max_completion_tokens"}),
        ("hosted", "repeat_penalty", {}),
        ("vllm", "num_ctx", {}),
    ],
)
def test_an_option_that_would_be_dropped_is_an_error(server, flavour, option, more):
    server.flavour = flavour
    with pytest.raises(UserError, match=f"silently drop {option}"):
        make_job(server, entry=openai(server, **more), question={"options": Options(**{option: 2})})


def test_llama_server_must_list_the_tag_and_have_vision(server):
    server.flavour, server.blind = "llamacpp", {"vlm:latest"}
    with pytest.raises(Outage, match="unknown tag 'vln'; did you mean 'vlm'"):
        make_job(server, entry=openai(server, tag="vln"))
    with pytest.raises(Outage, match="no vision"):
        first_request(server, entry=openai(server))


def test_only_ollama_proves_its_weights(server):
    assert make_job(server, entry=openai(server)).request.identity.digest == "a" * 64
    server.flavour = "hosted"
    one, two = (make_job(server, entry=openai(server, revision=it)).request for it in ("r1", "r2"))
    assert one.signature != two.signature and not one.identity.verified


@pytest.mark.parametrize("more", [{"api_key_env": "sk-abc-1"}, {"base_url": "https://me:pw@box/v1"}])
def test_a_key_in_params_is_refused(server, more):
    with pytest.raises(ValidationError):
        make_job(server, entry=openai(server, **more))


def test_the_key_is_sent_and_reaches_no_file_or_log(workspace, server, monkeypatch, capsys):
    server.flavour, key = "hosted", "sk-very-secret"
    workspace.set({"models.vlm": openai(server, api_key_env="SOME_KEY")})
    with pytest.raises(UserError, match="SOME_KEY is not set"):
        workspace.run_stages()
    monkeypatch.setenv("SOME_KEY", key)
    server.answer = only(WORDS[:1], Response(401, {"error": f"Incorrect key {key}"}))
    with pytest.raises(UserError, match=r"Incorrect key \[key\]"):
        workspace.run_stages()
    server.answer = only(WORDS[:1], Response(400, {"error": f"{key} may not send this"}))
    workspace.run_stages()
    assert {headers["Authorization"] for _, _, headers in server.log} == {f"Bearer {key}"}
    assert not [it for it in workspace.root.rglob("*") if it.is_file() and key.encode() in it.read_bytes()]
    assert key not in str(capsys.readouterr())
    assert load_result("words", "vlm").manifest.to_json()["weights"] == "unverified"


@pytest.mark.parametrize("backend", ["ollama", "openai"])
def test_an_option_that_loses_to_the_backends_section_is_told(workspace, server, capsys, backend):
    def told():
        workspace.run_stages()
        notices = [it.text() for it in load_result("words", "vlm").manifest.notices if "wins" in it.text()]
        assert notices == re.findall("vlm on words: (.*wins.*)", capsys.readouterr().err)
        return notices

    entry = OLLAMA if backend == "ollama" else openai(server)
    workspace.set({"models.vlm": entry, f"{backend}.top_p": 0.5, "benchmarks.words.options.top_p": 0.5})
    assert told() == []
    server.take()
    workspace.set({"benchmarks.words.options.top_p": 0.9})
    assert told() == [f"The benchmark asks for top_p 0.9, but {backend}.top_p wins, so 0.5 is sent."]
    assert server.asked == []


def test_a_system_prompt_reaches_each_api_and_is_in_the_key_only_if_set(server):
    assert list(make_job(server).request.settings) == ["endpoint", "prompt", "options", "think", "format"]
    assert first_request(server, question={"system": "Be exact."})["system"] == "Be exact."
    for more, entry in (({"section": OllamaSettings(endpoint="chat")}, OLLAMA), ({}, openai(server))):
        server.take()
        sent = first_request(server, entry=entry, question={"system": "", **more})
        assert sent["messages"][0] == {"role": "system", "content": ""}


def test_a_models_own_options_win_and_null_is_not_sent(server):
    server.flavour = "vllm"
    own = Options(
        top_p=None, seed=2, skip_special_tokens=False, extra_body={"vllm_xargs": {"ngram_size": 30}}
    )
    question = {"section": Options(top_p=1, seed=1), "own_options": own, "prompt_first": True}
    sent = first_request(server, entry=openai(server), question=question)
    assert "top_p" not in sent and (sent["seed"], sent["skip_special_tokens"]) == (2, False)
    assert sent["vllm_xargs"] == {"ngram_size": 30} and sent["messages"][0]["content"][0]["text"] == "Read."


def test_ollama_refuses_what_only_openai_servers_take(server):
    with pytest.raises(UserError, match="silently drop skip_special_tokens"):
        make_job(server, question={"options": Options(skip_special_tokens=False)})
