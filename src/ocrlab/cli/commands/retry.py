import click


@click.command("retry")
def command() -> None:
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
