from collections.abc import Collection
from pathlib import Path

import click

from ocrlab.errors import UserError, unknown


@click.command("guard")
@click.argument("documents", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--benchmark", help="Whose prompt and `guards` to use. [default: the listed one that has guards]"
)
@click.option("--model", help="[default: the listed one]")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="data/review.csv",  # the queue holds people's names, and git ignores `data`
    show_default=True,
)
@click.option("--force", is_flag=True, help="Replace an existing queue.")
def command(
    documents: tuple[Path, ...], benchmark: str | None, model: str | None, out: Path, force: bool
) -> None:
    """List the names that a person should check. DOCUMENTS are unlabelled images, or folders of them."""
    from ocrlab._util.files import write_csv
    from ocrlab.guards.queue import HEADER, find_documents, review_queue
    from ocrlab.params import load_params

    if out.exists() and not force:  # it may hold a reviewer's notes
        raise UserError(f"{out} exists. Name another file with --out, or replace it with --force.")
    params = load_params()
    guarded = [name for name, entry in params.benchmarks.items() if entry.guards.active]
    if not guarded or (benchmark in params.benchmarks and benchmark not in guarded):
        raise UserError(
            f"params.yaml: benchmarks.{benchmark or 'NAME'}.guards sets no defence. See docs/guards.md."
        )
    listed = [name for name in guarded if name in params.run.benchmarks]
    benchmark = _chosen("benchmark", benchmark, listed or guarded, guarded)
    model = _chosen("model", model, params.run.models, params.models)
    files = find_documents(documents)
    rows = review_queue(params, benchmark, model, files)
    write_csv(out, HEADER, rows)
    fields, images = {row[:2] for row in rows}, {row[0] for row in rows}
    click.echo(
        f"Wrote {out}: {len(fields):,} fields to review, on {len(images):,} of {len(files):,} documents."
    )


def _chosen(kind: str, given: str | None, usual: list[str], known: Collection[str]) -> str:
    if given is None and len(usual) > 1:
        raise UserError(f"choose one with --{kind}: {', '.join(usual)}")
    if given is not None and given not in known:
        raise UserError(unknown(kind, given, known))
    return given or usual[0]
