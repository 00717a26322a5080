from pathlib import Path

import click

from ocrlab.errors import UserError


@click.command("synth")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--count", type=click.IntRange(1, 1_000_000), default=120, show_default=True)
@click.option("--seed", type=int, default=0, show_default=True)
@click.option(
    "--font", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="[default: Noto CJK]"
)
def command(folder: Path, count: int, seed: int, font: Path | None) -> None:
    """Generate a labelled test set in a new FOLDER."""
    from ocrlab.data.synth.fonts import find_faces
    from ocrlab.data.synth.words import write_words

    if any(folder.glob("*")):
        raise UserError(f"{folder} is not empty. Name a new folder.")
    click.echo(f"Wrote {write_words(folder, count, seed, find_faces(font))}")
