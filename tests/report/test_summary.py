"""With `report.summary_only`, no form that gets passed on holds a canary."""

import json
from itertools import takewhile
from pathlib import Path

import pytest
from analysis.made import call

from ocrlab.params import read_yaml
from ocrlab.records import Manifest, Notice

CANARIES = ["canary", "王建"]


@pytest.fixture
def private(workspace, server, monkeypatch):
    labels = [f"王建{n}" for n in range(12)]
    folder = workspace.add_images("canary-folder", labels).parent
    lines = []
    for n, label in enumerate(labels):
        image = (folder / f"{n}.png").rename(folder / f"canary-{n}.png").name
        lines.append(json.dumps({"image": image, "text": label, "canary_column": f"canary{n % 2}"}))
    (folder / "labels.jsonl").write_text("\n".join(lines))
    server.answer = lambda label, body: (
        label if body["model"] == "vlm" and "two" not in body["prompt"] else "canary answer"
    )
    params = read_yaml(Path("params.yaml"))
    workspace.set(
        {
            "models": {name: params["models"][name] for name in ("vlm", "other")},
            "benchmarks": {"words": params["benchmarks"]["words"]},
            "benchmarks.words.source.path": str(folder / "labels.jsonl"),
            "benchmarks.words.prompt": "Read canary.",
            "benchmarks.words.thresholds": {"em": "50%"},
            "run.models": ["vlm", "other"],
        }
    )
    return workspace


def passed_on(*command):
    """Returns all that the command prints as Markdown and JSON, and writes as a page."""
    page = ["--html", "page.html"] if command[0] in ("compare", "ablate") else []
    texts = [call(*command, "--markdown", *page).stdout]
    if command[0] != "leaderboard":
        texts.append(call(*command, "--json").stdout)
        texts[-1] = json.dumps(json.loads(texts[-1]), ensure_ascii=False)
    if page:
        texts.append(Path("page.html").read_text(encoding="utf-8"))
    assert all(texts)
    return texts


def leaked(texts):
    return [word for word in CANARIES for text in texts if word in text]


@pytest.mark.parametrize("command", ["compare", "leaderboard", "check", "sensitivity"])
def test_no_command_passes_private_text_on(private, monkeypatch, command):
    private.run_stages(until="score")
    load = Manifest.from_json
    notices = [Notice("text", {"text": "canary.png"}), Notice("from_a_later_version", {"file": "canary.png"})]

    def with_notices(stored):
        manifest = load(stored)
        return manifest.with_notices(notices) if manifest.model == "other" else manifest

    monkeypatch.setattr(Manifest, "from_json", with_notices)
    assert leaked(passed_on(command)) or command == "sensitivity"
    private.set({"report.summary_only": True})
    assert leaked(passed_on(command)) == []
    assert leaked([call(command).stdout]) or command == "sensitivity"  # the terminal is the user's own


def test_nor_does_an_ablation_whose_variants_are_named_after_prompts(private):
    pipeline = read_yaml(Path("dvc.yaml"))
    pipeline["stages"] = dict(takewhile(lambda stage: stage[0] != "evaluate", pipeline["stages"].items()))
    Path("dvc.yaml").write_text(json.dumps(pipeline))
    private.set({"report.summary_only": True, "run.models": ["vlm"]})
    Path("plan.yaml").write_text("sweep: {prompt: [canary one, canary two]}")
    assert leaked([call("ablate", "plan.yaml", "--dry-run", "--markdown").stdout]) == []
    texts = passed_on("ablate", "plan.yaml")
    assert leaked(texts) == [] and all("worse" in text for text in texts)
