"""The public functions score answers, load a workspace's results, and compare two results."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import chdir
from os import PathLike
from os.path import exists
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

from ocrlab import __version__
from ocrlab._util.files import Row, write_jsonl
from ocrlab._util.hashing import hash_json
from ocrlab.data.field_tables import parse_fields
from ocrlab.data.formats.base import Matched
from ocrlab.data.labels import samples_of_texts
from ocrlab.data.predictions import read_predictions
from ocrlab.errors import UserError, refuse, unknown
from ocrlab.records import Conditions, DataFacts, Identity, Manifest, Notice, Result, Sample
from ocrlab.scoring.postprocess import check_profile, profile_conditions
from ocrlab.scoring.scorers import SCORERS
from ocrlab.tasks import Task, get_task, read_task_labels
from ocrlab.tasks.grading import format_notices, predict_all, score_all, summarise, with_sample_counts

if TYPE_CHECKING:
    from ocrlab.analysis.compare import Comparison

FilePath = str | PathLike[str]

MAX_ANSWER_LENGTH = 1_000_000


def score(
    labels: FilePath | Iterable[str],
    predictions: FilePath | Iterable[str],
    *,
    task: str | None = None,
    postprocess: str | Sequence[str] | None = None,
    scorer: str = "strict",
    no_cdm: bool = False,
    encoding: str | None = None,
    predictions_encoding: str | None = None,
    image_column: str | None = None,
    text_column: str | None = None,
    field: str | Sequence[str] = (),
    fields: Mapping[str, str] | None = None,
    by: str | Sequence[str] = (),
    per_sample: FilePath | None = None,
    **settings: Any,
) -> Result:
    """Scores answers that were made elsewhere, as `ocrlab score` does and with its options.

    Labels and predictions are each a path, or a list of strings in the samples' order. `settings` are
    the task's own keys of params.yaml. Bad input raises a `UserError`.
    """
    labels_path, answers_path = _as_path(labels), _as_path(predictions)
    if per_sample:
        from ocrlab.pipeline.overwrite import refuse_overwrite

        refuse_overwrite(Path(per_sample), filter(None, (labels_path, answers_path)))
    if labels_path:
        columns = {"image_column": image_column, "text_column": text_column}
        kinds = parse_fields(field) | dict(fields or {})
        found, samples = read_task_labels(labels_path, task, encoding, fields=kinds, **columns)
    elif field or fields:
        raise UserError("fields are columns, so the labels must be a file")
    else:
        found, samples = get_task(task or "text"), samples_of_texts(_strings("labels", labels))
    refuse(labels_path or "labels", found.problems(samples))
    profile, by = check_profile(postprocess or found.postprocess), [by] if isinstance(by, str) else by
    _require_known("scorer", [scorer], SCORERS)
    _require_known("option", settings, found.settings.own_keys())
    _require_known("attribute", by, {name for sample in samples for name in sample.attributes})
    if answers_path:
        matched = read_predictions(answers_path, samples, predictions_encoding, found.labels)
    else:
        matched = _in_order(_strings("predictions", predictions), samples)
    answers = [answer or "" for answer in matched.answers]
    refuse(answers_path or "predictions", _too_long(samples, answers))

    how = found.settings_from({"scorer": scorer, "cdm": not no_cdm} | settings)
    rows = score_all(found, samples, predict_all(found, samples, matched.answers, profile), how)
    counts = {"missing": matched.answers.count(None), "surplus": matched.surplus}
    manifest = _manifest(labels_path, answers_path, samples, counts["missing"])
    result = Result(
        manifest.with_conditions(**profile_conditions(profile), **found.conditions(how)).with_notices(
            [*format_notices(rows), *found.notices(rows)]
        ),
        found.ranked(settings),
        summarise(found, rows) | counts | _slices(found, by, samples, rows),
        rows,
    )
    if per_sample:
        write_jsonl(Path(per_sample), result.decoded_rows())
    return result


def load(workspace: FilePath = ".", revision: str | None = None) -> dict[str, dict[str, Result]]:
    """Returns a workspace's results by benchmark and then by model, as in `load()["tc_str"]["glm-ocr"]`.

    `revision` names a git revision or a DVC experiment. Scores that are out of date raise a `UserError`.
    The process's current folder is the workspace while this runs.
    """
    from ocrlab.pipeline.results import load_results

    if not (folder := Path(workspace).expanduser()).is_dir():
        raise UserError(f"there is no workspace at {folder}")
    with chdir(folder):
        results = load_results(revision)
    return {benchmark: {result.model: result for result in runs} for benchmark, runs in results.items()}


def compare(a: Result, b: Result, *, metric: str | None = None) -> "Comparison":
    """Compares B with A on the samples that both have, as `ocrlab compare` does.

    The pair is judged on `metric`, or else on the one that ranks the leaderboard.
    """
    from ocrlab.analysis import compare as comparing
    from ocrlab.params import require_metric

    tasks = a.manifest.conditions["task"], b.manifest.conditions["task"]
    if tasks[0] != tasks[1]:
        raise UserError(f"these are results of two tasks, {tasks[0]} and {tasks[1]}, and can't be compared")
    require_metric(metric, [a.task])
    names = (a.model, b.model) if a.model != b.model else ("A", "B")
    pair = comparing.NamedResult(names[0], a), comparing.NamedResult(names[1], b)
    return comparing.compare([pair], metric)[0]


def _as_path(given: FilePath | Iterable[str]) -> Path | None:
    if not isinstance(given, str | PathLike):
        return None
    if not exists(path := Path(given).expanduser()):  # noqa: PTH110 (a long text is no error here)
        raise UserError(f"there is no file or folder at {path!s:.200}")
    return path


def _strings(name: str, given: Any) -> list[str]:
    """Checks a list from Python, where a table's empty cell often comes as None or NaN."""
    if not isinstance(given, Iterable) or isinstance(given, bytes | dict | set | frozenset):
        raise UserError(f"{name}: give a path or a list of strings, not a {type(given).__name__}")
    if getattr(given, "ndim", 1) != 1:
        raise UserError(f"{name}: give one column of the table, not all of it")
    texts = list(given)
    wrong = [(index, text) for index, text in enumerate(texts) if not isinstance(text, str)]
    refuse(name, [f'item {index} is {text!r:.40}, not a string. An empty one is ""' for index, text in wrong])
    return list(map(str, texts))


