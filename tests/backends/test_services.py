"""The entries of docs/backends.md, against servers that behave as each service is documented to."""

import re
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from ruamel.yaml import YAML
from support.commands import run as command
from support.jobs import OLLAMA, in_turn, labels, make_job, only, openai, texts
from support.server import Response, Said, Stream
from support.workspace import WORDS

from ocrlab.backends.base import Outage
from ocrlab.backends.ollama import listed_name
from ocrlab.backends.options import OllamaSettings, Options
from ocrlab.errors import UserError
from ocrlab.inference.runner import complete
from ocrlab.inference.store import open_store
from ocrlab.pipeline.results import load_result

PAGE = (Path(__file__).parents[2] / "docs/backends.md").read_text(encoding="utf-8")
ENTRIES = YAML(typ="safe").load(re.search(r"## Entries to copy.*?```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
THOUGHT = Said("", "length", thinking="Let me look")
OLD_LIMIT = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."


def error(status, message, **headers):
    return Response(status, {"error": {"message": message}}, headers)


def thinks(body):
    return body.get("reasoning_effort") != "none"


def reasoning_model(body):
    if "max_tokens" in body:
        return error(400, OLD_LIMIT)
    return thinks(body) and body.get("temperature", 1) != 1 and error(400, "'temperature' must be 1")


def claude(body):
    return {"temperature", "top_p"} <= body.keys() and error(
        400, "`temperature` and `top_p` cannot both be set"
    )


def gemini(body):
    return error(400, 'Unknown name "seed"') if "seed" in body else thinks(body) and THOUGHT


def listing(*names):
    return Response(200, {"data": [{"id": name} for name in names]})


# Each service's flavour, what it refuses or spoils, its listing, and the passing faults of one sample.
SERVICES = {
    "ollama": ("ollama", lambda body: body.get("think") is not False and THOUGHT, None, [Said("", None)]),
    "vllm": ("vllm", None, None, []),
    "sglang": ("sglang", None, None, [Said("Ha", "abort")]),
    "llama-server": ("llamacpp", lambda body: thinks(body) and THOUGHT, None, [error(503, "Loading model")]),
    "lm-studio": ("organization_owner", None, None, []),
    "openai": ("hosted", reasoning_model, error(403, "Missing scopes"), []),
    "azure": ("hosted", reasoning_model, listing("gpt-5.1"), []),
    "anthropic": ("hosted", claude, error(401, "Invalid bearer token"), [error(529, "Overloaded")] * 2),
    "gemini": (
        "hosted",
        gemini,
        listing("models/gemini-2.5-flash"),
        [Response(429, [{"error": {"message": "quota, billing", "details": [{"retryDelay": "41s"}]}}])],
    ),
    "dashscope": ("hosted", None, None, [error(429, "insufficient_quota")] * 5 + [error(500, "Oops")]),
    "openrouter": (
        "hosted",
        None,
        None,
        [
            Stream([b": PROCESSING\n\n", {"error": {"code": 429}}]),
            Said("", "error"),
            error(402, "", **{"Retry-After": 1}),
        ],
    ),
}


def serve(server, service):
    """Makes the server behave as the service, and returns the page's entry with the server's address."""
    entry = dict(ENTRIES[f"on-{service}"])
    server.flavour, spoil, listed, faults = SERVICES[service]
    server.version, server.digests = "0.34.1", {listed_tag(entry["tag"]): "a" * 64}
    prefix = urlsplit(entry.get("base_url", "")).path
    if prefix:
        entry["base_url"] = server.url + prefix
    read = in_turn(WORDS[2], *faults)

    def intercept(path, body):
        path = path.replace(prefix, "/v1", 1) if prefix else path
        if path == "/v1/models" and listed:
            return listed
        spoilt = spoil and body and ("messages" in body or "images" in body) and spoil(body)
        if isinstance(spoilt, Response):
            return spoilt
        server.warm_up = spoilt or Said("Warm up 123")
        server.answer = lambda label, body: spoilt or read(label, body)
        return server.reply(path, body)

    server.intercept = intercept
    return entry


def listed_tag(tag):
    return tag if ":" in tag else f"{tag}:latest"


@pytest.fixture(autouse=True)
def keys(monkeypatch, waits):
    for entry in ENTRIES.values():
        monkeypatch.setenv(entry.get("api_key_env", "SOME_KEY"), "sk-test-key-123")


def run(job):
    with open_store() as store:
        return complete(job, store)


def test_the_page_has_an_entry_for_each_service():
    assert list(ENTRIES) == [f"on-{service}" for service in SERVICES]


@pytest.mark.parametrize("service", SERVICES)
def test_each_entry_reads_every_sample(workspace, server, waits, service):
    entry = serve(server, service)
    workspace.set({"models.vlm": entry, "benchmarks.words.options.seed": 1})
    workspace.run_stages(until="score")
    result = load_result("words", "vlm")
    assert [row["raw"] for row in result.rows] == WORDS
    assert result.manifest.engineering.output_tokens == 8 * len(WORDS)
    assert ("options_omitted" in {it.code for it in result.manifest.notices}) == ("omit" in entry)
    if expected := {"gemini": [41], "dashscope": [5, 10, 20, 40, 60, 2]}.get(service):
        assert waits == expected


@pytest.mark.parametrize(
    ("service", "key", "advice"),
    [
        ("openai", "max_tokens_field", "max_tokens_field: max_completion_tokens"),
        ("anthropic", "omit", r"omit: \[top_p\]"),
        ("llama-server", "reasoning_effort", "reasoning_effort: none"),
    ],
)
def test_an_entry_that_lacks_a_line_is_told_which(workspace, server, service, key, advice):
    entry = serve(server, service)
    del entry[key]
    workspace.set({"models.vlm": entry})
    with pytest.raises(UserError, match=advice):
        workspace.run_stages(until="infer")
    assert server.asked == []


@pytest.mark.parametrize(("limit", "stops"), [(80, True), (512, True), (16384, False)])
def test_thinking_that_stays_on_stops_at_the_warm_up(server, limit, stops):
    server.warm_up = THOUGHT
    question = {"options": Options(num_predict=limit)}
    if stops:
        with pytest.raises(Outage, match=r"ignores `think: false`.*instruct"):
            run(make_job(server, question=question))
        question["section"] = OllamaSettings(think=True)
    assert texts(run(job := make_job(server, question=question))) == labels(job)


def test_answers_that_are_all_thinking_are_counted_beside_the_score(workspace, server):
    server.answer = lambda label, body: Said("", thinking=label)
    workspace.run_stages()
    assert "came as thinking: 6" in load_result("words", "vlm").manifest.notices[-1].text()


@pytest.mark.parametrize("flavour", ["sglang", "organization_owner", "hosted"])
def test_a_local_server_must_list_the_tag(server, flavour):
    server.flavour = flavour
    with pytest.raises(Outage, match="unknown tag 'wrong'"):
        make_job(server, entry=openai(server, tag="wrong"))


def test_the_model_that_really_answered_is_noted_or_refused(workspace, server):
    choices = [{"message": {"content": "a"}, "finish_reason": "stop"}]
    server.answer = only(
        {WORDS[1], "1"}, Response(200, {"model": "b", "provider": "Acme", "choices": choices})
    )
    server.flavour = "hosted"
    workspace.set({"models.vlm": openai(server)})
    workspace.run_stages(until="score")
    assert "came from: b at Acme, vlm." in str(load_result("words", "vlm").manifest.to_json()["exceptions"])
    server.flavour = "organization_owner"
    with pytest.raises(Outage, match="b answered in place of vlm"):
        run(make_job(server, entry=openai(server)))


def test_a_token_limit_that_does_not_fit_is_no_samples_fault(server):
    server.flavour, server.longest_context = "sglang", 8192
    with pytest.raises(Outage, match="num_predict is 16,384"):
        run(make_job(server, entry=openai(server), question={"options": Options(num_predict=16384)}))
    server.answer = only({"2"}, error(400, "9000 tokens from the input and 80 tokens for the completion"))
    with pytest.raises(Outage, match="Lower `num_predict`"):
        run(make_job(server, entry=openai(server)))


def test_a_flagged_image_is_the_samples_failure_and_a_listing_may_be_a_list(server):
    server.intercept = lambda path, body: Response(200, [{"id": "vlm"}]) if path == "/v1/models" else None
    server.answer = only({"2"}, error(403, "Your input was flagged by moderation"))
    answers = run(make_job(server, entry=openai(server)))
    assert [place for place, answer in enumerate(answers) if answer.error] == [2]


def test_a_closed_schema_is_strict_and_anthropic_takes_none(server):
    server.flavour = "hosted"
    schema = {"type": "object", "properties": {"a": {}}, "required": ["a"], "additionalProperties": False}
    for sent, strict in ((schema, True), (schema | {"required": []}, None)):
        run(make_job(server, 1, openai(server), question={"json_schema": sent}))
        assert server.take()[0]["response_format"]["json_schema"].get("strict") is strict
    for question in ({"json_schema": schema}, {"options": Options(presence_penalty=1)}):
        with pytest.raises(UserError, match="silently drop"):
            make_job(server, 1, openai(server) | {"server": "anthropic"}, question=question)


def test_the_manifest_has_the_size_the_modelfile_and_glm_ocrs_fault(workspace, server):
    server.version, server.digests = "0.31.1", {"glm-ocr:bf16": "a" * 64}
    server.modelfile = 'top_k      1\nmin_p      0.1\nstop       "a"\nstop       "b"'
    workspace.set({"models.vlm": OLLAMA | {"tag": "library/glm-ocr:bf16"}})
    server.intercept = lambda path, body: body and server.reply(path, body | {"model": "glm-ocr:bf16"})
    workspace.run_stages(until="score")
    manifest = load_result("words", "vlm").manifest
    assert [it.unsent_options for it in manifest.setups.values()] == [{"min_p": "0.1", "stop": '"a", "b"'}]
    assert manifest.identity.parameters == 258_000_000 and manifest.notices[0].code == "glm_ocr_runs_on"
    assert listed_name("registry.ollama.ai/library/Gemma4") == "gemma4:latest"


def test_rapidocrs_identity_has_its_version(server, monkeypatch):
    before = make_job(server, entry={"backend": "rapidocr"}).request.signature
    monkeypatch.setattr(type(distribution("rapidocr")), "version", "99.0")
    assert make_job(server, entry={"backend": "rapidocr"}).request.signature != before


def test_the_smoke_run_prints_on_a_windows_code_page(workspace, monkeypatch):
    workspace.set({"run.approve_above": 0})
    with pytest.raises(UserError, match="need approval"):
        workspace.run_stages(until="smoke")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert r"\u725b" in command("ocrlab", "approve", "--yes", cwd=workspace.root).stdout
