"""An experiment on the options of a backend that no listed model has."""

import pytest

from ocrlab.params import load_params
from ocrlab.pipeline.unused import unused_sections


@pytest.fixture
def classic(workspace):
    workspace.set({"run.models": ["ppocr"]})
    workspace.commit()
    return workspace


def test_a_value_that_is_set_to_what_it_was_is_told(classic):
    said = classic.dvc("exp", "run", "probe", "-S", "ollama.repeat_penalty=1.0").stderr
    assert "No Ollama model is listed" in said and "-S 'run.models=[ppocr,gemma4-e4b]'" in said
    assert "OpenAI" not in said


def test_only_an_experiment_that_edits_the_section_is_told(classic, monkeypatch):
    classic.set({"openai.top_p": 0.5})
    assert unused_sections(load_params()) == []
    monkeypatch.setenv("DVC_EXP_BASELINE_REV", "HEAD")
    (said,) = unused_sections(load_params())
    assert "No OpenAI-compatible model is listed" in said and "run.models=[ppocr," in said
    classic.set({"openai.top_p": 1.0, "ollama.top_p": 0.5, "run.models": ["vlm"]})
    assert unused_sections(load_params()) == []
