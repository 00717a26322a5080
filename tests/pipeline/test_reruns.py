"""Real DVC: which stages run, and how many requests reach the server."""

import json

from support.commands import run
from support.workspace import WORDS

from ocrlab.params import read_yaml


def penalised(label, body):
    return label[:-1] if body["options"].get("repeat_penalty", 1.0) > 1.5 else label


def test_an_option_reruns_only_ollama_and_asks_nothing_twice(workspace, server):
    workspace.set({"run.models": ["vlm", "ppocr"]})
    workspace.dvc("repro")
    workspace.commit()
    assert len(server.take()) == len(WORDS)
    assert workspace.stages_run_by("repro") == ["probe"]

    ran = workspace.stages_run_by("exp", "run", "-S", "ollama.repeat_penalty=1.6")
    assert [stage for stage in ran if stage.startswith("infer")] == ["infer@words-vlm"]
    assert [body["options"]["repeat_penalty"] for body in server.take()] == [1.6] * len(WORDS)

    workspace.dvc("exp", "run", "-S", "ollama.repeat_penalty=1.0")
    assert server.take() == []

    workspace.dvc("exp", "run", "-S", "ollama.repeat_penalty=null")
    assert ["repeat_penalty" in body["options"] for body in server.take()] == [False] * len(WORDS)


def test_rescoring_needs_no_server(workspace, server):
    server.answer = lambda label, body: f"「{label}」"
    workspace.dvc("repro")
    assert workspace.metrics()["words"]["vlm"]["em"] == 0
    server.stop()

    workspace.set({"benchmarks.words.scorer": "lenient", "run.timeout": 5})
    ran = workspace.stages_run_by("repro")
    assert ran[:2] == ["probe", "score@words"] and not any(stage.startswith("infer") for stage in ran)
    assert workspace.metrics()["words"]["vlm"]["em"] == 1

    workspace.set({"benchmarks.words.scorer": "strict", "benchmarks.words.postprocess": "aligned"})
    labels = workspace.root / "data/words/labels.tsv"
    labels.write_text(labels.read_text("utf-8").replace("藥局", "藥房"), "utf-8")
    workspace.dvc("repro")
    assert workspace.metrics()["words"]["vlm"]["em"] == round(5 / 6, 6)


def test_a_second_clone_sees_the_experiment_and_can_diff_it(workspace, server, tmp_path):
    server.answer = penalised
    workspace.set({"ollama.repeat_penalty": 1.6})
    workspace.dvc("repro")
    workspace.commit()
    workspace.dvc("exp", "run", "--temp", "-n", "gentle", "-S", "ollama.repeat_penalty=1.0")
    workspace.dvc("exp", "branch", "gentle", "keep-gentle")
    run("git", "init", "--bare", "-b", "main", tmp_path / "origin.git")
    workspace.git("remote", "add", "origin", tmp_path / "origin.git")
    workspace.git("push", "origin", "main", "keep-gentle")
    workspace.dvc("exp", "push", "--no-cache", "origin", "gentle")

    run("git", "clone", tmp_path / "origin.git", clone := tmp_path / "clone")
    run("dvc", "exp", "pull", "--no-cache", "origin", "gentle", cwd=clone)
    for revision in ("gentle", "origin/keep-gentle"):
        diff = json.loads(run("dvc", "metrics", "diff", "--json", "main", revision, cwd=clone).stdout)
        assert diff["metrics/metrics.json"]["words.vlm.em"] == {"old": 0, "new": 1, "diff": 1}
    assert "data/words" not in workspace.git("ls-tree", "-r", "--name-only", "keep-gentle")


def test_the_report_section_is_optional_and_reruns_only_the_report(workspace):
    params = read_yaml(file := workspace.root / "params.yaml")
    del params["report"]
    file.write_text(json.dumps(params))
    workspace.dvc("repro")
    workspace.set({"report": {"language": "zh-TW"}})
    assert workspace.stages_run_by("repro") == ["probe", "report"]
