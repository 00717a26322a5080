"""What a release stored opens whole. tools/make_release_fixture.py made the workspace with 73f7996."""

import json
import tarfile
from pathlib import Path

import pytest
from analysis.made import call_json
from support.commands import run
from support.workspace import run_stages

from ocrlab.errors import UserError
from ocrlab.pipeline.probes import ProbeLock
from ocrlab.pipeline.results import load_results
from ocrlab.records import Manifest


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch, server):
    """The current folder: `words`, `names` and `pages`, read by an Ollama, a command and a files model."""
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path / "released", filter="data")
    monkeypatch.chdir(tmp_path / "released")


def assert_holds(new, old, place):
    """A newer record may have more keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{place}.{key} is lost"
            assert_holds(new[key], value, f"{place}.{key}")
    else:
        assert new == old, place


def answers():
    return {
        file: [(row["image"], row["key"], row["text"], row["error"]) for row in rows[1:]]
        for file in Path("data/raw").glob("*/*.jsonl")
        for rows in [list(map(json.loads, file.read_bytes().splitlines()))]
    }


def test_its_manifests_load_whole():
    stored = {it: json.loads(it.read_bytes().splitlines()[0]) for it in Path("data/raw").glob("*/*.jsonl")}
    stored |= {it: json.loads(it.read_bytes())["manifest"] for it in Path("data/scores").glob("*/*.json")}
    assert len(stored) == 18 and any(manifest["exceptions"] for manifest in stored.values())
    for file, manifest in stored.items():
        assert_holds(json.loads(json.dumps(Manifest.from_json(manifest).to_json())), manifest, file)


def test_its_probe_lock_is_written_back_as_it_was():
    before = Path("probe.lock").read_bytes()
    ProbeLock.read().write()
    assert Path("probe.lock").read_bytes() == before


def test_its_commits_and_experiments_can_be_compared():
    found = call_json("compare", "HEAD", "harsh", "--benchmark", "words")["comparisons"]
    assert [one["metrics"]["em"]["lost"] for one in found] == [3, 0, 0]
    assert found[0]["changes"] == [{"name": "options.repeat_penalty", "a": 1, "b": 1.6}]
    (found,) = call_json("compare", "HEAD~1:vlm", "HEAD:vlm", "--benchmark", "words")["comparisons"]
    assert found["changes"] == [{"name": "scorer", "a": "strict", "b": "lenient"}]
    committed = json.loads(Path("metrics/metrics.json").read_bytes())
    loaded = [result for results in load_results("HEAD").values() for result in results]
    assert len(loaded) == 9
    for result in loaded:
        assert result.headline == pytest.approx(committed[result.benchmark][result.model], abs=1e-6)


def test_its_scores_are_fresh_until_their_scoring_or_a_label_changes():
    for benchmark in ("words", "names", "pages"):  # HEAD scores `words` leniently
        with pytest.raises(UserError, match=r"out of date: .*_version changed"):
            load_results(None, [benchmark])
    run("git", "checkout", "HEAD~1")
    run("dvc", "checkout")
    assert len(load_results(None, ["words"])["words"]) == 3
    labels = Path("data/mine/words.tsv")
    labels.write_bytes(labels.read_bytes().replace("藥局".encode(), "藥房".encode()))
    with pytest.raises(UserError, match="the data changed"):
        load_results(None, ["words"])


def test_it_runs_with_its_own_dvc_yaml_and_no_new_request(server):
    before, figures = answers(), json.loads(Path("metrics/metrics.json").read_bytes())
    assert "Running stage 'infer@words-vlm'" in run("dvc", "repro").stdout
    assert [path for path, body, _ in server.log if body and body.get("images")] == []
    assert not Path("engine.log").exists()  # the command model writes it when it is asked
    assert answers() == before
    assert_holds(json.loads(Path("metrics/metrics.json").read_bytes()), figures, "metrics")
    assert run("git", "diff", "--name-only", "dvc.yaml", "params.yaml").stdout == ""
    assert len(call_json("compare", "HEAD")["comparisons"]) == 9


def test_its_store_alone_answers_every_request(server):
    """The experiment's answers were never exported here."""
    before = answers()
    for file in before:
        file.unlink()
    params = Path("params.yaml")
    params.write_bytes(params.read_bytes().replace(b"repeat_penalty: 1.0", b"repeat_penalty: 1.6"))
    run_stages(Path(), until="score")
    assert [path for path, body, _ in server.log if body and body.get("images")] == []
    assert not Path("engine.log").exists()
    assert load_results(None, ["words"], ["vlm"])["words"][0].metrics["em"] == 0
