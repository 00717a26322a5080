"""The example task of docs/architecture.md, installed as a user would install it."""

import json
import os
import sys
from pathlib import Path

import pytest
from support.commands import ocrlab, refusal, run
from support.needs import REPO

from ocrlab.params import read_yaml

EXAMPLE = REPO / "examples/digits"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Builds the example's wheel, and unpacks it where this test's processes find it."""
    run(sys.executable, "-m", "hatchling", "build", "--target=wheel", "--directory", tmp_path, cwd=EXAMPLE)
    run(sys.executable, "-m", "zipfile", "--extract", *tmp_path.glob("*.whl"), site := tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    return site


def test_the_example_runs_through_init_the_pipeline_compare_and_the_report(installed, workspace, tmp_path):
    labels = workspace.root / "data/words/labels.tsv"
    labels.write_text("image\ttext\tdigits\n4.png\t一六八巷\t0168\n0.png\t牛肉麵\t\n", encoding="utf-8")
    lab = tmp_path / "lab"
    assert "task: digits" in ocrlab("init", lab, "--data", labels).stdout
    assert read_yaml(lab / "params.yaml")["benchmarks"]["my_data"]["prompt"].startswith("Write the number")
    workspace.root = lab
    workspace.set({"models.vlm": {"backend": "ollama", "tag": "vlm"}, "run.models": ["vlm"]})
    workspace.dvc("repro")
    assert workspace.metrics() == {"my_data": {"vlm": {"digits": 0.5}}}
    page = (lab / "data/report/index.html").read_text(encoding="utf-8")
    assert ">Digits right ↑</button>" in page and "Labels with no digit: 1." in page
    workspace.commit()

    workspace.set({"benchmarks.my_data.leading_zeros": False})
    assert "score@my_data" in workspace.stages_run_by("repro")
    compared = ocrlab("compare", "HEAD", "workspace", cwd=lab).stdout
    assert "leading_zeros" in compared and "+50.00" in compared


def test_a_broken_task_stops_only_its_own_users(installed):
    (installed / "ocrlab_digits.py").write_text("import what_is_not_there")
    Path("l.tsv").write_text("a.png\t7\n")
    assert json.loads(ocrlab("score", "l.tsv", "l.tsv", "--json").stdout)["em"] == 1
    assert "what_is_not_there" in refusal("score", "l.tsv", "l.tsv", "--task", "digits")
