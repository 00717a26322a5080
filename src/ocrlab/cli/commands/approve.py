import sys

import click

from ocrlab.errors import UserError


@click.command("approve")
@click.option("--yes", is_flag=True, help="Approve without being asked.")
@click.option("--failures", is_flag=True, help="Accept a streak of failures as the samples' own instead.")
def command(yes: bool, failures: bool) -> None:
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
