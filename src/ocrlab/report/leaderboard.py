"""Leaderboards for the terminal."""

from tabulate import tabulate

from ocrlab.results import Result


def leaderboards(results: dict[str, list[Result]]) -> str:
    return "\n".join(_leaderboard(benchmark, runs) for benchmark, runs in results.items())


def _leaderboard(benchmark: str, runs: list[Result]) -> str:
    metrics = [metric for metric in runs[0].task.headline if metric.name in runs[0].headline]
    first = metrics[0]
    rows = [
        [
            run.model,
            *(run.headline[metric.name] * metric.scale for metric in metrics),
            run.manifest["signature"],
        ]
        for run in sorted(runs, key=lambda run: run.headline[first.name], reverse=first.higher_is_better)
    ]
    headers = ["model", *(metric.name for metric in metrics), "signature"]
    table = tabulate(rows, headers, floatfmt=".2f", disable_numparse=[0, len(headers) - 1])
    return f"\n{benchmark}: {runs[0].summary['samples']:,} samples, scores out of 100\n{table}"
