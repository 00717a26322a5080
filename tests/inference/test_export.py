"""Exports: their manifest, sharing them through DVC, and `ocrlab retry`."""

import json
import shutil
import sys

import pytest
from click.testing import CliRunner
from support.commands import run
from support.jobs import in_turn, labels, make_job, only, texts
from support.server import Response, Said
from support.workspace import WORDS

from ocrlab import load
from ocrlab._util.hashing import hash_bytes
from ocrlab.cli import ocrlab
from ocrlab.errors import UserError
from ocrlab.inference.export import read_export, write_export
from ocrlab.inference.runner import complete_unexported
from ocrlab.inference.store import UNEXPORTED
from ocrlab.pipeline.results import load_result
from ocrlab.workspace import plan_file, raw_file

REFUSED = Response(400, {"error": "refused"})
EXPORT = raw_file("words", "vlm")


def retry():
    return CliRunner().invoke(ocrlab, ["retry"]).output


def test_retry_then_push_then_a_clone_rescores_with_no_server(workspace, server, tmp_path):
    server.answer = lambda label, body: REFUSED if label == WORDS[1] else f"「{label}」"
    workspace.dvc("repro")
    assert len(server.take()) == len(WORDS)
    server.answer = lambda label, body: f"「{label}」"
    assert "vlm on words: 1 failed" in retry()
    workspace.dvc("repro")
    assert len(server.take()) == 1 and workspace.metrics()["words"]["vlm"]["em"] == 0
    assert [attempt.error for attempt in read_export(EXPORT)[1][1].attempts] == [
        'HTTP 400: {"error": "refused"}'
    ]

    workspace.commit()
    workspace.dvc("remote", "add", "-d", "shelf", tmp_path / "shelf")
    workspace.commit()
    workspace.dvc("push")
    server.stop()
    run("git", "clone", workspace.root, clone := tmp_path / "clone")
    assert load(clone, "HEAD~1")["words"]["vlm"].metrics["cm"] == 1  # that commit names no remote
    run("dvc", "pull", cwd=clone)
    run("dvc", "exp", "run", "-S", "benchmarks.words.scorer=lenient", cwd=clone)
    assert json.loads((clone / "metrics/metrics.json").read_text())["words"]["vlm"]["em"] == 1


def test_an_empty_store_is_filled_from_the_export(workspace, server):
    server.answer = in_turn(WORDS[0], Response(500, {"error": "once"}))
    workspace.run_stages(until="infer")
    before = EXPORT.read_bytes()
    shutil.rmtree(".store")
    server.stop()
    workspace.run_stages(until="fingerprint")
    EXPORT.unlink()  # as DVC does before it reruns a stage
    workspace.run_stages(until="infer")
    assert EXPORT.read_bytes() == before


def test_two_runs_may_write_one_export_at_once(workspace, store):
    workspace.run_stages(until="infer")
    before, export = EXPORT.read_bytes(), read_export(EXPORT)

    def rows():
        run(sys.executable, "-m", "ocrlab", "stage", "infer", "words", "vlm")
        yield from export.answers

    write_export(EXPORT, export._replace(answers=rows()), store)
    assert EXPORT.read_bytes() == before and list(EXPORT.parent.iterdir()) == [EXPORT]


def test_retried_samples_that_fail_again_are_no_streak_and_keep_every_attempt(workspace, server):
    numbers = [str(number) for number in range(12)]
    workspace.set({"benchmarks.words.source.path": str(workspace.add_images("many", numbers))})
    server.answer = only(numbers[::2], REFUSED)
    workspace.run_stages(until="infer")
    for earlier in (1, 2):
        server.take()
        retry()
        workspace.run_stages(until="infer")
        assert len(server.take()) == 6
        assert [len(row.attempts) for row in read_export(EXPORT)[1]] == [earlier, 0] * 6


def test_retry_reopens_readings_that_have_no_export(workspace, server, store, capsys):
    server.answer = in_turn("2", REFUSED)
    job = make_job(server, benchmark="words (stability)")
    complete_unexported(job, store)
    assert "1 failed, and count as empty" in capsys.readouterr().err and len(server.take()) == 8
    assert "vlm on words (stability): 1 failed" in retry() and store.retry_round(UNEXPORTED) == 1
    assert texts(complete_unexported(job, store)) == labels(job) and len(server.take()) == 1
    assert "No finished run" in retry()


def test_a_colleagues_retry_replaces_our_failure(workspace, server):
    server.answer = in_turn(WORDS[0], REFUSED)
    workspace.run_stages(until="infer")
    shutil.copytree(".store", "ours")
    retry()
    workspace.run_stages(until="infer")
    shutil.rmtree(".store")
    shutil.move("ours", ".store")
    server.take()
    workspace.run_stages(until="infer")
    assert [row.text for row in read_export(EXPORT)[1]] == WORDS and server.asked == []


