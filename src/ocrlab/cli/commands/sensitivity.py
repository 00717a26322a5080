import json

import click


@click.command("sensitivity")
@click.option("--benchmark", "benchmarks", multiple=True, help="Only this one. May be repeated.")
@click.option("--metric", "metric_name", help="[default: the one that ranks the leaderboard]")
@click.option("--json", "form", flag_value="json", help="Print JSON.")
@click.option("--markdown", "form", flag_value="markdown", help="Print Markdown.")
def command(benchmarks: tuple[str, ...], metric_name: str | None, form: str | None) -> None:
    """Show whether the ranking depends on how answers are scored.

    It scores the stored answers under every post-processing profile and scorer, and asks no model.
    """
    from ocrlab import workspace
    from ocrlab.analysis.document import as_markdown, as_text
    from ocrlab.analysis.sensitivity import choose_metrics, sensitivity, sensitivity_blocks, sensitivity_json
    from ocrlab.params import chosen, load_params
    from ocrlab.pipeline.results import load_result
    from ocrlab.tasks import ScoreSettings

    params = load_params()
    results = {
        name: [load_result(name, model) for model in params.run.models]
        for name in chosen("benchmark", benchmarks, params.run.benchmarks)
    }
    tables = [
        sensitivity(
            results[name],
            metric,
            ScoreSettings(cdm=params.benchmarks[name].cdm, cache=workspace.cache_dir("scores")),
        )
        for name, metric in choose_metrics(results, metric_name).items()
    ]
    if form == "json":
        click.echo(
            json.dumps({table.benchmark: sensitivity_json(table) for table in tables}, allow_nan=False)
        )
    else:
        blocks = (block for table in tables for block in sensitivity_blocks(table))
        click.echo((as_markdown if form == "markdown" else as_text)(blocks))
