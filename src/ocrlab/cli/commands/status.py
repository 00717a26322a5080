import click


@click.command("status")
def command() -> None:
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
