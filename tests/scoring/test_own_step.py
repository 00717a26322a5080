"""A user's own post-processing step runs where it is listed, and its source is a condition."""

import sys

import pytest

from ocrlab import score
from ocrlab.errors import UserError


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
