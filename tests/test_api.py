"""The public functions."""

import doctest
import json
import pickle
import sys
from pathlib import Path

import pandas as pd
import pytest
from support.commands import ocrlab as command
from support.commands import run
from support.needs import REPO

import ocrlab


def test_the_examples_of_the_docs_run(workspace):
    workspace.dvc("repro")
    workspace.commit()
    outcome = doctest.testfile(str(REPO / "docs/python.md"), module_relative=False, encoding="utf-8")
    assert outcome.attempted > 10 and not outcome.failed


def test_the_import_loads_nothing_else():
    listing = "import ocrlab, sys; print([it for it in sys.modules if it.startswith(('ocrlab.', 'pandas'))])"
    assert run(sys.executable, "-c", listing).stdout.strip() == "[]"


def test_the_command_prints_the_result():
    Path("l.csv").write_text("image,text,shop\na.jpg,007,x\nb.jpg,NA,y\n")
    Path("p.tsv").write_text("b.jpg\tNA\n")
    result = ocrlab.score("l.csv", Path("p.tsv"), by="shop")
    printed = json.loads(command("score", "l.csv", "p.tsv", "--by", "shop", "--json").stdout)
    assert result.metrics.items() <= printed.items() and printed["signature"] == result.signature
    assert (result.metrics["shop=y.em"], result.manifest.notices[0].code) == (1, "missing")
    assert result.samples["label"].tolist() == ["007", "NA"]
    assert result.samples["attributes"].tolist() == [{"shop": "x"}, {"shop": "y"}]
    assert pickle.loads(pickle.dumps(result)).metrics == result.metrics


def test_any_sequence_of_strings_will_do():
    assert ocrlab.score(pd.Series(["a", "b"], index=[7, 3]), iter(["a", "c"])).metrics["em"] == 0.5


@pytest.mark.parametrize(
    ("labels", "predictions", "options", "cause"),
    [
        (["a", "b"], ["a"], {}, "2 labels, but 1 predictions"),
        (["a"], [float("nan")], {}, "item 0 is nan"),
        ([], [], {}, "no samples"),
        ({"a.jpg": "a"}, ["a"], {}, "not a dict"),
        (pd.DataFrame({"text": ["a"]}), ["a"], {}, "one column"),
        (["a"], ["a"], {"scorer": "strikt"}, "did you mean 'strict'"),
        (["a"], ["a"], {"scorrer": "strict"}, "unknown option 'scorrer'"),
        (["a"], ["a"], {"task": "names"}, "fields"),
        ("absent.csv", ["a"], {}, "absent.csv"),
    ],
)
def test_bad_input_names_its_cause(labels, predictions, options, cause):
    with pytest.raises(ocrlab.UserError, match=cause):
        ocrlab.score(labels, predictions, **options)


def test_load_reads_another_folder_and_refuses_stale_scores(workspace, monkeypatch, tmp_path):
    workspace.run_stages()
    monkeypatch.chdir(tmp_path)
    assert ocrlab.load(workspace.root)["words"]["vlm"].metrics["em"] == 1 and Path.cwd() == tmp_path
    workspace.set({"benchmarks.words.scorer": "lenient"})
    with pytest.raises(ocrlab.UserError, match="out of date"):
        ocrlab.load(workspace.root)


def test_answers_from_elsewhere_are_not_called_a_models_own_variation():
    a, b = (ocrlab.score(["a", "b"], answers) for answers in (["a", "b"], ["a", "c"]))
    assert ocrlab.compare(a, b).warnings == []


def test_a_slice_says_when_a_metric_rests_on_fewer_samples(tmp_path):
    def row(number, kind):
        fields = [{"name": "a", "kind": kind, "value": "王建國"}]
        return json.dumps({"image": f"{number}.png", "text": "王建國", "fields": fields, "form": "x"})

    (labels := tmp_path / "labels.jsonl").write_text(f"{row(1, 'person')}\n{row(2, 'organisation')}")
    figures = ocrlab.score(labels, ["王建國"] * 2, by="form").metrics
    counts = {name: count for name, count in figures.items() if name.endswith("_samples")}
    assert counts == {"nrr_samples": 1, "form=x.nrr_samples": 1}
