"""Publishes the headline metrics."""

from ocrlab.params import load_params
from ocrlab.report.leaderboard import leaderboards
from ocrlab.report.metrics import write_metrics
from ocrlab.results import load_results


def run() -> None:
    results = load_results(load_params())
    write_metrics(results)
    print(leaderboards(results))
