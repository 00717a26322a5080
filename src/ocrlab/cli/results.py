"""These commands show and export results."""

from itertools import chain
from pathlib import Path

import click

from ocrlab.errors import UserError
from ocrlab.notices import LANGUAGES


@click.command("leaderboard")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
def leaderboard_command(markdown: bool) -> None:
    """Show the workspace's scores, with their intervals and ties."""
    from ocrlab.params import load_params
    from ocrlab.pipeline.results import load_results
    from ocrlab.report.leaderboard import leaderboard_blocks
    from ocrlab.report.terminal import as_markdown, as_text

    blocks = leaderboard_blocks(load_results(), summary_only=markdown and load_params().report.summary_only)
    click.echo(as_markdown(blocks) if markdown else as_text(blocks))


@click.command("report")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--summary-only/--full",
    default=None,
    help="Leave out every image and all text of your documents.  [default: report.summary_only]",
)
@click.option(
    "--language", type=click.Choice(LANGUAGES, case_sensitive=False), help="[default: report.language]"
)
def report_command(file: Path, summary_only: bool | None, language: str | None) -> None:
    """Write the report to FILE, or a summary to share."""
    from ocrlab.params import load_params
    from ocrlab.pipeline.freshness import refuse_stale_defences
    from ocrlab.pipeline.overwrite import refuse_overwrite
    from ocrlab.pipeline.results import load_results
    from ocrlab.report.html import write_report

    if file.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{file}: name a file that ends in .html.")
    refuse_overwrite(file)
    params = load_params()
    if summary_only is None:
        summary_only = params.report.summary_only
    results = load_results()
    refuse_stale_defences(params)
    write_report(file, params, results, language or params.report.language, summary_only)
    holds = "no image or text of your documents" if summary_only else "your images and their text"
    click.echo(f"Wrote {file}. It holds {holds}.")


@click.command("export")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--benchmark", "benchmarks", multiple=True, help="Only this one. May be repeated.")
@click.option("--model", "models", multiple=True, help="Only this one. May be repeated.")
def export_command(file: Path, benchmarks: tuple[str, ...], models: tuple[str, ...]) -> None:
    """Write a row for each sample and model. FILE is .csv, for Excel, or .jsonl."""
    from ocrlab.pipeline.overwrite import refuse_overwrite
    from ocrlab.pipeline.results import load_results
    from ocrlab.report.export import export

    refuse_overwrite(file)
    count = export(file, chain(*load_results(None, benchmarks, models).values()))
    click.echo(f"Wrote {count:,} rows to {file}")
