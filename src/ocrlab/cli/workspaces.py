"""These commands make a workspace or a test set."""

from pathlib import Path

import click

from ocrlab.errors import UserError

_NAME = "my_data"


@click.command("init")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--data", metavar="LABELS", help="Your label file, or a folder or archive of labelled images.")
@click.option("--task", help="Such as text, names or pages.  [default: what the labels suggest]")
@click.option("--layout", type=click.Choice(["line", "page"]), help="[default: what the images suggest]")
@click.option("--encoding", help="The labels' encoding, such as cp950.  [default: UTF-8]")
@click.option("--images", metavar="FOLDER", help="Where the images' paths start.  [default: at the labels]")
@click.option("--image-column", help="The column that names the image.  [default: image]")
@click.option("--text-column", help="The column that holds the label.  [default: text]")
@click.option("--field", metavar="COLUMN=KIND", multiple=True, help="A column of values, as in buyer=person.")
@click.option("--split", help="The split to use, where the folder has several.")
def init_command(
    folder: Path,
    data: str | None,
    task: str | None,
    layout: str | None,
    encoding: str | None,
    images: str | None,
    image_column: str | None,
    text_column: str | None,
    field: tuple[str, ...],
    split: str | None,
) -> None:
    """Make a ready git and DVC workspace in DIR. It runs the demos, or your own data."""
    import shlex

    from ocrlab.pipeline.scaffold import check_free, make_workspace

    check_free(folder)
    benchmarks, lines = {}, []
    if data:
        from ocrlab.data.field_tables import parse_fields
        from ocrlab.data.source import Columns, Source
        from ocrlab.pipeline.own_entry import own_entry

        columns = Columns(image=image_column, text=text_column)
        source = Source(
            path=data,
            images=images,
            encoding=encoding,
            columns=columns,
            split=split,
            fields=parse_fields(field) or None,
        )
        entry, count = own_entry(source, folder, task, layout)
        benchmarks[_NAME] = entry
        lines.append(
            f"{count:,} samples are the benchmark {_NAME}, with task: {entry['task']} and "
            f"layout: {entry['layout']}. Both are in params.yaml, with the prompt."
        )
        if limits := ", ".join(f"{name}: {limit}" for name, limit in entry.get("thresholds", {}).items()):
            lines.append(
                f"`ocrlab check` will judge by {limits}. Set your own thresholds there before you run."
            )
    elif any((task, layout, encoding, images, image_column, text_column, field, split)):
        raise UserError("these options describe your data, so they need --data LABELS")
    lines += make_workspace(folder, benchmarks)
    lines.append(f"The workspace is ready. Next:\n  cd {shlex.quote(str(folder))} && dvc repro")
    click.echo("\n".join(lines))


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
def synth_command(
    folder: Path, task: str, count: int, seed: int, script: str | None, font: Path | None
) -> None:
    """Generate a labelled test set in a new FOLDER."""
    from ocrlab.data.synth.documents import SCRIPTS, write_documents
    from ocrlab.data.synth.fonts import find_faces
    from ocrlab.data.synth.words import write_words
    from ocrlab.pipeline.overwrite import refuse_overwrite

    refuse_overwrite(folder)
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
