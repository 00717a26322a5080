"""Publishes the headline metrics, and writes the report."""

from ocrlab import workspace
from ocrlab.params import load_params
from ocrlab.pipeline.results import load_result, priced
from ocrlab.report.export import write_metrics
from ocrlab.report.html import INDEX, write_report
from ocrlab.report.leaderboard import leaderboards


def run() -> None:
    params = load_params()
    # DVC has just brought these up to date.
    results = {
        name: [priced(load_result(name, it), params) for it in params.models_on(name)]
        for name in params.run.benchmarks
    }
    write_metrics(results)
    write_report(INDEX, params, results, params.report.language, params.report.summary_only)
    if not workspace.in_scratch():  # an ablation shows its own table
        print(leaderboards(results))
        print(f"\nThe report is in {INDEX}")
