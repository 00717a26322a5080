"""These commands run a stage, and watch and steer long runs."""

import gc
import pkgutil
import sys
from collections.abc import Collection
from importlib import import_module
from pathlib import Path

import click

from ocrlab import stages, workspace
from ocrlab.errors import UserError


@click.command("stage", hidden=True)
@click.argument("name", type=click.Choice([module.name for module in pkgutil.iter_modules(stages.__path__)]))
@click.argument("arguments", nargs=-1)
def stage_command(name: str, arguments: tuple[str, ...]) -> None:
    """Run one stage of dvc.yaml. DVC calls this."""
    gc.disable()  # imports make much that stays, and next to no garbage
    stage = import_module(f"{stages.__name__}.{name}")
    gc.freeze()
    gc.enable()
    stage.run(*arguments)


@click.command("status")
def status_command() -> None:
    """Show how far each run is, and the time left."""
    from tabulate import tabulate

    from ocrlab.inference.approval import duration, waiting
    from ocrlab.inference.job import planned_jobs
    from ocrlab.inference.status import statuses
    from ocrlab.inference.store import open_store
    from ocrlab.params import load_params
    from ocrlab.pipeline.results import WORKSPACE, Revision

    jobs, here = planned_jobs(load_params(), so_far=True), Revision(WORKSPACE)
    with open_store() as store:
        reviews = waiting(store.smoke_runs)
        found = statuses(jobs, store, reviews)
    # The statuses of the workspace's own jobs come first.
    stale = [
        it
        for it, job in zip(found, jobs, strict=False)
        if it.progress.state == "done" and here.is_out_of_date(job.benchmark, job.model_name)
    ]
    rows = [
        [
            it.progress.benchmark,
            it.progress.model,
            f"{it.progress.done:,}/{it.progress.total:,}",
            it.failed,
            "out of date" if it in stale else it.progress.state,
            duration(it.seconds_left) if it.seconds_left else "",
            it.progress.experiment,
        ]
        for it in found
    ]
    headers = ["benchmark", "model", "answers", "failed", "state", "time left", "experiment"]
    click.echo(
        tabulate(rows, headers, disable_numparse=True) if rows else "No run is planned. Run `dvc repro`."
    )
    if stale:
        click.echo("Inputs have changed since those runs were scored. Run `dvc repro`.")
    if reviews:
        click.echo("A smoke run is waiting: `ocrlab approve` shows it.")


@click.command("approve")
@click.option("--yes", is_flag=True, help="Approve without being asked.")
@click.option(
    "--failures", is_flag=True, help="Accept a streak that stopped a run as the model's own instead."
)
def approve_command(yes: bool, failures: bool) -> None:
    """Read the waiting smoke runs, and approve their full runs."""
    from ocrlab.inference.approval import approve, describe_review, waiting
    from ocrlab.inference.store import open_store
    from ocrlab.params import load_params

    load_params()  # outside a workspace, say so rather than make a store
    with open_store() as store:
        reviews = store.streaks if failures else store.smoke_runs
        if not (chosen := waiting(reviews)):
            click.echo("Nothing is waiting for approval.")
            return
        for review in chosen.values():
            click.echo(describe_review(review))
        if not yes and not sys.stdin.isatty():
            raise UserError("nothing was approved: there is no terminal to ask at. Add --yes to approve.")
        if not yes:
            click.confirm("Score such streaks as the model's own?" if failures else "Approve?", abort=True)
        approve(reviews, chosen, "ocrlab approve --yes" if yes else "ocrlab approve")
    click.echo("Approved. Run `dvc repro`, or the command that stopped, to go on.")


@click.command("retry")
@click.option("--flag", "flags", multiple=True, help="Reopen the answers with this flag. [default: failed]")
@click.option("--all", "everything", is_flag=True, help="Reopen every answer.")
@click.option("--model", "models", multiple=True, help="Only this model's answers. [default: all models']")
def retry_command(flags: tuple[str, ...], everything: bool, models: tuple[str, ...]) -> None:
    """Have chosen answers asked for again. The earlier ones are kept as attempts."""
    from ocrlab.inference.retry import reopen
    from ocrlab.inference.store import open_store
    from ocrlab.params import load_params

    if flags and everything:
        raise UserError("give either --flag or --all.")
    params, flags = load_params(), flags or ("failed",)
    with open_store() as store:
        counts = reopen(params, store, None if everything else flags, models)
    which = "reopened" if everything else " or ".join(flags)
    for title, count in counts.items():
        click.echo(f"{title}: {count:,} {which}")
    if counts:
        click.echo("Run `dvc repro`, or the command that read them, to ask for them again.")
    elif everything:
        click.echo("There is no answer to reopen.")
    else:
        click.echo(f"No finished run has an answer flagged {which}. --flag and --all choose others.")


@click.command("guard")
@click.argument("documents", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--benchmark", help="Whose prompt and `guards` to use. [default: the listed one that has guards]"
)
@click.option("--model", help="[default: the listed one]")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default=workspace.REVIEW_QUEUE,
    show_default=True,
)
@click.option("--force", is_flag=True, help="Replace an existing queue.")
def guard_command(
    documents: tuple[Path, ...], benchmark: str | None, model: str | None, out: Path, force: bool
) -> None:
    """List the names that a person should check. DOCUMENTS are unlabelled images or PDFs, or folders."""
    from ocrlab._util.files import write_csv
    from ocrlab.guards.inbox import HEADER, find_documents, review_queue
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
    fields, images = {row[:2] for row in rows if row[1]}, {row[0] for row in rows}
    click.echo(
        f"Wrote {out}: {len(fields):,} fields to review, on {len(images):,} of {len(files):,} documents."
    )


def _chosen(kind: str, given: str | None, usual: list[str], known: Collection[str]) -> str:
    """Returns the name that an option gives, or else the only usual one."""
    from ocrlab.params import require_known

    if given is None and len(usual) > 1:
        raise UserError(f"choose one with --{kind}: {', '.join(usual)}")
    if given is not None:
        require_known(kind, [given], known)
    return given or usual[0]
