"""Preflight, and the rules of a fair run."""

from base64 import b64decode

import pytest
from support.jobs import OLLAMA, make_job, openai
from support.server import Response

from ocrlab.backends.options import Options
from ocrlab.errors import UserError
from ocrlab.inference.approval import clear
from ocrlab.inference.export import read_export
from ocrlab.inference.runner import complete
from ocrlab.inference.worker import warm_up_image
from ocrlab.workspace import raw_file

OTHER = OLLAMA | {"tag": "other"}


def refusal(jobs, store):
    with pytest.raises(UserError) as caught:
        clear(jobs, store, None)
        for job in jobs:
            complete(job, store)
    return str(caught.value)


def test_all_problems_come_in_one_message_before_any_sample(workspace, server):
    tags = ["blind", "cloud", "pinned", "vlm"]
    server.digests |= {f"{tag}:latest": "d" * 64 for tag in tags}
    server.blind, server.remote, server.gpu_share = {"blind:latest"}, {"cloud:latest": "https://far"}, 0.6
    workspace.set({f"models.{tag}": OLLAMA | {"tag": tag} for tag in [*tags, "absent"]})
    workspace.set({"run.models": [*tags, "absent"], "benchmarks.words.require_gpu": True})
    workspace.set({"models.pinned.digest": "e" * 12, "models.pinned.quantisation": "Q4_0"})
    with pytest.raises(UserError) as caught:
        workspace.run_stages(until="infer")
    for part in (
        "ollama pull absent",
        "no vision",
        "to https://far",
        "pinned eeee",
        "F16, not",
        "vlm: 60% of",
    ):
        assert part in str(caught.value)
    assert server.asked == []
    assert not any(body and body["model"] == "cloud" and "images" in body for _, body, _ in server.log)


def test_right_pins_pass(workspace):
    workspace.set({"models.vlm.digest": "sha256:" + "a" * 12, "models.vlm.quantisation": "f16"})
    workspace.run_stages(until="infer")
    assert len(workspace.server.asked) == 6


def test_a_later_models_problem_stops_the_first_from_starting(server, store):
    no_thinking = Response(400, {"error": "does not support thinking"})
    server.intercept = lambda path, body: (
        no_thinking if body and "other" in body.values() and "images" in body else None
    )
    assert "other: it fails on a plain warm-up" in refusal(
        [make_job(server), make_job(server, entry=OTHER)], store
    )
    assert server.asked == []


def test_require_gpu_refuses_company_and_leaves_it_loaded(server, store):
    server.loaded["theirs:latest"] = 4096
    assert "ollama stop theirs:latest" in refusal([make_job(server, require_gpu=True)], store)
    assert list(server.loaded) == ["theirs:latest"] and server.asked == []


def test_without_require_gpu_placement_and_a_short_context_are_recorded(workspace, server, capsys):
    server.gpu_share, server.longest_context, server.loaded["theirs:latest"] = 0, 40960, 4096
    workspace.run_stages(until="infer")
    manifest = read_export(raw_file("words", "vlm"))[0]
    short = "The context was 40,960 tokens, not the 65,536 of num_ctx."
    assert manifest.to_json()["exceptions"] == [
        short,
        "0% of the model was on the GPU.",
        "Other models were loaded too: theirs:latest.",
    ]
    assert short in capsys.readouterr().err


@pytest.mark.parametrize("native", [True, False])
def test_a_forwarded_model_needs_permission(server, store, native):
    server.remote["vlm:latest"] = "https://far"
    entry = OLLAMA if native else openai(server)
    assert "allow_remote" in refusal([make_job(server, entry=entry)], store)
    assert len(complete(make_job(server, entry=entry | {"allow_remote": True}), store)) == 8


@pytest.mark.parametrize(
    ("version", "architecture", "penalty", "ignored"),
    [
        ("0.24.0", "glmocr", 1.6, True),
        ("0.24.0", "glmocr", 1.0, False),
        ("0.24.0", "llama", 1.6, False),
        ("0.17.6", "qwen3vl", 1.6, False),
        ("0.30.0", "qwen3vl", 1.6, False),
    ],
)
def test_a_penalty_that_ollama_ignores_is_still_sent(server, store, version, architecture, penalty, ignored):
    server.version, server.architecture = version, architecture
    job = make_job(server, question={"options": Options(repeat_penalty=penalty)})
    setup = store.setups.get(complete(job, store)[0].setup)
    assert setup.ignored_options == ["repeat_penalty"] * ignored
    assert [body["options"]["repeat_penalty"] for body in server.asked] == [penalty] * 8


def test_an_ignored_penalty_is_said_at_the_gate_and_in_the_manifest(workspace, server, capsys):
    server.architecture = "glmocr"
    workspace.set({"ollama.repeat_penalty": 1.6, "run.approve_above": 0})
    with pytest.raises(UserError, match="need approval"):
        workspace.run_stages(until="infer")
    said = "This Ollama accepts repeat_penalty for this model but does not apply it; 0.30 and later do."
    assert said in capsys.readouterr().out
    workspace.set({"run.approve_above": None})
    workspace.run_stages(until="infer")
    assert read_export(raw_file("words", "vlm"))[0].to_json()["exceptions"] == [said]


def test_the_rules_of_a_fair_run(server, store):
    jobs = [make_job(server, require_gpu=True), make_job(server, entry=OTHER, require_gpu=True)]
    clear(jobs, store, None)
    for job in jobs:
        server.log.clear()
        complete(job, store)
        warm_up, *asked = [body for _, body, _ in server.log if body and "images" in body]
        assert b64decode(warm_up["images"][0]) == warm_up_image() and len(asked) == 8
        assert all(len(body["images"]) == 1 and body["truncate"] is body["shift"] is False for body in asked)
        assert "secret-name" not in str([(path, body, dict(sent)) for path, body, sent in server.log])
    assert server.most_loaded == 1 and server.loaded == {}
    first, second = server.asked[:8], server.asked[8:]
    assert [body | {"model": "other"} for body in first] == second


def test_a_removed_model_needs_no_preflight_if_its_answers_are_stored(workspace, server):
    workspace.run_stages(until="infer")
    del server.digests["vlm:latest"]
    workspace.set({"run.models": ["vlm", "other"]})
    workspace.run_stages(until="infer")
    assert len(server.take()) == 12
    workspace.set({"ollama.seed": 1})
    with pytest.raises(UserError, match="ollama pull vlm"):
        workspace.run_stages(until="infer")
    assert server.asked == []
