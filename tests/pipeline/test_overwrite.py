"""No command writes onto an input, or onto a file that the workspace needs."""

import json
import os
import shutil
from pathlib import Path

import pytest
from analysis.made import call
from support.workspace import WORDS

from ocrlab.errors import UserError
from ocrlab.pipeline.overwrite import refuse_overwrite


@pytest.fixture
def scored(workspace):
    rows = "\n".join(json.dumps({"image": f"{n}.png", "text": word}) for n, word in enumerate(WORDS))
    Path("data/words/labels.tsv").unlink()
    for name in ("data/words/labels.jsonl", "answers.jsonl"):
        Path(name).write_text(rows)
    Path("names.csv").write_text("王建國")
    Path("plan.yaml").write_text("sweep: {scorer: [strict, lenient]}")
    workspace.set(
        {
            "benchmarks.words.source.path": "data/words",
            "benchmarks.demo_names.guards.known_names": "names.csv",
            "models.vendor": {"backend": "files", "path": "answers.jsonl"},
            "run.models": ["vlm", "vendor"],
        }
    )
    workspace.run_stages(until="score")


def is_refused(target, *inputs):
    try:
        refuse_overwrite(Path(target), map(Path, inputs))
    except UserError:
        return True
    return False


def test_every_command_that_writes_is_guarded(scored):
    before = (labels := Path("data/words/labels.jsonl")).read_bytes()
    Path("page.html").symlink_to(labels)
    for command in (
        ["export", labels],
        ["report", "page.html"],
        ["compare", "--html", labels],
        ["ablate", "plan.yaml", "--html", labels],
        ["ablate", "plan.yaml", "--html", "plan.yaml"],
        ["guard", "data/words", "--force", "--out", labels],
        ["synth", "data/report/set"],
    ):
        with pytest.raises(UserError, match="would overwrite"):
            call(*command)
    assert labels.read_bytes() == before


def test_inputs_outputs_and_the_store_are_refused_by_any_name(scored, tmp_path, monkeypatch):
    names = ["data/words/labels.jsonl", "data/words/0.png", "answers.jsonl", "names.csv", "params.yaml"]
    names += ["dvc.yaml", "probe.lock", ".store/answers.sqlite", "data/raw/words/vlm.jsonl", ".git/HEAD"]
    for number, name in enumerate(names):
        Path(f"soft{number}.csv").symlink_to(name)
        assert is_refused(name) and is_refused(f"soft{number}.csv") and is_refused(f"data/../{name}"), name
        os.link(name, f"hard{number}.csv")
        assert is_refused(f"hard{number}.csv") or name.startswith(".git"), name
    assert is_refused("data/report/mine.html") and is_refused("metrics/metrics.json")
    root = Path.cwd()
    monkeypatch.chdir(tmp_path)
    assert all(is_refused(root / name) for name in names)


def test_a_label_file_that_the_source_folder_links_to_is_refused(scored, tmp_path):
    shutil.move("data/words/labels.jsonl", real := tmp_path / "real.jsonl")
    Path("data/words/labels.jsonl").symlink_to(real)
    assert is_refused(real)


def test_an_earlier_export_may_be_replaced_even_beside_the_labels(scored):
    for name in ("rows.csv", "data/words/rows.jsonl", "data/raw/rows.jsonl"):
        for _ in range(2):
            assert "12 rows" in call("export", name).stdout


def test_a_commands_own_inputs_count_with_no_workspace():
    Path("answers").mkdir()
    for name in ("labels.tsv", "answers/a.txt", "answers/rows.jsonl"):
        Path(name).write_text('{"image": "a.png", "label": "a", "raw": "a"}')
    assert is_refused("labels.tsv", "labels.tsv") and is_refused("answers/a.txt", "answers")
    assert not is_refused("answers/rows.jsonl", "labels.tsv", "answers")
    assert not is_refused("new/rows.jsonl", "labels.tsv") and not is_refused(os.devnull, "labels.tsv")


@pytest.mark.parametrize(
    ("command", "name"), [("export", "a.csv"), ("export", "a.jsonl"), ("report", "a.html")]
)
def test_a_file_that_ocrlab_did_not_write_is_kept_though_no_setting_names_it(scored, command, name):
    (file := Path(name)).write_text('{"image": "a.png", "text": "last year"}')
    with pytest.raises(UserError, match="did not write"):
        call(command, file)
    assert "last year" in file.read_text()
    file.write_text("")
    assert [call(command, file).exit_code for _ in range(2)] == [0, 0]
