"""An edit to the code reruns the stages that it may change, and litter reruns none."""

import shutil
import sys
from importlib import import_module
from pathlib import Path

import pytest
from support.commands import run
from support.needs import REPO, needs

from ocrlab._util import code_hash
from ocrlab.pipeline import probes

LATER = {"postprocess", "score", "evaluate", "report"}
DATA = {"fetch", "fingerprint"}


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the code, which is hashed in its place."""
    shutil.copytree(code_hash.PACKAGE, copy := tmp_path / "ocrlab", ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(code_hash, "PACKAGE", copy)
    yield copy
    forget()


def forget():
    code_hash.code_files.cache_clear()
    probes.library_versions.cache_clear()


def stages_rerun_by(edit, workspace):
    """DVC reruns a stage whose probe file has changed."""

    def probed():
        forget()
        workspace.run_stages(until="probe")
        return {file: file.read_bytes() for file in Path("data/probe").rglob("*.json")}

    before = probed()
    edit()
    return {file.stem.replace("vlm", "infer") for file, now in probed().items() if now != before[file]}


def append(file):
    with file.open("a") as opened:
        opened.write("\n")


@pytest.mark.parametrize(
    ("name", "stages"),
    [
        ("scoring/text.py", LATER),
        ("scoring/new.py", LATER),
        ("report/assets/page.css", LATER),
        ("tasks/text.py", LATER | DATA),
        ("data/images.py", LATER | DATA),
        ("backends/ollama.py", LATER | {"infer"}),
        ("records.py", LATER | DATA | {"infer"}),
    ],
)
def test_an_edit_reruns_the_stages_that_it_may_change(workspace, package, name, stages):
    assert stages_rerun_by(lambda: append(package / name), workspace) == stages


def test_litter_reruns_nothing(workspace, package):
    def litter():
        for name in ("data/.DS_Store", "data/._fetch.py", "scoring/text.py~", "report/assets/notes.txt"):
            append(package / name)

    assert stages_rerun_by(litter, workspace) == set()


def test_a_new_scoring_library_scores_again(workspace, package, monkeypatch):
    from importlib import metadata

    def upgrade(version=metadata.version):
        monkeypatch.setattr(metadata, "version", lambda name: "99" if name == "rapidfuzz" else version(name))

    assert stages_rerun_by(upgrade, workspace) == LATER - {"evaluate"}


def test_a_plug_ins_own_package_counts(tmp_path, monkeypatch):
    (folder := tmp_path / "my_task").mkdir()
    (folder / "__init__.py").write_text("class Digits: ...")
    monkeypatch.syspath_prepend(tmp_path)
    task = import_module("my_task").Digits()
    monkeypatch.setattr(probes, "package_of", lambda task: "my_task")
    hashes = [probes.stage_code("score", task)]
    for name in ("helper.py", "table.csv", ".DS_Store"):
        append(folder / name)
        hashes.append(probes.stage_code("score", task))
    del sys.modules["my_task"]
    assert len(set(hashes)) == 3 and hashes[-1] == hashes[-2]


@needs((REPO / ".git").exists(), "a git checkout")
def test_every_file_of_the_package_is_declared_as_code():
    tracked = run("git", "ls-files", cwd=REPO / "src/ocrlab").stdout.splitlines()
    assert {it for it in tracked if not it.endswith(("LICENSE", "py.typed"))} <= set(code_hash.code_files())
