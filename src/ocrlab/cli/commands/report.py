from pathlib import Path

import click

from ocrlab.errors import UserError
from ocrlab.notices import LANGUAGES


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
def command(file: Path, summary_only: bool | None, language: str | None) -> None:
    """Write the report to FILE, or a summary to share."""
    from ocrlab.params import load_params
    from ocrlab.pipeline.results import load_results
    from ocrlab.report.index import write_report

    if file.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{file}: name a file that ends in .html.")
    params = load_params()
    if summary_only is None:
        summary_only = params.report.summary_only
    write_report(file, params, load_results(params), language or params.report.language, summary_only)
    holds = "no image or text of your documents" if summary_only else "your images and their text"
    click.echo(f"Wrote {file}. It holds {holds}.")
