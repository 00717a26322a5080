from dataclasses import replace
from itertools import combinations
from random import Random

from analysis.made import names_result, right_on

from ocrlab.analysis.compare import NamedResult, compare
from ocrlab.analysis.ranking import standings
from ocrlab.analysis.tallied import TalliedRun


def in_benchmark(name, result):
    return NamedResult(result.model, replace(result, manifest=replace(result.manifest, benchmark=name)))


def separated(results):
    """Checks each pair that the leaderboard separates against `compare A B`, and counts them."""
    count = 0
    for upper, lower in combinations(standings(list(map(TalliedRun, results))), 2):
        if lower.result.model not in upper.tied_with:
            pairs = [(in_benchmark(name, lower.result), in_benchmark(name, upper.result)) for name in "xy"]
            assert [found.differences[0].verdict for found in compare(pairs)] == ["better", "better"]
            count += 1
    return count


def test_the_leaderboard_never_separates_two_that_compare_cannot():
    random, count = Random(0), 0
    for _ in range(80):
        size = random.randint(8, 40)
        groups = random.choice([None, [{"group": f"doc{n // 2}"} for n in range(size)]])
        skills = {f"m{n}": random.random() for n in range(random.randint(2, 4))}
        count += separated(
            [
                right_on(model, [random.random() < skill for _ in range(size)], groups)
                for model, skill in skills.items()
            ]
        )
    assert count > 50


def test_nor_where_a_third_model_lacks_the_metric_that_would_judge_the_two():
    a = names_result("a", [1] * 12, [0] * 12)
    b = names_result("b", [0] * 12, [1] * 12)  # the same CER, with every name wrong
    assert separated([a, b, names_result("c", [None] * 12, [0] * 12)]) == 1
