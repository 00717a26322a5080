"""Turns answers into a row for each sample. The pipeline's stages and `ocrlab score` share this."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from ocrlab._util.files import Row
from ocrlab._util.own_step import forget_if_edited
from ocrlab.records import Answer, Notice, Sample, dump_attributes
from ocrlab.scoring import attempts
from ocrlab.scoring.metric import Rows
from ocrlab.scoring.postprocess import is_unconverted, own_steps, postprocess
from ocrlab.scoring.prediction import predict
from ocrlab.tasks import ScoreSettings, Task


def predict_all(
    task: Task,
    samples: Sequence[Sample],
    answers: Sequence[str | None],
    profile: str,
    prompt: str | None = None,
) -> list[Row]:
    """Turns each sample's raw answer into a row with its prediction, its flags and the steps that fired."""
    for name in own_steps(profile):
        forget_if_edited(name)

    def predict_one(sample: Sample, answer: str) -> Row:
        row = {"image": sample.id, **predict(answer, sample.text, profile, prompt, task.reads)}
        if answer != sample.text and is_unconverted(answer, row["prediction"], profile):
            row["flags"].append("model_format")
        row["flags"] = [flag for flag in row["flags"] if flag not in task.expected_flags]
        return row

    def predict_attempts(sample: Sample, answer: str | None) -> Row:
        given = [[]] if answer is None else attempts.unpack(answer)
        pages = [[predict_one(sample, text) for text in page] for page in given]
        rows = [row for page in pages for row in page]
        return {
            "image": sample.id,
            **{
                key: attempts.pack([it[key] for it in page] for page in pages)
                for key in ("raw", "prediction")
            },
            **{key: list(dict.fromkeys(it for row in rows for it in row[key])) for key in ("steps", "flags")},
        }

    pairs = zip(samples, answers, strict=True)
    if _keeps_attempts(task):
        return [predict_attempts(sample, answer) for sample, answer in pairs]
    return [predict_one(sample, answer or "") for sample, answer in pairs]


def _keeps_attempts(task: Task) -> bool:
    return task.page_break == attempts.PAGE_BREAK


def predict_replies(
    task: Task, samples: Sequence[Sample], answers: Sequence[Answer], profile: str, prompt: str | None
) -> list[Row]:
    """Does the same for a model's answers. Where there is one for each page, it joins each sample's."""
    is_by_page = len(answers) > len(samples)
    asked = [part for sample in samples for part in sample.by_page()] if is_by_page else samples
    texts = [None if "missing" in answer.flags else answer.text for answer in answers]
    rows = predict_all(task, asked, texts, profile, prompt)
    for row, answer in zip(rows, answers, strict=True):
        row["flags"] = sorted({*row["flags"], *answer.reply_flags})
        row |= {"truncated": answer.truncated, "error": answer.error, "latency": answer.latency}
    if not is_by_page:
        return rows
    pages = iter(rows)
    return [_joined(task, sample, list(islice(pages, len(sample.pages)))) for sample in samples]


def format_notices(rows: Rows) -> list[Notice]:
    """Counts the answers that were left in a model's own format."""
    count = sum("model_format" in row["flags"] for row in rows)
    return [Notice("model_format", {"count": count})] if count else []


def postprocess_pages(task: Task, raw_pages: Sequence[str], profile: str) -> str:
    """Returns the prediction that the answers for a sample's pages give under a profile."""

    def clean(text: str) -> str:
        return postprocess(text, profile, task.reads)[0]

    apart = _keeps_attempts(task)
    return _join_texts(task, [attempts.map_attempts(clean, it) if apart else clean(it) for it in raw_pages])


def _joined(task: Task, sample: Sample, pages: list[Row]) -> Row:
    """Joins the rows of a sample's pages. What befell one page is said of the sample."""
    truncated = {page["truncated"] for page in pages}
    latencies = [page["latency"] for page in pages]
    return {
        "image": sample.id,
        "raw": _join_texts(task, [page["raw"] for page in pages]),
        "raw_pages": [page["raw"] for page in pages],
        "prediction": _join_texts(task, [page["prediction"] for page in pages]),
        "steps": list(dict.fromkeys(step for page in pages for step in page["steps"])),
        "flags": sorted({flag for page in pages for flag in page["flags"]}),
        "truncated": next(state for state in (True, None, False) if state in truncated),
        "error": next((page["error"] for page in pages if page["error"] is not None), None),
        "latency": None if None in latencies else sum(latencies),
    }


def _join_texts(task: Task, texts: Iterable[str]) -> str:
    return task.page_break.join(text for text in texts if text or _keeps_attempts(task))


def score_all(task: Task, samples: Sequence[Sample], predicted: Rows, settings: ScoreSettings) -> list[Row]:
    scores = task.score(samples, [row["prediction"] for row in predicted], settings)
    return [
        {
            "image": sample.id,
            "label": sample.text,
            **row,
            **score,
            "attributes": dump_attributes(sample.attributes),
        }
        for sample, row, score in zip(samples, predicted, scores, strict=True)
    ]


def summarise(task: Task, rows: Rows) -> dict[str, Any]:
    """Returns one flat mapping of the task's figures, and how many answers carry each flag."""
    flags = Counter(flag for row in rows for flag in row["flags"])
    figures = with_sample_counts(task, rows, task.summarise(rows))
    return figures | {f"flagged_{flag}": count for flag, count in sorted(flags.items())}


def with_sample_counts(task: Task, rows: Rows, figures: dict[str, Any]) -> dict[str, Any]:
    """Adds the number of samples for each headline metric that rests on only some of them."""
    figures = dict(figures)
    for metric in task.headline:
        unscored = rows
        for term in metric.terms:
            unscored = [row for row in unscored if row[term.numerator] is None]
        if unscored and figures[metric.name] is not None:
            figures[f"{metric.name}_samples"] = len(rows) - len(unscored)
    return figures
