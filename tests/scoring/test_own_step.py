"""A user's own post-processing step runs where it is listed, and its source is a condition."""

import sys
from pathlib import Path

import pytest
from analysis.made import call

from ocrlab import score
from ocrlab.errors import UserError
from ocrlab.pipeline.freshness import OutOfDateError
from ocrlab.pipeline.results import load_results


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield tmp_path / "my_steps.py"
    for name in ("my_steps", "my_helper"):
        sys.modules.pop(name, None)


def test_an_edit_to_an_imported_file_changes_score_and_signature(module):
    module.write_text("from my_helper import LABEL\ndef fix(text):\n    return text.removeprefix(LABEL)\n")
    results = []
    for label in ("Text: ", "Another: "):
        module.with_name("my_helper.py").write_text(f"LABEL = {label!r}\n")
        results.append(score(["a"], ["<think>b</think>Text: a"], postprocess=["clean", "my_steps:fix"]))
    assert [result.metrics["em"] for result in results] == [1, 0]
    assert results[0].rows[0]["steps"] == ["reasoning", "my_steps:fix"]
    assert results[0].signature != results[1].signature


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def fix(text): return 1 / 0", "my_steps:fix failed on 'a': ZeroDivisionError"),
        ("def fix(text): pass", "gave None, not a string"),
        ("fix = 1", "has no function fix"),
        ("def fix(", "can't be imported: SyntaxError"),
    ],
)
def test_a_broken_step_is_named(module, source, message):
    module.write_text(source)
    with pytest.raises(UserError, match=message):
        score(["a"], ["a"], postprocess="my_steps:fix")


def test_an_edit_outdates_a_workspace_until_it_is_rescored(workspace):
    source, probe = Path("shop_steps.py"), Path("data/probe/words/postprocess.json")
    source.write_text("def fix(text):\n    return text\n")
    workspace.set({"benchmarks.words.postprocess": ["clean", "shop_steps:fix"]})
    workspace.run_stages(until="score")
    assert load_results()["words"][0].metrics["em"] > 0
    before = probe.read_text()
    source.write_text("def fix(text):\n    return text + '!'\n")
    with pytest.raises(OutOfDateError, match="postprocess_code"):
        load_results()
    workspace.run_stages(until="score")
    assert probe.read_text() != before
    assert load_results()["words"][0].metrics["em"] == 0
    assert "clean,shop_steps:fix" in call("sensitivity").stdout
