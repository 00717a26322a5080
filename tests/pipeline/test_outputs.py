"""The pipeline deletes only what it wrote."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ocrlab import workspace as places
from ocrlab.errors import UserError
from ocrlab.params import read_yaml


def move_source(workspace, folder):
    shutil.copytree(workspace.root / "data/words", workspace.root / folder, dirs_exist_ok=True)
    workspace.set({"benchmarks.words.source": {"path": f"{folder}/labels.tsv"}})


def put(name, content="mine"):
    (file := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content)
    return file


def assert_refused(workspace, naming):
    with pytest.raises(UserError, match=rf"DVC deletes .*{naming}.* Move"):
        workspace.run_stages(until="probe")


def test_the_listed_outputs_are_those_of_dvc_yaml(workspace):
    declared = set()
    for stage in read_yaml(Path("dvc.yaml"))["stages"].values():
        for key in ("outs", "metrics", "plots"):
            for out in stage.get("do", stage).get(key, []):
                name = out if isinstance(out, str) else next(iter(out))
                name = name.replace("${item.model}", "m").replace("${item.benchmark}", "b")
                declared.add(Path(name.replace("${item}", "b")))
    assert declared == {places.PROBE_LOCK, *places.outputs(["b"], ["m"])}
    assert all(any(path.is_relative_to(place) for place in places.OUTPUTS) for path in declared)


@pytest.mark.parametrize(
    "folder", ["data/raw/invoices", "data/raw/words", "data/samples", "data/scores/mine"]
)
def test_scans_beside_the_outputs_are_read_and_kept(workspace, folder):
    move_source(workspace, folder)
    put(f"{folder}/notes.jsonl", '{"mine": 1}\n')
    before = {file: file.read_bytes() for file in (workspace.root / folder).iterdir()}
    for _ in range(2):
        workspace.run_stages(until="score")
    assert {file: file.read_bytes() for file in before} == before


@pytest.mark.parametrize("folder", ["data/report/scans", "data/scores/words", "data/predictions/words"])
def test_a_source_inside_an_output_is_refused_before_dvc_removes_it(workspace, folder):
    move_source(workspace, folder)
    assert_refused(workspace, "benchmarks.words.source")


def test_dvc_leaves_a_source_in_the_probes_own_folder(workspace):
    move_source(workspace, "data/probe/scans")
    done = workspace.dvc("repro", check=False)
    assert "DVC deletes data/probe" in done.stderr and Path("data/probe/scans/0.png").exists()


@pytest.mark.parametrize(
    ("key", "file"),
    [
        ("benchmarks.words.source.path", "data/datasets/words.parquet"),
        ("benchmarks.tc_str.source.path", "data/samples/words.parquet"),  # it is not even listed
        ("benchmarks.demo_names.guards.template", "data/guards/words.json"),
        ("benchmarks.demo_names.guards.known_names", "data/smoke.ok"),
        ("models.vendor.path", "data/raw/words/vlm.jsonl"),
        ("models.vendor.path", "metrics/metrics.json"),
    ],
)
@pytest.mark.parametrize("linked", [False, True])
def test_an_input_that_is_an_output_is_refused(workspace, key, file, linked):
    put(file)
    if linked:
        Path(link := "link").symlink_to(file)
    workspace.set({"models.vendor": {"backend": "files", "path": "answers.jsonl"}})
    workspace.set({key: link if linked else file})
    assert_refused(workspace, ".".join(key.split(".")[:2]))


def test_a_script_or_a_store_inside_an_output_is_refused(workspace, monkeypatch):
    monkeypatch.setenv("OCRLAB_STORE", "data/scores/words/answers.sqlite")
    workspace.set({"models.mine": {"backend": "command", "command": ["sh", str(put("data/report/ocr.sh"))]}})
    assert_refused(workspace, "models.mine")
    assert_refused(workspace, "the answer store")


@pytest.mark.parametrize(
    "file",
    [
        "data/report/scans/0.png",
        "data/report/.notes",
        "data/probe/0.png",
        "data/probe/mine/score.json",
        "data/probe/plans/q1/budget.json",
        "data/scores/words/mine.json",
        "data/raw/words/vlm.jsonl",
        "data/official/words.json",
        "data/guards/words.json",
    ],
)
def test_a_file_that_params_does_not_name_is_safe_too(workspace, file):
    put(file, '{"mine": 1}')
    assert_refused(workspace, file)


def test_the_users_own_table_is_not_taken_for_ours(workspace):
    Path("data/datasets").mkdir()
    pq.write_table(pa.table({"image": ["a.png"]}), "data/datasets/words.parquet")
    assert_refused(workspace, "words.parquet is not ocrlab's")


def test_litter_and_what_a_kill_leaves_block_no_run(workspace):
    workspace.run_stages()
    for folder in ("data/probe", "data/report", "data/scores/words", "data/predictions/words"):
        for name in (".DS_Store", "Thumbs.db", "._vlm.json", "vlm.parquet.123.partial", ".index.html.swp"):
            put(f"{folder}/{name}")
    Path("data/report/empty").mkdir()
    for name in ("datasets/words.parquet", "samples/words.parquet", "predictions/words/vlm.parquet"):
        (file := Path("data", name)).write_bytes(file.read_bytes()[:100])
    for name in ("smoke.ok", "report/index.html", "guards/words.json", "scores/words/vlm.json"):
        Path("data", name).write_bytes(b"")
    workspace.run_stages()
    assert workspace.metrics()["words"]["vlm"]["em"] == 1


def test_other_files_in_metrics_are_kept(workspace):
    names = ["report.html", "report.md", "params.yaml", "plots/images/a.png", "plots/custom/mine.json"]
    files = [put(f"metrics/{name}") for name in names]
    workspace.run_stages()
    assert all(file.exists() for file in files) and workspace.metrics()["words"]["vlm"]["em"] == 1


def test_only_a_delisted_models_own_export_is_removed(workspace):
    workspace.set({"models.third": {"backend": "ollama", "tag": "vlm"}})
    workspace.set({"run.models": ["vlm", "other", "third"]})
    workspace.dvc("repro", "infer")
    raw = workspace.root / "data/raw/words"
    shutil.copy(raw / "other.jsonl", raw / "backup.jsonl")
    workspace.set({"models.vendor": {"backend": "files", "path": "data/raw/words/third.jsonl"}})
    workspace.set({"run.models": ["vlm"]})
    workspace.run_stages(until="probe")
    assert sorted(file.name for file in raw.iterdir()) == ["backup.jsonl", "third.jsonl", "vlm.jsonl"]
    assert [file.name for file in Path("data/probe/plans/words").iterdir()] == ["vlm.json"]


def test_the_checkout_that_starts_an_experiment_keeps_the_users_scans(workspace):
    from dvc.repo import Repo

    workspace.run_stages()
    with Repo() as repo:
        repo.commit([], force=True)
    ours = [Path("data", name) for name in ("report/index.html", "scores/words/vlm.json")]
    ours += [Path("data", name, "words/vlm.parquet") for name in ("predictions", "scores")]
    for file in ours:
        file.unlink()
    mine = [put(f"data/{name}.png") for name in ("report/a", "report/scans/a", "scores/words/a")]
    with Repo() as repo:
        repo.checkout(force=True, allow_missing=True)
    assert [file for file in ours + mine if not file.exists()] == []
