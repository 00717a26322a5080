"""Scores that no longer fit their inputs are refused, wherever they would be shown."""

import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from analysis.made import call
from PIL import Image
from support.workspace import WORDS

from ocrlab.errors import UserError
from ocrlab.pipeline import freshness
from ocrlab.pipeline.freshness import OutOfDateError
from ocrlab.pipeline.results import load_results
from ocrlab.tasks import get_task


@pytest.fixture
def scored(workspace):
    rows = [{"image": f"{number}.png", "text": word} for number, word in enumerate(WORDS)]
    Path("answers.jsonl").write_text("\n".join(map(json.dumps, rows)))
    workspace.set({"models.vendor": {"backend": "files", "path": "answers.jsonl"}})
    workspace.set({"run.models": ["vlm", "vendor"], "benchmarks.words.thresholds": {"em": 0.5}})
    workspace.run_stages(until="score")
    return workspace


def edit(name, old="168", new="169"):
    Path(name).write_bytes(Path(name).read_bytes().replace(old.encode(), new.encode()))


def assert_stale(naming, **options):
    with pytest.raises(OutOfDateError, match=naming):
        load_results(**options)


def test_every_command_refuses_the_scores_of_other_labels(scored):
    edit("data/words/labels.tsv")
    for stopped_at in (None, "probe", "infer"):
        if stopped_at:
            scored.run_stages(until=stopped_at)
        for command in ("leaderboard", "report a.html", "export a.csv", "sensitivity", "compare"):
            with pytest.raises(OutOfDateError, match="the data changed"):
                call(*command.split())
        assert call("check").exit_code == 2 and call("status").stdout.count("out of date") == 2
    scored.run_stages(until="score")
    assert load_results()["words"][0].metrics["em"] == 5 / 6 and "out of date" not in call("status").stdout


def test_each_input_is_noticed_without_a_server_and_a_remark_is_not(scored, server):
    server.log.clear()
    params = Path("params.yaml").read_bytes()
    for key, value, naming in [
        ("ollama.top_k", 3, "options.top_k"),
        ("benchmarks.words.postprocess", "aligned", "postprocess"),
        ("benchmarks.words.source.encoding", "cp950", "the data"),
        ("models.vlm.tag", "other", "models.vlm"),
        ("run.limit", 3, "run.limit"),
    ]:
        scored.set({key: value})
        assert_stale(naming)
        Path("params.yaml").write_bytes(params)
    scored.set({"run.concurrency": 4, "run.limit": 6, "models.vlm.source": "a remark"})
    Path("data/words/0.png").touch()
    assert load_results() and server.log == []
    edit("answers.jsonl")
    assert_stale("vendor's scores .* digest changed")
    assert load_results(models=["vlm"])
    Image.new("RGB", (64, 32), "red").save("data/words/0.png")
    assert_stale("the data", models=["vlm"])


def test_a_new_scoring_version_and_reopened_answers_are_noticed(scored, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(freshness, "get_task", lambda name: replace(get_task(name), version=99))
        assert_stale("task_version")
    call("retry", "--all", "--model", "vlm")
    assert_stale("ocrlab retry")
    scored.run_stages(until="score")
    assert load_results()


def test_after_a_checkout_the_later_commits_scores_are_refused(scored, server):
    scored.commit()
    server.digests["vlm:latest"] = "c" * 64
    scored.run_stages(until="score")
    scored.commit()
    edit("data/words/labels.tsv")  # git ignores it, so a checkout leaves it
    scored.run_stages(until="score")
    scored.commit()
    scored.git("checkout", "HEAD~1")
    assert_stale(": the data changed")
    scored.git("checkout", "HEAD~1")
    assert_stale("digest")


def test_a_clone_with_only_the_pulled_results_is_fresh(scored, server, tmp_path, monkeypatch):
    scored.commit()
    scored.git("clone", ".", clone := tmp_path / "clone")
    shutil.copytree("data/scores", clone / "data/scores")
    server.stop()
    monkeypatch.chdir(clone)
    assert [result.metrics["em"] for result in load_results()["words"]] == [1, 1]
    assert call("check").exit_code == 0


def test_status_sees_a_change_before_there_are_scores(workspace):
    workspace.run_stages(until="infer")
    assert " done" in call("status").stdout
    workspace.set({"benchmarks.words.prompt": "Read."})
    assert "out of date" in call("status").stdout


def test_a_commit_of_new_settings_with_the_old_run_is_refused(workspace):
    from dvc.repo import Repo

    workspace.run_stages()
    with Repo() as repo:
        repo.commit([], force=True)
    workspace.commit()
    workspace.set({"ollama.top_k": 3})
    workspace.commit()
    assert_stale(r"options\.top_k changed\. HEAD was committed without a run", revision="HEAD")
    assert load_results("HEAD~1")["words"][0].metrics["em"] == 1


def test_the_report_refuses_defences_that_were_graded_on_another_list(workspace):
    folder = workspace.add_images("docs", ["甲方：王建國"]).parent
    field = {"name": "a", "kind": "person", "value": "王建國"}
    (folder / "labels.json").write_text(
        json.dumps([{"image": "0.png", "text": "甲方：王建國", "fields": [field]}])
    )
    Path("template.yaml").write_text("contract: {a: {after: 甲方}}", encoding="utf-8")
    Path("known.txt").write_text("王建國", encoding="utf-8")
    guards = {"template": "template.yaml", "known_names": "known.txt"}
    entry = {"task": "names", "source.path": str(folder / "labels.json"), "guards": guards}
    workspace.set({f"benchmarks.words.{key}": value for key, value in entry.items()})
    workspace.run_stages(until="guard")
    assert "Wrote" in call("report", "a.html").stdout
    edit("known.txt", "國", "華")
    with pytest.raises(OutOfDateError, match="defences"):
        call("report", "a.html")


@pytest.mark.parametrize("edited", ["engine.sh", "words.txt"])
@pytest.mark.parametrize("why", ["no program", "no version", "offline"])
def test_a_recorded_digest_does_not_outlive_an_edit(workspace, edited, why):
    Path("engine.sh").write_text('cat "$1" # 168')
    Path("words.txt").write_text("168巷")
    Path("shell").symlink_to(shutil.which("bash"))
    Path("version").write_text("1")
    entry = {"command": ["./shell", "engine.sh", "words.txt"], "version_command": ["cat", "version"]}
    workspace.set({"models.own": {"backend": "command", **entry}, "run.models": ["own"]})
    workspace.run_stages(until="score")
    if why == "offline":
        workspace.set({"run.offline": True})
    else:
        Path("shell" if why == "no program" else "version").unlink()
    workspace.run_stages(until="score")
    assert load_results()["words"][0].metrics["em"] == 1 / 6
    edit(edited)
    assert_stale("models.own")
    if why == "offline":
        workspace.run_stages(until="score")
        assert load_results()["words"][0].metrics["em"] == (edited == "engine.sh") / 6
    else:
        with pytest.raises(UserError, match=f"{edited} has changed"):
            workspace.run_stages(until="probe")


def test_a_checkout_of_other_answers_to_the_same_requests_is_noticed(scored):
    export = Path("data/raw/words/vlm.jsonl")

    def commit_run():
        out = {"path": export.as_posix(), "md5": hashlib.md5(export.read_bytes()).hexdigest()}
        Path("dvc.lock").write_text(json.dumps({"stages": {"infer@words-vlm": {"outs": [out]}}}))
        scored.commit()

    commit_run()
    call("retry", "--all")
    scored.run_stages(until="score")
    commit_run()
    assert load_results()
    scored.git("checkout", "HEAD~1")
    assert_stale("the answers changed")
