import json
from dataclasses import replace
from pathlib import Path

import click


@click.command("compare")
@click.argument("names", metavar="A B", nargs=-1)
@click.option("--benchmark", "benchmarks", multiple=True, help="Only this one. May be repeated.")
@click.option("--metric", help="The one for slices, examples and the table of pairs. [default: the first]")
@click.option("--json", "form", flag_value="json", help="Print JSON.")
@click.option("--markdown", "form", flag_value="markdown", help="Print Markdown, as for a pull request.")
@click.option(
    "--html", type=click.Path(dir_okay=False, path_type=Path), help="Also write a page with charts."
)
def command(
    names: tuple[str, ...],
    benchmarks: tuple[str, ...],
    metric: str | None,
    form: str | None,
    html: Path | None,
) -> None:
    """Say what differs between two runs, and whether it is noise.

    A and B are each a model, a git revision, a DVC experiment, `workspace`, or REVISION:MODEL.
    B defaults to the workspace. More names are compared pairwise, a row for each;
    none means all listed models.
    """
    from ocrlab.analysis.comparison import compare
    from ocrlab.analysis.comparison_view import comparison_blocks, comparison_json, overview_blocks
    from ocrlab.analysis.document import as_markdown, as_text
    from ocrlab.analysis.pairing import pair_runs
    from ocrlab.params import load_params, require_metric

    pairs = pair_runs(names, benchmarks)
    require_metric(metric, (run.result.task for run, _ in pairs))
    comparisons = compare(pairs, metric)
    params = load_params()
    report, sides = params.report, names or params.run.models
    if report.summary_only and form:  # these forms get passed on
        comparisons = [replace(comparison, examples=[]) for comparison in comparisons]
    if form == "json":
        found = {"comparisons": [comparison_json(comparison) for comparison in comparisons]}
        click.echo(json.dumps(found, ensure_ascii=False, allow_nan=False))
    else:
        blocks = (overview_blocks if len(sides) > 2 else comparison_blocks)(comparisons)
        click.echo((as_markdown if form == "markdown" else as_text)(blocks))
    if html:
        from ocrlab.report.effects import write_effects_page

        write_effects_page(html, " · ".join(sides), comparisons, report.language, report.summary_only)
