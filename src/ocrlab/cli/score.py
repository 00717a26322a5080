"""The command that scores answers made elsewhere."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

import click

from ocrlab import __version__
from ocrlab._util.files import Row, write_jsonl
from ocrlab._util.hashing import hash_json
from ocrlab.errors import UserError, refuse, unknown
from ocrlab.records import Sample
from ocrlab.scoring.postprocess import PROFILES
from ocrlab.scoring.scorers import SCORERS
from ocrlab.tasks import Task, read_task_labels

MAX_ANSWER_LENGTH = 1_000_000


@click.command("score")
@click.argument("labels", type=click.Path(path_type=Path))
@click.argument("predictions", type=click.Path(path_type=Path))
@click.option("--task", "task_name", help="Such as text, names or pages.  [default: what the labels suggest]")
@click.option("--postprocess", type=click.Choice(list(PROFILES)), help="[default: none; raw for pages]")
@click.option("--scorer", type=click.Choice(list(SCORERS)), default="strict", show_default=True)
@click.option("--no-cdm", is_flag=True, help="Leave out the formula score, which needs TeX.")
@click.option("--encoding", help="The labels' encoding, such as cp950.  [default: UTF-8]")
@click.option("--predictions-encoding", help="The predictions' encoding.  [default: UTF-8]")
@click.option("--image-column", help="The labels' column that names the image.  [default: image]")
@click.option("--text-column", help="The labels' column that holds the text.  [default: text]")
@click.option("--by", metavar="ATTRIBUTE", multiple=True, help="Also score each value of this column.")
@click.option("--json", "as_json", is_flag=True, help="Print one flat JSON object.")
@click.option("--per-sample", type=click.Path(dir_okay=False, path_type=Path), help="Write JSON Lines here.")
def score_command(
    labels: Path,
    predictions: Path,
    task_name: str | None,
    postprocess: str | None,
    scorer: str,
    no_cdm: bool,
    encoding: str | None,
    predictions_encoding: str | None,
    image_column: str | None,
    text_column: str | None,
    by: tuple[str, ...],
    as_json: bool,
    per_sample: Path | None,
) -> None:
    """Score answers made elsewhere. Needs no workspace and no images."""
    from ocrlab.data.predictions import read_predictions
    from ocrlab.tasks.grading import predict_all, score_all, summarise

    if per_sample:
        _check_output(per_sample, [labels, predictions])
    task, samples = read_task_labels(
        labels, task_name, encoding, image_column=image_column, text_column=text_column
    )
    refuse(labels, task.problems(samples))
    known = {name for sample in samples for name in sample.attributes}
    refuse("--by", [unknown("attribute", name, known) for name in by if name not in known])
    matched = read_predictions(predictions, samples, predictions_encoding, task.labels)
    answers = [answer or "" for answer in matched.answers]
    refuse(predictions, _too_long(samples, answers))
    profile = postprocess or task.postprocess
    settings = task.settings_from({"scorer": scorer, "cdm": not no_cdm})
    rows = score_all(task, samples, predict_all(task, samples, answers, profile), settings)
    conditions = {"task": task.name, "postprocess": profile, "scorer": scorer}
    summary = summarise(task, rows) | {"missing": matched.answers.count(None), "surplus": matched.surplus}
    summary |= conditions | {"signature": _signature(conditions | task.conditions(settings), samples)}
    summary |= _slices(task, by, samples, rows)
    if per_sample:
        write_jsonl(per_sample, (row | {"attributes": json.loads(row["attributes"])} for row in rows))
    click.echo(json.dumps(summary, allow_nan=False) if as_json else _table(task, summary))


def _check_output(output: Path, inputs: list[Path]) -> None:
    # Within a folder, a .jsonl file is read only under one of these names.
    readable = output.suffix != ".jsonl" or output.stem.lower() in ("labels", "metadata")
    for given in filter(Path.exists, inputs):
        within = readable and output.parent.resolve().is_relative_to(given.resolve())
        if output.exists() and (within or output.samefile(given)):
            raise UserError(f"--per-sample {output} would overwrite an input. Name another file.")


def _too_long(samples: Sequence[Sample], answers: Sequence[str]) -> list[str]:
    return [
        f"the answer for {sample.id} has {len(answer):,} characters; the limit is {MAX_ANSWER_LENGTH:,}"
        for sample, answer in zip(samples, answers, strict=True)
        if len(answer) > MAX_ANSWER_LENGTH
    ]


def _slices(task: Task, by: Sequence[str], samples: Sequence[Sample], rows: Sequence[Row]) -> dict[str, Any]:
    """Flat keys such as `language=english.text_edit`."""
    slices = defaultdict(list)
    for sample, row in zip(samples, rows, strict=True):
        for name in dict.fromkeys(by):
            slices[f"{name}={sample.attributes.get(name, '')}"].append(row)
    figures: dict[str, Any] = {}
    for name, members in sorted(slices.items()):
        figures |= {f"{name}.{metric.name}": metric.value(members) for metric in task.headline}
        figures[f"{name}.samples"] = len(members)
    return figures


def _signature(conditions: dict[str, str], samples: Sequence[Sample]) -> str:
    """Scores are comparable if their signatures are equal. The labels' format and order play no part."""
    labels = sorted(
        (sample.id, normalize("NFC", sample.text).strip(), sample.annotation_hash()) for sample in samples
    )
    parts = conditions | {"labels": hash_json(labels)[:12], "ocrlab": __version__}
    return "|".join(f"{name}:{value}" for name, value in parts.items() if value)


def _table(task: Task, summary: dict[str, Any]) -> str:
    shown = {name: value for name, value in summary.items() if name not in ("task", "postprocess", "scorer")}
    metrics = {metric.name: metric for metric in task.headline + task.other}
    for name, value in shown.items():
        if value is None:
            shown[name] = "not computed"
        elif metric := metrics.get(name.rpartition(".")[2]):
            shown[name] = f"{value * metric.scale:.2f}{'%' if metric.scale != 1 else ''}"
    width = max(map(len, shown))
    return "\n".join(f"{name:<{width}}  {value}" for name, value in shown.items())
