"""The pipeline deletes only what it wrote."""

import shutil

import pytest

from ocrlab.errors import UserError


def move_source(workspace, folder):
    shutil.copytree(workspace.root / "data/words", workspace.root / folder, dirs_exist_ok=True)
    workspace.set({"benchmarks.words.source": {"path": f"{folder}/labels.tsv"}})


@pytest.mark.parametrize(
    "folder", ["data/raw/invoices", "data/raw/words", "data/samples", "data/scores/mine"]
)
def test_scans_beside_the_outputs_are_read_and_kept(workspace, folder):
    move_source(workspace, folder)
    (workspace.root / folder / "notes.jsonl").write_text('{"mine": 1}\n')
    before = {file: file.read_bytes() for file in (workspace.root / folder).iterdir()}
    for _ in range(2):
        workspace.run_stages(until="score")
    assert {file: file.read_bytes() for file in before} == before


@pytest.mark.parametrize("folder", ["data/report/scans", "data/scores/words", "data/predictions/words"])
def test_a_source_inside_an_output_is_refused_before_dvc_removes_it(workspace, folder):
    move_source(workspace, folder)
    with pytest.raises(UserError, match=r"DVC deletes .* Move"):
        workspace.run_stages(until="probe")
    assert (workspace.root / folder / "0.png").exists()


def test_only_a_delisted_models_own_export_is_removed(workspace):
    workspace.set({"run.models": ["vlm", "other"]})
    workspace.dvc("repro", "infer")
    raw = workspace.root / "data/raw/words"
    shutil.copy(raw / "other.jsonl", raw / "backup.jsonl")
    workspace.set({"run.models": ["vlm"]})
    workspace.run_stages(until="probe")
    assert sorted(file.name for file in raw.iterdir()) == ["backup.jsonl", "vlm.jsonl"]
