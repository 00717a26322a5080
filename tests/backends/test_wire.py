"""Exchanges recorded from real servers: we read them right, and the scripted server says the same."""

import json
from base64 import b64encode

import httpx
import pytest
from support.needs import SHARED, needs_shared
from support.server import Response, Said, Stream

from ocrlab.backends.base import Busy, Failure, Outage
from ocrlab.backends.http import Api
from ocrlab.backends.ollama import OllamaDraft, OllamaServer
from ocrlab.backends.openai import OpenAIDraft

pytestmark = needs_shared


def recorded(name):
    exchange = json.loads((SHARED / f"data/wire/{name}.json").read_bytes())
    return exchange["request"], exchange["response"]


def replay(server, *names):
    responses = {ask["path"]: Response(got["status"], got["json"]) for ask, got in map(recorded, names)}
    server.intercept = lambda path, body: responses.get(path)


def assert_within(ours, real):
    """Each key that we send is one that the real server sent, with a value of the same type."""
    assert type(ours) is type(real)
    if isinstance(ours, dict):
        assert ours.keys() <= real.keys()
        for key in ours:
            assert_within(ours[key], real[key])
    elif isinstance(ours, list) and ours:
        assert_within(ours[0], real[0])


def parse(body):
    draft = (OpenAIDraft if "choices" in body else OllamaDraft)(silent_guard=True)
    draft.add(body)
    return draft.reply(draft.whole(), "repeat_guard")


def read(body):
    reply = parse(body)
    return reply.truncated, reply.flags, reply.error, reply.output_tokens is None


@pytest.mark.parametrize(
    ("name", "said"),
    [
        *[
            (f"ollama/{name}", Said("x"))
            for name in ("generate", "chat", "v1_chat", "image_with_empty_prompt")
        ],
        *[(f"ollama/{name}", Said("x", "length")) for name in ("generate_length", "v1_chat_length")],
        *[(f"ollama/{name}qwen_done_false", Said("x", None)) for name in ("", "v1_")],
        ("ollama/qwen_done_false_chat", Said("x", None)),
        *[
            (f"ollama/{it}", Said("", "length", "x"))
            for it in ("thinking_eats_budget", "thinking_chat", "v1_thinking")
        ],
        *[(f"ollama/{name}", None) for name in ("load", "unload", "version", "tags", "show", "v1_models")],
        *[(f"ollama/{name}", None) for name in ("unknown_model", "v1_unknown_model", "show_unknown_model")],
        ("ollama/ps_loaded_cpu", None),
        *[(f"llama-server/{name}", Said("x")) for name in ("chat", "models", "props")],
    ],
)
def test_the_scripted_server_agrees(server, name, said):
    request, real = recorded(name)
    server.flavour = "llamacpp" if name.startswith("llama") else "ollama"
    server.labels[b"image"], server.answer = "x", lambda label, body: said
    server.loaded["vlm:latest"] = 4096
    if request["json"] and real["status"] == 200:
        request["json"]["model"] = "vlm"
    body = json.loads(json.dumps(request["json"]).replace("<base64 elided>", b64encode(b"image").decode()))
    ours = httpx.request(request["method"], server.url + request["path"], json=body)
    assert ours.status_code == real["status"]
    assert_within(ours.json(), real["json"])
    if ours.status_code != 200:
        assert ours.json() == real["json"]
    elif {"done", "choices"} & real["json"].keys():
        assert read(ours.json()) == read(real["json"])


@pytest.mark.parametrize(
    ("name", "fault", "retried"),
    [
        ("ollama/context_overflow_no_truncate", Failure, False),
        ("ollama/qwen_image_context_overflow", Failure, False),
        ("ollama/option_wrong_type", Failure, False),
        ("ollama/qwen_image_27_high", Failure, True),
        ("ollama/image_corrupt", Failure, True),
        ("llama-server/image_corrupt", Failure, False),
        ("llama-server/context_overflow", Failure, False),
        ("ollama/queue_full_503", Busy, True),
        ("llama-server/loading_503", Busy, True),
        ("ollama/unknown_model", Outage, False),
    ],
)
def test_whose_fault_a_real_error_is(server, name, fault, retried):
    replay(server, name)
    with Api(server.url) as api, pytest.raises(fault) as caught:
        api.generate(recorded(name)[0]["path"], OllamaDraft(), {}, 10)
    assert getattr(caught.value, "worth_retrying", isinstance(caught.value, Busy)) == retried


def test_real_answers():
    reply = parse(recorded("ollama/generate")[1]["json"])
    assert (reply.text, reply.truncated, reply.prompt_tokens, reply.output_tokens) == (
        " Invoice 2048",
        False,
        90,
        8,
    )
    reply = parse(recorded("ollama/v1_qwen_done_false")[1]["json"])
    assert (reply.flags, reply.truncated, reply.error, reply.output_tokens) == (
        ["repeat_guard"],
        None,
        None,
        None,
    )


def test_real_listings(server):
    replay(server, "ollama/tags", "ollama/show_text_only", "ollama/ps_loaded_cpu")
    with Api(server.url) as api:
        identity = OllamaServer(api, "Random-Qwen").identify()
        assert (identity.digest[:8], identity.quantisation) == ("8a110e8d", "F16")
        assert "no vision" in OllamaServer(api, "random-qwen").problems(False)[0]
        placement = OllamaServer(api, "smolvlm").placement({}, identity)
        assert (placement.gpu_share, placement.context_length, placement.other_models) == (0, 4096, [])
        assert placement.on_this_machine and placement.reports_gpu


@pytest.mark.parametrize(
    ("name", "ending", "flags", "tokens"),
    [
        *[(f"ollama/{name}_stream", " Invoice 2048", [], 8) for name in ("generate", "chat", "v1")],
        ("llama-server/stream", " Invoice 2048", [], 8),
        ("ollama/qwen_done_false_stream", "w" * 30, ["repeat_guard"], None),
    ],
)
def test_real_streams(server, name, ending, flags, tokens):
    request, real = recorded(name)
    sent = real.get("lines") or [f"{event}\n\n".encode() for event in real["events"]]
    server.intercept = lambda path, body: Stream(sent)
    draft = (OllamaDraft if "lines" in real else OpenAIDraft)(silent_guard=True)
    with Api(server.url) as api:
        reply = api.generate(request["path"], draft, {}, 10)
    assert reply.text.endswith(ending) and (reply.flags, reply.output_tokens) == (flags, tokens)


def test_the_real_parameter_count_and_modelfile(server):
    replay(server, "ollama/tags", "ollama/show", "ollama/ps_loaded_cpu")
    with Api(server.url) as api:
        identity = (ollama := OllamaServer(api, "smolvlm")).identify()
        assert identity.parameters == 162_974_016 + 93_510_912
        assert ollama.placement({"num_thread": 2}, identity).unsent_options == {
            "stop": '"<end_of_utterance>"'
        }
