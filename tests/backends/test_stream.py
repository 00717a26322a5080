"""Streamed replies: how they end, the errors inside them, and `cut_loops`."""

import json
from itertools import pairwise, repeat
from random import Random

import pytest
from support.jobs import OLLAMA, make_job, openai
from support.server import Endless, Response, Said, Stream
from support.workspace import WORDS

from ocrlab.backends.base import Busy, Failure, Outage, RateLimited
from ocrlab.backends.ollama import OllamaDraft
from ocrlab.backends.openai import OpenAIDraft
from ocrlab.backends.stream import events
from ocrlab.errors import UserError
from ocrlab.inference.runner import complete
from ocrlab.inference.store import open_store
from ocrlab.pipeline.results import load_result, load_results
from ocrlab.scoring.loops import loop_end

GUARD = {"error": "prediction aborted, token repeat limit reached"}


@pytest.fixture(params=["native", "v1"])
def entry(request, server):
    return OLLAMA if request.param == "native" else openai(server)


def read(server, entry, said, timeout=20, **question):
    server.answer = lambda label, body: said
    job = make_job(server, 1, entry, question=question)
    with job.model.load(job.request.settings, job.request.identity, timeout) as loaded:
        return loaded.read(b"words 0")


def token(entry, text):
    return (
        {"response": text, "done": False} if entry is OLLAMA else {"choices": [{"delta": {"content": text}}]}
    )


def test_a_stream_gives_what_a_whole_reply_does(server, entry):
    said = Said("臺灣\u2028大道\n\n168巷", "length", thinking="hm, a road")
    streamed = read(server, entry, said)
    server.streams = False
    assert streamed.raw | {"object": 0} == read(server, entry, said).raw | {"object": 0}
    assert (streamed.text, streamed.flags, streamed.output_tokens) == (said.text, ["thinking"], 8)
    assert all(body["stream"] for body in server.asked)


@pytest.mark.parametrize(
    "sent",
    [
        ':\r\n\r\nevent: x\r\ndata:{"choices":[{"delta":{"content":"巷"},"finish_reason":"stop"}]}\r\n\r\n',
        "\n\n" + json.dumps({"choices": [{"message": {"content": "巷"}, "finish_reason": None}]}, indent=2),
        json.dumps({"choices": [{"message": {"content": [{"type": "text", "text": "巷"}]}}]}),
    ],
)
def test_other_framings_may_come_a_byte_at_a_time(server, sent):
    server.flavour = "hosted"
    reply = read(server, openai(server), Stream([bytes([byte]) for byte in sent.encode()]))
    assert (reply.text, reply.flags, reply.error) == ("巷", [], None)


@pytest.mark.parametrize("api", ["generate", "chat", "v1"])
def test_a_reply_does_not_depend_on_how_its_events_come_together(api):
    def event(text, ending=None, **thinking):
        if api == "v1":
            return {"id": "a", "choices": [{"delta": {"content": text, **thinking}, "finish_reason": ending}]}
        said = {"message": {"content": text, **thinking}} if api == "chat" else {"response": text, **thinking}
        return said | {"done": bool(ending), "done_reason": ending}

    def result(chunks):
        draft = OpenAIDraft() if api == "v1" else OllamaDraft()
        for it in events(iter(chunks), draft.add_tokens):
            if it.get("error"):
                return draft.whole(), it
            draft.add(it)
        return draft.reply(draft.whole(), None)

    random, thinking = Random(0), {"reasoning" if api == "v1" else "thinking": "hm"}
    form = "data: {}\n\n" if api == "v1" else "{}\n"
    odd = [event("\ud83d"), event("", **thinking), event("a") | {"x": float("nan")}, event("a") | GUARD]
    for _ in range(300):
        texts = random.choice([[""], ["臺", "\ndata: ", '"', ""]])
        sent = [event(text) for text in random.choices(texts, k=random.randrange(30))]
        if random.random() < 0.5:
            sent.insert(random.randint(0, len(sent)), random.choice(odd))
        lines = [form.format(json.dumps(it)) for it in [*sent, random.choice([event("", "stop"), GUARD])]]
        lines += random.choice([[], ["\n"], [": ping\n\n"], ["data: [DONE]\n\n"]])
        whole = "".join(lines).encode()
        cuts = [0, *sorted(random.sample(range(len(whole)), random.randrange(4))), len(whole)]
        assert result(whole[start:end] for start, end in pairwise(cuts)) == result(map(str.encode, lines))


def test_the_text_before_the_repeat_guard_is_kept(server, entry):
    server.version = "0.34.1"
    reply = read(server, entry, Stream([token(entry, "Name"), *[token(entry, ".")] * 100, GUARD]))
    assert (reply.text, reply.flags, reply.error) == ("Name" + "." * 100, ["repeat_guard"], None)