def _in_order(answers: list[str], samples: Sequence[Sample]) -> Matched:
    if len(answers) != len(samples):
        raise UserError(f"there are {len(samples):,} labels, but {len(answers):,} predictions")
    return Matched(list(answers), 0)


def _require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    if problems := [unknown(kind, name, known) for name in names if name not in known]:
        raise UserError(" ".join(problems))


def _too_long(samples: Sequence[Sample], answers: Sequence[str]) -> list[str]:
    return [
        f"the answer for {sample.id} has {len(answer):,} characters; the limit is {MAX_ANSWER_LENGTH:,}"
        for sample, answer in zip(samples, answers, strict=True)
        if len(answer) > MAX_ANSWER_LENGTH
    ]


def _manifest(labels: Path | None, answers: Path | None, samples: Sequence[Sample], missing: int) -> Manifest:
    """Describes answers whose model is unknown. With no images at hand, the data is the labels alone."""
    data = hash_json(
        sorted((it.id, normalize("NFC", it.text).strip(), it.annotation_hash()) for it in samples)
    )
    return Manifest(
        labels.stem if labels else "labels",
        answers.stem if answers else "predictions",
        Conditions(data=data),
        DataFacts(data, data, len(samples), len(samples)),
        Identity("", verified=False),
        ocrlab=__version__,
        notices=[Notice("missing", {"count": missing})] if missing else [],
    )


def _slices(task: Task, by: Sequence[str], samples: Sequence[Sample], rows: Sequence[Row]) -> dict[str, Any]:
    """Returns the headline metrics of each slice, under flat keys such as `language=english.text_edit`."""
    slices = defaultdict(list)
    for sample, row in zip(samples, rows, strict=True):
        for name in dict.fromkeys(by):
            slices[f"{name}={sample.attributes.get(name, '')}"].append(row)
    figures: dict[str, Any] = {}
    for name, members in sorted(slices.items()):
        values = {metric.name: metric.value(members) for metric in task.headline}
        figures |= {f"{name}.{key}": it for key, it in with_sample_counts(task, members, values).items()}
        figures[f"{name}.samples"] = len(members)
    return figures
