"""These commands compare and judge results."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ocrlab.errors import UserError

if TYPE_CHECKING:
    from ocrlab.report.terminal import Passage

_STATUS = {"pass": 0, "fail": 1, "too few samples": 3}
_NO_VERDICT = 2
BENCHMARKS = click.option("--benchmark", "benchmarks", multiple=True, help="Only this one. May be repeated.")
JSON = click.option("--json", "form", flag_value="json", help="Print JSON.")
MARKDOWN = click.option(
    "--markdown", "form", flag_value="markdown", help="Print Markdown, as for a pull request."
)


def show(form: str | None, passages: Iterable["Passage"], data: object) -> None:
    from ocrlab.report.terminal import as_markdown, as_text

    if form == "json":
        click.echo(json.dumps(data, ensure_ascii=False, allow_nan=False))
    else:
        click.echo(as_markdown(passages) if form == "markdown" else as_text(passages))


@click.command("compare")
@click.argument("names", metavar="A B", nargs=-1)
@BENCHMARKS
@click.option("--metric", help="The one that judges a pair. [default: the one that ranks]")
@JSON
@MARKDOWN
@click.option(
    "--html", type=click.Path(dir_okay=False, path_type=Path), help="Also write a page with charts."
)
def compare_command(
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
    from ocrlab.analysis.compare import compare, pair_runs
    from ocrlab.params import load_params, require_metric
    from ocrlab.pipeline.overwrite import refuse_overwrite
    from ocrlab.report.as_json import comparison_json
    from ocrlab.report.summary import redact_comparison
    from ocrlab.report.tables import comparison_blocks, overview_blocks

    if html:
        refuse_overwrite(html)
    pairs = pair_runs(names, benchmarks)
    require_metric(metric, (run.result.task for run, _ in pairs))
    comparisons = compare(pairs, metric)
    params = load_params()
    report, sides = params.report, names or params.run.models
    shown = comparisons
    if report.summary_only and form:  # these forms get passed on
        shown = [redact_comparison(comparison) for comparison in comparisons]
    blocks = overview_blocks(shown) if len(sides) > 2 else comparison_blocks(shown)
    show(form, blocks, {"comparisons": [comparison_json(comparison) for comparison in shown]})
    if html:
        from ocrlab.report.html import write_effects_page

        write_effects_page(html, " · ".join(sides), comparisons, report.language, report.summary_only)


@click.command("check")
@BENCHMARKS
@click.option("--model", "models", multiple=True, help="Only this one. May be repeated.")
@JSON
@MARKDOWN
def check_command(benchmarks: tuple[str, ...], models: tuple[str, ...], form: str | None) -> None:
    """Judge the scores against the `thresholds` in params.yaml.

    The exit status is the verdict: 0 pass, 1 fail, 3 too few samples or undecided, and 2 if there is none.
    """
    from ocrlab.analysis.check import check_workspace, overall
    from ocrlab.params import load_params
    from ocrlab.report.as_json import check_json
    from ocrlab.report.summary import redact_notices
    from ocrlab.report.tables import check_blocks, verdict_text

    try:
        params = load_params()
        checked = check_workspace(params, benchmarks, models)
    except (UserError, OSError) as error:  # elsewhere these exit with 1, which here would read as `fail`
        click.echo(f"ocrlab: {error}", err=True)
        sys.exit(_NO_VERDICT)
    if params.report.summary_only and form:
        checked = [one._replace(result=redact_notices(one.result)) for one in checked]
    judgements = [judgement for one in checked for judgement in one.judgements]
    verdict = overall(judgements)
    blocks = [block for one in checked for block in check_blocks(one)]
    blocks.append(f"Verdict: {verdict_text(judgements)}")
    show(form, blocks, {"verdict": verdict, "runs": [check_json(one) for one in checked]})
    sys.exit(_STATUS[verdict])


@click.command("sensitivity")
@BENCHMARKS
@click.option("--metric", "metric_name", help="[default: the one that ranks the leaderboard]")
@JSON
@MARKDOWN
def sensitivity_command(benchmarks: tuple[str, ...], metric_name: str | None, form: str | None) -> None:
    """Show whether the ranking depends on how answers are scored.

    It scores the stored answers under every post-processing profile and scorer, and asks no model.
    """
    from ocrlab import workspace
    from ocrlab.analysis.sensitivity import choose_metrics, sensitivity
    from ocrlab.params import load_params
    from ocrlab.pipeline.results import load_results
    from ocrlab.report.as_json import sensitivity_json
    from ocrlab.report.tables import sensitivity_blocks

    params = load_params()
    results = load_results(benchmarks=benchmarks)
    tables = [
        sensitivity(
            results[name],
            metric,
            params.benchmarks[name].score_settings(workspace.cache_dir("scores")),
        )
        for name, metric in choose_metrics(results, metric_name).items()
    ]
    blocks = [block for table in tables for block in sensitivity_blocks(table)]
    show(form, blocks, {table.benchmark: sensitivity_json(table) for table in tables})
