import click


@click.command("retry")
def command() -> None:
    """Have the failed samples asked for again. Their earlier attempts are kept."""
    from ocrlab.inference.export import reopen_failures
    from ocrlab.inference.store import open_store
    from ocrlab.params import load_params

    load_params()  # outside a workspace, say so rather than make a store
    with open_store() as store:
        counts = reopen_failures(store)
    for export, count in counts.items():
        click.echo(f"{export.stem} on {export.parent.name}: {count:,} failed")
    click.echo("Run `dvc repro` to ask for them again." if counts else "No finished run has a failed sample.")
