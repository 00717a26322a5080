"""This command scores answers made elsewhere."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ocrlab.scoring.postprocess import PROFILES
from ocrlab.scoring.scorers import SCORERS

if TYPE_CHECKING:
    from ocrlab.records import Result


@click.command("score")
@click.argument("labels", type=click.Path(path_type=Path))
@click.argument("predictions", type=click.Path(path_type=Path))
@click.option("--task", help="Such as text, names or pages.  [default: what the labels suggest]")
@click.option(
    "--postprocess",
    metavar="PROFILE",
    show_default="clean; raw for olmocr",
    help=f"One of {', '.join(PROFILES)}, or your own module:function. Join several with commas.",
)
@click.option("--scorer", type=click.Choice(list(SCORERS)), default="strict", show_default=True)
@click.option("--no-cdm", is_flag=True, help="Leave out the formula score, which needs TeX.")
@click.option("--encoding", help="The labels' encoding, such as cp950.  [default: UTF-8]")
@click.option("--predictions-encoding", help="The predictions' encoding.  [default: UTF-8]")
@click.option("--image-column", help="The labels' column that names the image.  [default: image]")
@click.option("--text-column", help="The labels' column that holds the text.  [default: text]")
@click.option("--field", metavar="COLUMN=KIND", multiple=True, help="A column of values, as in buyer=person.")
@click.option("--by", metavar="ATTRIBUTE", multiple=True, help="Also score each value of this column.")
@click.option("--json", "as_json", is_flag=True, help="Print one flat JSON object.")
@click.option("--per-sample", type=click.Path(dir_okay=False, path_type=Path), help="Write JSON Lines here.")
def score_command(as_json: bool, **options: Any) -> None:
    """Score answers made elsewhere. Needs no workspace and no images."""
    from ocrlab.api import score

    result = score(**options)
    how = {name: result.manifest.conditions[name] for name in ("task", "postprocess", "scorer")}
    figures = result.metrics | how | {"signature": result.signature}
    click.echo(json.dumps(figures, allow_nan=False) if as_json else _table(result, figures))
    for notice in result.manifest.notices:
        click.echo(notice.text(), err=as_json)


def _table(result: "Result", figures: dict[str, Any]) -> str:
    from ocrlab.report.numbers import percent
    from ocrlab.tasks import get_task

    listed = get_task(figures["task"]).view.listed
    figures = {name: figures[name] for name in filter(listed, figures)}
    metrics = {metric.name: metric for metric in result.task.headline + result.task.other}
    width, lines = max(map(len, figures)), []
    for name, value in figures.items():
        if value is None:
            value = "not computed"
        elif isinstance(value, float):
            value = percent(value, metrics.get(name.rpartition(".")[2]))
        lines.append(f"{name:<{width}}  {value}")
    return "\n".join(lines)