@pytest.mark.parametrize(
    ("version", "more", "broken"),
    [
        ("0.34.1", [], False),
        ("0.24.0", [], True),
        ("0.24.0", [{"error": "no memory"}], False),
        ("0.24.0", [b'{"re'], False),
    ],
)
def test_a_stream_that_breaks_off_is_no_answer(server, entry, version, more, broken):
    server.version = version
    with pytest.raises(Failure) as caught:
        read(server, entry, Stream([token(entry, "Half"), *more], broken))
    assert caught.value.worth_retrying


@pytest.mark.parametrize("ending", [None, "error", "abort"])
def test_only_ollama_has_a_repeat_guard(server, ending):
    server.flavour = "sglang"
    with pytest.raises(Failure) as caught:
        read(server, openai(server), Said("Half", ending))
    assert caught.value.worth_retrying


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"code": 429}, RateLimited),
        ({"code": "502"}, Busy),
        ({"type": "overloaded_error"}, Busy),
        ({"code": 400}, Failure),
    ],
)
def test_an_error_under_http_200_counts_by_its_own_code(server, error, kind):
    entry = openai(server)
    for said in (Stream([token(entry, "Half"), {"error": error}]), Response(200, {"error": error})):
        with pytest.raises(kind):
            read(server, entry, said)


def test_a_stream_ends_at_the_deadline_and_at_the_size_limit(server):
    start, line = b"HTTP/1.1 200 OK\r\n\r\n", b'{"response": "%s", "done": false}\n'
    with pytest.raises(Failure, match="no answer within"):
        read(server, OLLAMA, Endless(start, line % b"x"), timeout=0.2)
    with pytest.raises(Failure, match="limit of 32 MiB"):
        read(server, OLLAMA, Endless(start, line % (b"x" * 2**20), pause=0))


def test_a_key_that_comes_in_pieces_is_hidden(server, monkeypatch):
    monkeypatch.setenv("SOME_KEY", key := "sk-very/secret+1")
    reply = read(server, openai(server, api_key_env="SOME_KEY"), Said(f"It is {key}", thinking=key))
    assert reply.text == "It is [key]" and "secret" not in str(reply.raw)


def test_refusals_hidden_reasoning_and_a_full_context_are_seen(server):
    def reply(message, ending="stop", **more):
        body = {"choices": [{"message": message, "finish_reason": ending}], **more}
        return read(server, openai(server), Response(200, body))

    assert reply({"content": None, "refusal": "No passports."}).error == "the model refused: No passports."
    assert reply({"content": "a"}, "model_length").truncated
    usage = {"completion_tokens_details": {"reasoning_tokens": 80}}
    assert reply({"content": ""}, "length", usage=usage).flags == ["thinking"]


def test_cut_loops_closes_a_stream_without_end(server, entry):
    reply = read(server, entry, Stream(repeat(token(entry, "again "))), cut_loops=True)
    assert reply.flags == ["loop_cut"] and 2400 <= len(reply.text) <= 3000 and reply.error is None


def test_a_stream_is_cut_where_the_whole_text_would_be(server):
    text = "".join(Random(0).choices("abcdefgh ", k=47_900)) + "<td></td>" * 4000
    server.token_length = 50
    assert len(read(server, OLLAMA, Said(text), cut_loops=True).text) == loop_end(text)


def test_cut_loops_is_a_condition_only_when_on(workspace, server):
    server.answer = lambda label, body: "again " * 900 if label == WORDS[1] else label
    workspace.run_stages()
    before = load_result("words", "vlm")
    assert "cut_loops" not in before.manifest.conditions and len(before.rows[1]["raw"]) == 5400
    workspace.set({"benchmarks.words.cut_loops": True})
    with pytest.raises(UserError, match="cut_loops"):
        load_results()
    workspace.run_stages()
    after = load_result("words", "vlm")
    assert after.manifest.conditions["cut_loops"] and len(server.asked) == 2 * len(WORDS)
    assert "loop_cut" in after.rows[1]["flags"] and "cut_loops ended" in after.manifest.notices[-1].text()


def test_a_streak_of_cut_loops_is_checked(server):
    def answer(label, body):
        if int(label) < 3:
            return label
        server.warm_up = Said("!" * 3000)
        return f"{label} " + "!" * 3000

    server.answer = answer
    with open_store() as store, pytest.raises(Outage, match="empty, cut off or repeated"):
        complete(make_job(server, 12, question={"cut_loops": True}), store)


@pytest.mark.parametrize("on", [False, True])
def test_the_smoke_run_says_what_cut_loops_would_save(workspace, server, capsys, on):
    server.answer = lambda label, body: "again " * 4000 if label in WORDS[:2] else label
    workspace.set({"run.approve_above": 0, "benchmarks.words.cut_loops": on})
    with pytest.raises(UserError, match="need approval"):
        workspace.run_stages(until="smoke")
    assert ("2 of 6 answers loop. `cut_loops: true`" in capsys.readouterr().out) != on
