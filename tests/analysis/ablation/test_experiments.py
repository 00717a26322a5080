import json
import os
import pty
import subprocess
import sys
from base64 import b64decode
from collections import Counter
from itertools import takewhile
from pathlib import Path

import pytest
from analysis.made import call, call_json
from support.needs import REPO

from ocrlab.errors import UserError
from ocrlab.inference.worker import warm_up_image
from ocrlab.params import load_params, read_yaml
from ocrlab.pipeline.scratch import Scratch

STUDY = REPO / "experiments/study.yaml"
SWEEP = "sweep: {options.repeat_penalty: [null, 1.6]}"


@pytest.fixture(autouse=True)
def short_params(workspace):
    """DVC parses params.yaml many times, so the unused entries go."""
    params = read_yaml(Path("params.yaml"))
    kept = {"models": ("vlm", "other"), "benchmarks": ("words",)}
    workspace.set({section: {name: params[section][name] for name in kept[section]} for section in kept})


@pytest.fixture
def scores_only(workspace):
    """For tests that need none of the later stages."""
    pipeline = read_yaml(Path("dvc.yaml"))
    pipeline["stages"] = dict(takewhile(lambda stage: stage[0] != "evaluate", pipeline["stages"].items()))
    Path("dvc.yaml").write_text(json.dumps(pipeline))


def experiment_names(workspace):
    return sorted(ref.rpartition("/")[2] for ref in workspace.git("for-each-ref", "refs/exps").splitlines())


def state(workspace):
    return [
        workspace.git(*words.split())
        for words in ("status -sb", "diff", "diff --cached", "stash list", "reflog")
    ]


def wordy(label, body):
    text = label + "的" * (body["options"].get("repeat_penalty") == 1.6 and len(label) == 3)
    return f"文字：{text}"


def test_the_study_is_seven_experiments_from_five_rounds_and_then_none(workspace, server):
    server.answer = wordy
    Path("notes.txt").write_text("staged")
    workspace.git("add", "-f", "notes.txt")
    before = state(workspace)  # params.yaml has uncommitted edits, and nothing has run yet

    found = call_json("ablate", STUDY)
    assert list(found["requests"].values()) == [6, 6, 6, 6, 6, 0, 0]
    asked = server.take()
    rounds = Counter(json.dumps([body.get("prompt"), body["options"]]) for body in asked)
    assert list(rounds.values()) == [6] * 5
    assert asked[0]["options"] == {"temperature": 0, "repeat_penalty": 1.6, "num_predict": 80}
    (effects,) = found["effects"]
    scores = {name: round(values["em"] * 6) for name, values in effects["scores"].items()}
    assert (scores["baseline"], scores["no-repeat-penalty"], scores["minimal"]) == (4, 6, 0)
    assert [len(comparison["changes"]) for comparison in effects["comparisons"]] == [1] * 6
    assert effects["comparisons"][0]["warnings"] == ["endpoint changed no answer."]
    assert experiment_names(workspace) == sorted(found["requests"]) and state(workspace) == before

    refs = workspace.git("for-each-ref")
    assert call_json("ablate", STUDY, "--html", "page.html")["effects"] == [effects]
    assert "no-repeat-penalty" in Path("page.html").read_text(encoding="utf-8")
    assert server.take() == [] and workspace.git("for-each-ref") == refs

    (compared,) = call_json("compare", "study-baseline", "study-no-repeat-penalty")["comparisons"]
    assert compared["metrics"]["em"]["gained"] == 2
    assert "study-num-predict-25" in workspace.dvc("exp", "show", "--csv").stdout
    workspace.dvc("exp", "apply", "study-minimal")
    assert load_params().benchmarks["words"].postprocess == "minimal"
    assert workspace.metrics()["words"]["vlm"]["em"] == 0 and Path("notes.txt").exists()
    assert workspace.stages_run_by("repro") == ["probe"] and server.take() == []


def test_one_approval_covers_all_variants_and_models(workspace, server, scores_only):
    workspace.set(
        {
            "run.approve_above": 30,
            "benchmarks.words.source.path": str(workspace.add_images("more", list(map(str, range(24))))),
        }
    )
    Path("plan.yaml").write_text(f"models: [vlm, other]\n{SWEEP}")
    assert "96 new requests" in call("ablate", "plan.yaml", "--dry-run").stdout and server.take() == []
    with pytest.raises(UserError, match="need approval"):
        call("ablate", "plan.yaml")
    assert len(server.asked) == 4 * 20 and experiment_names(workspace) == []
    call("approve", "--yes")
    assert call("ablate", "plan.yaml").stdout.count("options.repeat_penalty changed no answer") == 2
    assert len(server.asked) == 96


def test_it_goes_on_after_a_stop_and_notices_a_new_label(workspace, server, scores_only, monkeypatch):
    Path("plan.yaml").write_text(SWEEP)
    save = Scratch.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    before = state(workspace)
    with monkeypatch.context() as patch:
        patch.setattr(Scratch, "save", save_and_stop)
        assert call("ablate", "plan.yaml").exit_code != 0
    assert experiment_names(workspace) == ["plan-not-set"] and state(workspace) == before
    assert "Running plan-1.6 (1 of 1)" in call("ablate", "plan.yaml").stderr and len(server.take()) == 12

    labels = Path("data/words/labels.tsv")
    labels.write_bytes(labels.read_bytes().replace(b"168", b"169"))
    scores = call_json("ablate", "plan.yaml")["effects"][0]["scores"]
    assert [values["em"] for values in scores.values()] == [5 / 6] * 2 and server.take() == []


def test_the_users_own_experiment_is_not_replaced(workspace, scores_only):
    head = workspace.git("rev-parse", "HEAD").strip()
    workspace.git("update-ref", f"refs/exps/{head[:2]}/{head[2:]}/plan-1.6", head)
    Path("plan.yaml").write_text(SWEEP)
    with pytest.raises(UserError, match="--name"):
        call("ablate", "plan.yaml")


def test_the_stability_readings_are_counted_and_share_the_approval_at_a_terminal(workspace, server):
    folder = workspace.add_images("docs", ["甲方：王建國", "甲方：李美玲"]).parent
    rows = [
        {
            "image": f"{n}.png",
            "text": f"甲方：{name}",
            "fields": [{"name": "a", "kind": "person", "value": name}],
        }
        for n, name in enumerate(["王建國", "李美玲"])
    ]
    (folder / "labels.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("template.yaml").write_text("contract: {a: {after: 甲方}}", encoding="utf-8")
    workspace.set(
        {
            "benchmarks.words.task": "names",
            "benchmarks.words.source.path": str(folder / "labels.jsonl"),
            "benchmarks.words.guards": {"template": "template.yaml", "stability": 2},
            "run.approve_above": 3,
        }
    )
    Path("plan.yaml").write_text(SWEEP)
    counted = call_json("ablate", "plan.yaml", "--dry-run")["requests"]

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\nn\n")  # a second question would stop the run
    command = [sys.executable, "-m", "ocrlab", "ablate", "plan.yaml", "--json"]
    done = subprocess.run(command, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, timeout=600)
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == 0 and json.loads(done.stdout)["requests"] == counted
    images = [b64decode(body["images"][0]) for _, body, _ in server.log if body and body.get("images")]
    assert len(images) - images.count(warm_up_image()) == sum(counted.values()) > len(server.asked) == 4
