"""A benchmark's `models` and `prompt_file`."""

import pytest
from analysis.made import call, call_json

import ocrlab
from ocrlab.params import load_params


@pytest.fixture
def two_benchmarks(workspace):
    signs = load_params().benchmarks["words"].model_dump(exclude_defaults=True)
    source = {"path": str(workspace.add_images("signs", ["出口", "入口"]))}
    workspace.set(
        {
            "benchmarks.signs": signs | {"source": source, "models": ["other"]},
            "run.benchmarks": ["words", "signs"],
            "run.models": ["vlm", "other"],
        }
    )
    return workspace


def test_a_benchmark_asks_and_shows_only_its_own_models(two_benchmarks, server):
    for _ in range(2):
        two_benchmarks.run_stages()
    assert len(server.asked) == 2 * 6 + 2
    assert {name: list(runs) for name, runs in ocrlab.load().items()} == {
        "words": ["vlm", "other"],
        "signs": ["other"],
    }
    assert [it["benchmark"] for it in call_json("compare", "vlm", "other")["comparisons"]] == ["words"]
    assert call("status").stdout.count("done") == 3
    assert "Wrote 6 rows" in call("export", "rows.csv", "--model", "vlm").stdout


@pytest.mark.parametrize(("models", "cause"), [(["ppocr"], "none of run.models"), (["othr"], "'other'")])
def test_models_that_cannot_run_are_refused(two_benchmarks, models, cause):
    two_benchmarks.set({"benchmarks.signs.models": models})
    with pytest.raises(ocrlab.UserError, match=cause):
        load_params()


def test_a_prompt_file_is_sent_and_an_edit_of_it_is_noticed(workspace, server):
    (file := workspace.root / "prompts/short.txt").parent.mkdir()
    file.write_bytes("\ufeff請辨識,\r\n不要說明\r\n".encode())
    workspace.dvc("exp", "run", "-n", "short", "-S", "benchmarks.words.prompt_file=prompts/short.txt")
    assert {body["prompt"] for body in server.asked} == {"請辨識,\n不要說明"}
    file.write_text("Read it.")
    with pytest.raises(ocrlab.UserError, match="prompt changed"):
        ocrlab.load()
    assert ocrlab.load(revision="short")["words"]["vlm"].metrics["em"] == 1
