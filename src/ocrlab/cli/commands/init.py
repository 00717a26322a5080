from pathlib import Path

import click


@click.command("init")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Make a ready git and DVC workspace in DIR."""
    import shlex

    from ocrlab.scaffold import make_workspace

    make_workspace(folder)
    click.echo(f"The workspace is ready. Next:\n  cd {shlex.quote(str(folder))} && dvc repro")
