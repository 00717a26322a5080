import json

import pytest
from ruamel.yaml import YAML
from support.needs import REPO, SHARED, needs_shared

from ocrlab.errors import UserError
from ocrlab.params import load_params, read_yaml


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"ollama.repetition_penalty": 1.1},
            "ollama: unknown key 'repetition_penalty'; did you mean 'repeat_penalty'",
        ),
        ({"benchmarks.words.options.temprature": 0}, "did you mean 'temperature'"),
        ({"benchmarks.words.scorer": "strikt"}, "did you mean 'strict'"),
        ({"models.vlm.backend": "olama"}, "did you mean 'ollama'"),
        ({"models.vlm.prompt": "x"}, "unknown key 'prompt'; a model's own prompt goes in"),
        ({"models.vlm.tga": "x"}, "models.vlm: unknown key 'tga'; did you mean 'tag'"),
        ({"run.models": ["glm_ocr"]}, "did you mean 'glm-ocr'"),
        ({"run.benchmarks": ["tcstr"]}, "did you mean 'tc_str'"),
        ({"run.models": ["vlm", "vlm"]}, "listed twice"),
        ({"ollama.top_k": 2.9}, "ollama.top_k: Input should be a valid integer, not 2.9"),
    ],
)
def test_a_mistake_is_named_with_the_nearest_right_word(workspace, change, message):
    workspace.set(change)
    with pytest.raises(UserError, match=message):
        load_params()


def test_an_empty_section_means_its_defaults(workspace):
    workspace.set(dict.fromkeys(["ollama", "openai", "report", "benchmarks.words.options"]))
    params = load_params()
    assert params.openai.over(params.benchmarks["words"].options) == {}
    assert (params.ollama.endpoint, params.report.language) == ("generate", "en")


def test_params_are_read_as_yaml_1_2(tmp_path):
    (tmp_path / "a.yaml").write_text("a: 1e-5\nb: no\n")
    assert read_yaml(tmp_path / "a.yaml") == {"a": 1e-5, "b": "no"}


def test_yaml_is_cached_only_in_a_workspace_and_only_as_it_is(tmp_path):
    file, cache = tmp_path / "a.yaml", tmp_path / ".store/cache"
    file.write_text("a: 1")
    assert read_yaml(file) == {"a": 1} and not cache.parent.exists()
    cache.mkdir(parents=True)
    for text in ("a: 2", "a: 3", "a: 3.0", "a: 2027-01-04", "1: a", "a: .inf", "", "a: 2"):
        file.write_text(text)
        assert repr(read_yaml(file)) == repr(read_yaml(file)) == repr(YAML(typ="safe").load(text))
    assert len(list(cache.glob("yaml/*"))) == 1


def test_the_committed_params_are_in_the_form_that_dvc_writes_back(tmp_path):
    YAML().dump(YAML().load(REPO / "params.yaml"), tmp_path / "again.yaml")
    assert (tmp_path / "again.yaml").read_bytes() == (REPO / "params.yaml").read_bytes()


@needs_shared
def test_tc_str_has_the_studys_prompt():
    prompts = json.loads((SHARED / "spec/prompts.json").read_bytes())
    assert read_yaml(REPO / "params.yaml")["benchmarks"]["tc_str"]["prompt"] == prompts["long"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"words.cdm": True}, "`cdm` is a key of the pages task"),
        ({"words.evaluator": "sha256:" + "0" * 64}, "`evaluator` is for the pages task only"),
        ({"words.guards": {"template": "t.yaml", "stability": 1}}, "`guards` is for the names task only"),
        ({"demo_pages.cdm": "no"}, "cdm: Input should be a valid boolean"),
        ({"demo_pages.cmd": True}, "did you mean 'cdm'"),
        ({"words.task": "txet"}, "did you mean 'text'"),
    ],
)
def test_a_tasks_own_keys_are_checked_and_are_valid_for_it_alone(workspace, change, message):
    workspace.set({f"benchmarks.{key}": value for key, value in change.items()})
    with pytest.raises(UserError, match=message):
        load_params()


def test_another_tasks_key_may_stay_if_it_is_switched_off(workspace):
    workspace.set({"benchmarks.demo_pages.task": "text"})
    assert load_params().benchmarks["demo_pages"].own == {}
