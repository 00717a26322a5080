"""Simulates `ablate --until-decided`: the requests that it needs, and how often it is wrong."""

from argparse import Namespace
from collections import Counter
from pathlib import Path

import numpy as np

from ocrlab.analysis.ablation.stopping import look_sizes
from ocrlab.analysis.stats.sequential import confidence_sequence, decide

SAMPLES, MARGIN, ROUNDS = 3706, 0.02, 400
# The samples gained and lost by each variant of the OCF study, and the verdicts that are true of it.
STUDY = {(0, 0): {"same"}, (0, 1744): {"worse"}, (779, 120): {"better"}, (5, 43): {"same", "worse"}}
WRONG = {0: {"better", "worse"}, MARGIN: {"same", "worse"}}


def _stop(moves: np.ndarray, alpha: float) -> tuple[int, str]:
    for size in look_sizes(len(moves)):
        if (verdict := decide(confidence_sequence(moves[:size], alpha), MARGIN)) != "unclear":
            break
    return size, verdict


def stopping(folder: Path, given: Namespace) -> None:
    random, shares, wrong = np.random.default_rng(given.seed), [], Counter[str]()
    for _ in range(ROUNDS):
        sizes = []
        for (gained, lost), right in STUDY.items():
            moves = np.repeat([1.0, -1.0, 0.0], [gained, lost, SAMPLES - gained - lost])
            size, verdict = _stop(random.permutation(moves), 0.05 / len(STUDY))
            sizes.append(size)
            wrong["the study"] += verdict not in right
        shares.append((sum(sizes) + max(sizes)) / (SAMPLES * (len(STUDY) + 1)))
        for truth, verdicts in WRONG.items():
            share = random.choice([1.0, -1.0, 0.0], SAMPLES, p=[0.02 + truth, 0.02, 0.96 - truth])
            mean = truth + 0.5 * (random.beta(0.5, 2, SAMPLES) - random.beta(0.5, 2, SAMPLES))
            for kind, moves in (("share", share), ("mean", mean)):
                wrong[f"a {kind} whose true difference is {truth:.0%}"] += _stop(moves, 0.05)[1] in verdicts
    middle, high = np.quantile(shares, [0.5, 0.95])
    print(f"Of the study's requests: mean {np.mean(shares):.1%}, median {middle:.1%}, p95 {high:.1%}")
    print("The targets are at most 20% of its requests, with no wrong verdict; elsewhere at most 5% wrong.")
    print(f"\n| wrong verdicts, in {ROUNDS} rounds | |\n|---|--:|")
    print(*(f"| {case} | {count} |" for case, count in wrong.items()), sep="\n")
