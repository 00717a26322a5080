"""Answers that were made elsewhere."""

from pathlib import Path

import pytest
from support.workspace import WORDS

from ocrlab.errors import UserError
from ocrlab.pipeline.results import load_result
from ocrlab.workspace import plan_file


@pytest.fixture
def vendor(workspace):
    workspace.set({"models.vendor": {"backend": "files", "path": "answers.tsv"}, "run.models": ["vendor"]})
    return Path("answers.tsv")


def test_files_are_found_by_name_and_read_again_when_edited(workspace, vendor):
    Path("data/words/1.png").write_bytes(Path("data/words/0.png").read_bytes())
    vendor.write_text(f"0.png\t{WORDS[0]}\n1.png\t{WORDS[1]}\n2.png\twrong\n", "utf-8")
    workspace.run_stages()
    result = load_result("words", "vendor")
    assert [row["em"] for row in result.rows] == [1, 1, 0, 0, 0, 0]
    assert result.metrics["flagged_missing"] == 3 and result.manifest.engineering.latency_mean is None
    vendor.write_text(vendor.read_text("utf-8").replace("wrong", WORDS[2]), "utf-8")
    workspace.run_stages()
    assert workspace.metrics()["words"]["vendor"]["em"] == 0.5


def test_files_that_match_nothing_stop_in_preflight(workspace, vendor, server):
    vendor.write_text("elsewhere.png\tx\n")
    workspace.set({"run.models": ["vlm", "vendor"]})
    with pytest.raises(UserError, match="preflight: vendor on words"):
        workspace.run_stages()
    assert server.asked == []


def test_prompt_and_options_leave_their_plans_alone(workspace, vendor):
    vendor.write_text("0.png\tx\n")
    models = ["vendor", "ppocr", "cat"]
    workspace.set({"models.cat": {"backend": "command", "command": ["cat"]}, "run.models": models})

    def plans():
        workspace.run_stages(until="probe")
        return [plan_file("words", model).read_bytes() for model in models]

    before = plans()
    workspace.set({"benchmarks.words.prompt": "New.", "benchmarks.words.options.seed": 1, "ollama.top_k": 2})
    assert plans() == before
