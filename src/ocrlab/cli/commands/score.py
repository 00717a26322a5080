import json
from pathlib import Path

import click

from ocrlab.scoring.postprocess import PROFILES
from ocrlab.scoring.scorers import SCORERS
from ocrlab.tasks import TASK_NAMES


@click.command("score")
@click.argument("labels", type=click.Path(path_type=Path))
@click.argument("predictions", type=click.Path(path_type=Path))
@click.option("--task", "task_name", type=click.Choice(TASK_NAMES), default="text", show_default=True)
@click.option("--postprocess", type=click.Choice(list(PROFILES)), help="[default: none; raw for pages]")
@click.option("--scorer", type=click.Choice(list(SCORERS)), default="strict", show_default=True)
@click.option("--no-cdm", is_flag=True, help="Leave out the formula score, which needs TeX.")
@click.option("--json", "as_json", is_flag=True, help="Print one flat JSON object.")
@click.option("--per-sample", type=click.Path(dir_okay=False, path_type=Path), help="Write JSON Lines here.")
def command(
    labels: Path,
    predictions: Path,
    task_name: str,
    postprocess: str | None,
    scorer: str,
    no_cdm: bool,
    as_json: bool,
    per_sample: Path | None,
) -> None:
    """Score answers made elsewhere. Needs no workspace and no images."""
    from ocrlab.data.labels import read_labels, read_predictions
    from ocrlab.errors import refuse
    from ocrlab.files import write_jsonl
    from ocrlab.grading import predict_all, score_all, summarise
    from ocrlab.tasks import ScoreSettings, get_task

    task = get_task(task_name)
    profile = postprocess or task.postprocess
    samples = read_labels(labels)
    refuse(labels, task.problems(samples))
    matched = read_predictions(predictions, samples)
    predicted = predict_all(task, samples, [answer or "" for answer in matched.answers], profile)
    rows = score_all(task, samples, predicted, ScoreSettings(scorer, cdm=not no_cdm))
    summary = summarise(task, rows) | {"missing": matched.answers.count(None), "surplus": matched.surplus}
    summary |= {"task": task_name, "postprocess": profile, "scorer": scorer}
    if per_sample:
        write_jsonl(per_sample, (row | {"attributes": json.loads(row["attributes"])} for row in rows))
    if as_json:
        click.echo(json.dumps(summary, allow_nan=False))
        return
    for metric in task.headline + task.other:
        value = summary[metric.name]
        unit = "%" if metric.scale != 1 else ""
        summary[metric.name] = "not computed" if value is None else f"{value * metric.scale:.2f}{unit}"
    width = max(map(len, summary))
    click.echo("\n".join(f"{name:<{width}}  {value}" for name, value in summary.items()))
