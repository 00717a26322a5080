from pathlib import Path

import click

from ocrlab.errors import UserError


@click.command("synth")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--task",
    type=click.Choice(["text", "names"]),
    default="text",
    show_default=True,
    help="text: crops of words. names: invoices, contracts and certificates.",
)
@click.option("--count", type=click.IntRange(1, 1_000_000), default=120, show_default=True)
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--script", type=click.Choice(["traditional", "simplified"]), help="For names. [default: both]")
@click.option(
    "--font", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="[default: Noto CJK]"
)
def command(folder: Path, task: str, count: int, seed: int, script: str | None, font: Path | None) -> None:
    """Generate a labelled test set in a new FOLDER."""
    from ocrlab.data.synth.documents import SCRIPTS, write_documents
    from ocrlab.data.synth.fonts import find_faces
    from ocrlab.data.synth.words import write_words

    if any(folder.glob("*")):
        raise UserError(f"{folder} is not empty. Name a new folder.")
    if task == "names":
        scripts = [script] if script else SCRIPTS
        faces = {name: find_faces(font, simplified=name == "simplified") for name in scripts}
        labels = write_documents(folder, count, seed, faces)
    elif script == "simplified":
        raise UserError("--script simplified needs --task names.")
    else:
        labels = write_words(folder, count, seed, find_faces(font))
    click.echo(f"Wrote {labels}")