def test_an_outage_publishes_nothing(workspace, server):
    server.answer = only(WORDS[3:], Response(503, {"error": "busy"}))
    with pytest.raises(UserError, match="3 of 6"):
        workspace.run_stages()
    assert not EXPORT.exists() and not (workspace.root / "metrics/metrics.json").exists()


def test_odd_answers_are_stored_exported_and_scored(workspace, server):
    odd = dict(
        zip(
            WORDS, ["長" * 40_000, "a\0b", "\ud83d", "\u2028\x85", Said("藥", "length"), REFUSED], strict=True
        )
    )
    server.answer = lambda label, body: odd[label]
    workspace.run_stages()
    assert [row.text for row in read_export(EXPORT)[1]][:4] == list(odd.values())[:4]
    result = load_result("words", "vlm")
    assert (result.metrics["samples"], result.metrics["em"]) == (6, 0)
    assert "truncated" in result.rows[4]["flags"] and "failed" in result.rows[5]["flags"]
    counts = {
        "failures": 1,
        "empty": 1,
        "truncated": 1,
        "retries": 0,
        "prompt_tokens": 450,
        "output_tokens": 40,
    }
    assert counts.items() <= vars(result.manifest.engineering).items()


def test_the_manifest_tells_how_the_score_was_made(workspace, server, tmp_path, monkeypatch):
    (smi := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'NVIDIA L40S, 580.1'\n")
    smi.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("OLLAMA_KV_CACHE_TYPE", "q8_0")
    workspace.set({"run.concurrency": 2, "models.vlm.source": "made here"})
    workspace.run_stages(until="score")
    manifest, sent = load_result("words", "vlm").manifest, server.asked[0]
    conditions = {"digest": "a" * 64, "server_version": "0.24.0", "concurrency": 2, "prompt": sent["prompt"]}
    conditions |= {f"options.{name}": value for name, value in sent["options"].items()}
    assert (conditions | {"postprocess": "none", "scorer": "strict"}).items() <= manifest.conditions.items()
    assert manifest.prompt_hash == hash_bytes(sent["prompt"].encode())
    assert (manifest.to_json()["weights"], manifest.source, len(manifest.lock_hash)) == (
        "verified",
        "made here",
        64,
    )
    (setup,) = manifest.setups.values()
    assert {
        "gpu": "NVIDIA L40S",
        "driver": "580.1",
        "kv_cache_type": "q8_0",
        "gpu_share": 1,
    }.items() <= vars(setup).items()

    workspace.set({"run.concurrency": 8})  # the stored answers were still made two at a time
    workspace.run_stages(until="score")
    assert load_result("words", "vlm").signature == manifest.signature


def other_answers(workspace, server):
    """Returns a colleague's export, which is all right. The workspace's own run is all wrong."""
    workspace.run_stages(until="infer")
    theirs = EXPORT.read_bytes()
    shutil.rmtree(".store")
    EXPORT.unlink()
    server.answer = lambda label, body: f"our {label}"
    workspace.run_stages(until="infer")
    server.take()
    return theirs


def rerun(workspace):
    workspace.run_stages(until="fingerprint")
    EXPORT.unlink()  # as DVC does before it reruns a stage
    workspace.run_stages(until="infer")
    return texts(read_export(EXPORT)[1])


def test_pulled_answers_stand_and_our_own_come_back_with_our_commit(workspace, server):
    theirs, ours = other_answers(workspace, server), EXPORT.read_bytes()
    own_plan = plan_file("words", "vlm").read_bytes()
    for _ in range(2):
        EXPORT.write_bytes(theirs)
        assert rerun(workspace) == WORDS
        assert plan_file("words", "vlm").read_bytes() != own_plan  # or DVC's run cache would swap ours in
        EXPORT.write_bytes(ours)
        assert rerun(workspace) == [f"our {word}" for word in WORDS]
        assert plan_file("words", "vlm").read_bytes() == own_plan
    assert server.asked == []


def test_a_pull_leaves_other_workspaces_of_a_shared_store_alone(workspace, server, tmp_path, monkeypatch):
    theirs = other_answers(workspace, server)
    monkeypatch.setenv("OCRLAB_STORE", str(workspace.root / ".store/answers.sqlite"))
    neighbour = shutil.copytree(workspace.root, tmp_path / "neighbour")
    EXPORT.write_bytes(theirs)
    for folder, expected in [(workspace.root, WORDS), (neighbour, [f"our {word}" for word in WORDS])] * 2:
        monkeypatch.chdir(folder)
        assert rerun(workspace) == expected


def test_a_pulled_answer_that_is_reopened_is_asked_again(workspace, server):
    EXPORT.write_bytes(other_answers(workspace, server))
    CliRunner().invoke(ocrlab, ["retry", "--all"])
    server.answer = lambda label, body: f"new {label}"
    assert rerun(workspace) == [f"new {word}" for word in WORDS] and len(server.asked) == 6
    assert texts(read_export(EXPORT).answers[0].attempts) == [f"our {WORDS[0]}", WORDS[0]]
