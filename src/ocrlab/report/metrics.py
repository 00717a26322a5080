"""The headline numbers that go into git: no user's text, no time and no path."""

from ocrlab import workspace
from ocrlab.records import Result

_DECIMALS = 6


def write_metrics(results: dict[str, list[Result]]) -> None:
    from dvclive import Live

    bars = []
    with Live(str(workspace.METRICS), dvcyaml=False, save_dvc_exp=False, report=None) as live:
        for result in (result for runs in results.values() for result in runs):
            values = {name: round(value, _DECIMALS) for name, value in result.headline.items()}
            for name, value in values.items():
                live.log_metric(f"{result.benchmark}/{result.model}/{name}", value, plot=False)
            if result.official:  # so that a diff shows when the scorer changed along with the figures
                live.log_metric(f"{result.benchmark}/{result.model}/official", 1, plot=False)
            for metric in [metric for metric in result.task.headline if metric.name in values][:1]:
                run = f"{result.benchmark} {result.model} {metric.name}"
                bars.append({"run": run, "value": round(values[metric.name] * metric.scale, 2)})
        live.log_plot("leaderboard", bars, x="value", y="run", template="bar_horizontal")
