"""The commands that run a stage, and that watch and steer long runs."""

import pkgutil
import sys
from collections.abc import Collection
from importlib import import_module
from pathlib import Path

import click

from ocrlab import stages
from ocrlab.errors import UserError, unknown


@click.command("stage", hidden=True)
@click.argument("name", type=click.Choice([module.name for module in pkgutil.iter_modules(stages.__path__)]))
@click.argument("arguments", nargs=-1)
def stage_command(name: str, arguments: tuple[str, ...]) -> None:
    """Run one stage of dvc.yaml. DVC calls this."""
    import_module(f"{stages.__name__}.{name}").run(*arguments)


@click.command("status")
def status_command() -> None:
    """Show how far each run is, and the time left."""
    from tabulate import tabulate

    from ocrlab.inference import reviews
    from ocrlab.inference.planned import planned_jobs
    from ocrlab.inference.smoke import duration
    from ocrlab.inference.status import statuses
    from ocrlab.inference.store import open_store
    from ocrlab.params import load_params

    jobs = planned_jobs(load_params(), so_far=True)
    with open_store() as store:
        found, waiting = statuses(jobs, store), reviews.waiting(store, "review")
    rows = [
        [
            it.benchmark,
            it.model,
            f"{it.done:,}/{it.total:,}",
            it.failed,
            it.state,
            duration(it.seconds_left) if it.seconds_left else "",
            it.experiment,
        ]
        for it in found
    ]
    headers = ["benchmark", "model", "answers", "failed", "state", "time left", "experiment"]
    click.echo(
        tabulate(rows, headers, disable_numparse=True) if rows else "No run is planned. Run `dvc repro`."
    )
    if waiting:
        click.echo("A smoke run is waiting: `ocrlab approve` shows it.")


@click.command("approve")
@click.option("--yes", is_flag=True, help="Approve without being asked.")
@click.option("--failures", is_flag=True, help="Accept a streak of failures as the samples' own instead.")
def approve_command(yes: bool, failures: bool) -> None:
    """Read the waiting smoke runs, and approve their full runs."""
    from ocrlab.inference import reviews
    from ocrlab.inference.smoke import describe_review, shown
    from ocrlab.inference.store import open_store
    from ocrlab.params import load_params

    load_params()  # outside a workspace, say so rather than make a store
    kind: reviews.ReviewKind = "streak" if failures else "review"
    with open_store() as store:
        if not (waiting := reviews.waiting(store, kind)):
            click.echo("Nothing is waiting for approval.")
            return
        for it in waiting.values():
            click.echo(
                f"{it['model']} on {it['benchmark']}: {shown(it['said'])}"
                if failures
                else describe_review(it)
            )
        if not yes and not sys.stdin.isatty():
            raise UserError("nothing was approved: there is no terminal to ask at. Add --yes to approve.")
        if not yes:
            click.confirm("Score such failures as wrong?" if failures else "Approve?", abort=True)
        reviews.approve(store, kind, waiting, "ocrlab approve --yes" if yes else "ocrlab approve")
    click.echo("Approved. Run `dvc repro`, or the command that stopped, to go on.")


@click.command("retry")
def retry_command() -> None:
    """Have the failed samples asked for again. Their earlier attempts are kept."""
    from ocrlab.inference.retry import reopen_failures
    from ocrlab.inference.store import open_store
    from ocrlab.params import load_params

    load_params()  # outside a workspace, say so rather than make a store
    with open_store() as store:
        counts = reopen_failures(store)
    for title, count in counts.items():
        click.echo(f"{title}: {count:,} failed")
    if counts:
        click.echo("Run `dvc repro`, or the command that read them, to ask for them again.")
    else:
        click.echo("No finished run has a failed sample.")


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
def guard_command(
    documents: tuple[Path, ...], benchmark: str | None, model: str | None, out: Path, force: bool
) -> None:
    """List the names that a person should check. DOCUMENTS are unlabelled images, or folders of them."""
    from ocrlab._util.files import write_csv
    from ocrlab.guards.queue import HEADER, find_documents, review_queue
    from ocrlab.params import load_params
    from ocrlab.pipeline.overwrite import refuse_overwrite

    refuse_overwrite(out, documents)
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
