"""These commands show and export results."""

from itertools import chain
from pathlib import Path

import click

from ocrlab.cli.analyse import BENCHMARKS, JSON, MARKDOWN, show
from ocrlab.errors import UserError
from ocrlab.notices import LANGUAGES

_MODELS = click.option("--model", "models", multiple=True, help="Only this one. May be repeated.")
_EXPERIMENTS = click.option("--experiments", is_flag=True, help="Also rank all DVC experiments.")


@click.command("leaderboard")
@click.argument("revisions", metavar="[REVISION]...", nargs=-1)
@_EXPERIMENTS
@BENCHMARKS
@_MODELS
@click.option("--metric", help="The one that ranks revisions.  [default: the first that all have]")
@JSON
@MARKDOWN
def leaderboard_command(
    revisions: tuple[str, ...],
    experiments: bool,
    benchmarks: tuple[str, ...],
    models: tuple[str, ...],
    metric: str | None,
    form: str | None,
) -> None:
    """Show the workspace's scores with their intervals and cost, or rank revisions and experiments.

    The first REVISION is the baseline. With --experiments alone, that is HEAD.
    """
    from ocrlab import workspace
    from ocrlab.params import load_params
    from ocrlab.pipeline.git import git
    from ocrlab.pipeline.results import list_revisions, load_results

    redact = bool(form) and load_params().report.summary_only  # these forms get passed on
    # A fresh clone has no scores, but its last commit recorded some.
    is_clone = not workspace.SCORES.exists() and git("ls-tree", "HEAD", workspace.METRICS, may_fail=True)
    if revisions or experiments or is_clone:
        from ocrlab.analysis.history import rank_revisions
        from ocrlab.report.history import history_blocks, history_json
        from ocrlab.report.summary import redact_history

        history = rank_revisions(list_revisions(revisions, experiments), benchmarks, models, metric)
        history = redact_history(history) if redact else history
        show(form, history_blocks(history), history_json(history))
        return
    if metric:
        raise UserError("--metric needs --experiments or a revision. The workspace's table has all metrics.")
    from ocrlab.report.as_json import board_json
    from ocrlab.report.board import Board
    from ocrlab.report.leaderboard import leaderboard_blocks
    from ocrlab.report.strings import Strings

    results = load_results(None, benchmarks, models)
    boards = (Board(name, runs, Strings("en"), redact) for name, runs in results.items() if form == "json")
    show(
        form, leaderboard_blocks(results, redact), {"benchmarks": {it.name: board_json(it) for it in boards}}
    )


@click.command("report")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--summary-only/--full",
    default=None,
    help="Leave out every image and all text of your documents.  [default: report.summary_only]",
)
@click.option("--public", is_flag=True, help="Like a summary, but prompts, sources and slices stay.")
@_EXPERIMENTS
@click.option("--revision", "revisions", multiple=True, help="Also rank this one. The first is the baseline.")
@click.option(
    "--language", type=click.Choice(LANGUAGES, case_sensitive=False), help="[default: report.language]"
)
def report_command(
    file: Path,
    summary_only: bool | None,
    public: bool,
    experiments: bool,
    revisions: tuple[str, ...],
    language: str | None,
) -> None:
    """Write the report to FILE, or a summary to share."""
    from ocrlab.analysis.history import rank_revisions
    from ocrlab.params import load_params
    from ocrlab.pipeline.freshness import refuse_stale_defences
    from ocrlab.pipeline.overwrite import refuse_overwrite
    from ocrlab.pipeline.results import list_revisions, load_results
    from ocrlab.report.html import write_report

    if file.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{file}: name a file that ends in .html.")
    if public and summary_only is not None:
        raise UserError("--public can't be combined with --summary-only or --full.")
    refuse_overwrite(file)
    params = load_params()
    if summary_only is None:
        summary_only = params.report.summary_only
    results = load_results()
    refuse_stale_defences(params)
    history = rank_revisions(list_revisions(revisions, experiments)) if revisions or experiments else None
    write_report(file, params, results, language or params.report.language, summary_only, public, history)
    holds = "no image or text of your documents" if summary_only else "your images and their text"
    if public:
        holds = "your prompts, sources and slices, but no image, label, answer or login"
    click.echo(f"Wrote {file}. It holds {holds}.")


@click.command("export")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@BENCHMARKS
@_MODELS
def export_command(file: Path, benchmarks: tuple[str, ...], models: tuple[str, ...]) -> None:
    """Write a row for each sample and model. FILE is .csv, for Excel, or .jsonl."""
    from ocrlab.pipeline.overwrite import refuse_overwrite
    from ocrlab.pipeline.results import load_results
    from ocrlab.report.export import export

    refuse_overwrite(file)
    count = export(file, chain(*load_results(None, benchmarks, models).values()))
    click.echo(f"Wrote {count:,} rows to {file}")
