"""`ocrlab ablate --until-decided`, and the confidence sequence behind it."""

from pathlib import Path

import numpy as np
import pytest
from analysis.made import call, call_json

from ocrlab.analysis.ablation.stopping import look_sizes
from ocrlab.analysis.stats.sequential import confidence_sequence, decide
from ocrlab.errors import UserError


def stop(moves, alpha=0.05, margin=0.02):
    for size in look_sizes(len(moves)):
        if (verdict := decide(confidence_sequence(moves[:size], alpha), margin)) != "unclear":
            break
    return size, verdict


def test_the_studys_questions_are_decided_with_a_fifth_of_its_requests():
    random, shares = np.random.default_rng(0), []
    study = {(0, 0): {"same"}, (0, 1744): {"worse"}, (779, 120): {"better"}, (5, 43): {"same", "worse"}}
    for _ in range(20):
        sizes = []
        for (gained, lost), right in study.items():
            moves = np.repeat([1.0, -1.0, 0.0], [gained, lost, 3706 - gained - lost])
            size, verdict = stop(random.permutation(moves), alpha=0.05 / 4)
            assert verdict in right
            sizes.append(size)
        shares.append((sum(sizes) + max(sizes)) / 18_530)  # the baseline goes as far as any variant
    assert np.mean(shares) <= 0.2


@pytest.mark.parametrize("kind", ["rare share", "share", "mean"])
@pytest.mark.parametrize(("truth", "wrong"), [(0, {"better", "worse"}), (0.02, {"same", "worse"})])
def test_at_most_one_verdict_in_twenty_is_wrong(kind, truth, wrong):
    random = np.random.default_rng(1)

    def draw(size=600):
        if kind == "mean":
            return truth + 0.3 * (random.beta(0.5, 2, size) - random.beta(0.5, 2, size))
        lost = 0.002 if kind == "rare share" else 0.1
        return random.choice([1.0, -1.0, 0.0], size, p=[lost + truth, lost, 1 - 2 * lost - truth])

    assert sum(stop(draw())[1] in wrong for _ in range(100)) <= 5


@pytest.fixture
def plan(workspace, server):
    labels = workspace.add_images("many", [f"第{number}號" for number in range(120)])
    workspace.set({"benchmarks.words.source.path": str(labels), "run.approve_above": 100})
    server.answer = lambda label, body: label + "的" * (body["options"].get("repeat_penalty") == 1.6)
    Path("plan.yaml").write_text("sweep: {options.repeat_penalty: [1.0, 1.6, 1.1]}")
    return labels


def test_each_variant_stops_by_itself_under_one_approval(workspace, server, plan):
    arguments = "ablate", "plan.yaml", "--until-decided", "--margin", "8"
    with pytest.raises(UserError, match="approval"):
        call(*arguments)
    call("approve", "--yes")
    found = call_json(*arguments)
    harmful, harmless = found["decided"][0]["variants"]
    assert (harmful["verdict"], harmful["samples"], harmful["score"]) == ("worse", 40, 0)
    assert (harmless["verdict"], harmless["samples"]) == ("same", 80)
    assert harmless["notices"] == ["It changed no answer."]
    assert len(server.asked) + found["requests_saved"] == 3 * 120 and found["requests_saved"] > 120
    assert sum(call_json("ablate", "plan.yaml", "--dry-run")["requests"].values()) == found["requests_saved"]


def test_a_group_counts_as_one_observation(workspace, plan):
    rows = [f"{number}.png,第{number}號,{number % 3}" for number in range(120)]
    plan.with_suffix(".csv").write_text("\n".join(["image,text,group", *rows]), encoding="utf-8")
    workspace.set({"benchmarks.words.source.path": str(plan.with_suffix(".csv")), "run.approve_above": None})
    text = call("ablate", "plan.yaml", "--until-decided").stdout
    assert text.count("unclear") == 2 and "-100.00" in text and "0 saved" in text
