"""The `questions` task: each sample asks its own question of an image, as in OCRBench and DocVQA."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import eq
from pathlib import Path
from typing import Any, Literal

from rapidfuzz.distance import Levenshtein

from ocrlab._util.files import Row
from ocrlab.data.formats import read_rows
from ocrlab.data.formats.base import (
    LABEL_COLUMNS,
    InputRow,
    LabelFormat,
    Matched,
    OwnFormat,
    ReadContext,
    column_key,
    not_text,
)
from ocrlab.data.formats.json_files import first_item, json_items
from ocrlab.errors import UserError
from ocrlab.records import Sample
from ocrlab.scoring.metric import mean
from ocrlab.scoring.scorers import SCORERS, strict_form
from ocrlab.scoring.text import ANLS, EM
from ocrlab.tasks.base import Defaults, ScoreSettings, Task, View

_ID_COLUMNS = ("id", "question_id", "questionid")
_SET_COLUMNS = ("dataset_name", "dataset")
_REPLY_COLUMNS = ("predict", "result")  # OCRBench's script adds these to its labels
_FORMULAS = "HME100k"  # OCRBench's set of handwritten formulas, which has a rule of its own


@dataclass(frozen=True)
class QuestionSettings(ScoreSettings):
    rank_by: Literal["em", "contains", "anls"] = "em"  # each benchmark has its own official score


def contains(answer: str, reply: str, is_formula: bool = False) -> bool:
    """Applies OCRBench's rule: the accepted answer stands somewhere in the reply."""

    def prepared(text: str) -> str:
        if is_formula:
            return text.strip().replace("\n", "").replace(" ", "")
        return text.lower().strip().replace("\n", " ")

    return prepared(answer) in prepared(reply)


def anls(answer: str, reply: str) -> float:
    """Applies DocVQA's rule, which ignores case and spacing, and gives 0 unless over half is right."""
    similarity = Levenshtein.normalized_similarity(
        *(" ".join(strict_form(text).lower().split()) for text in (answer, reply))
    )
    return similarity if similarity > 0.5 else 0.0


def _score(samples: Sequence[Sample], predictions: Sequence[str], settings: ScoreSettings) -> list[Row]:
    scorer, rows = SCORERS[settings.scorer], []
    for sample, reply in zip(samples, predictions, strict=True):
        answers, is_formula = sample.annotation["answers"], "formula" in sample.annotation
        rows.append(
            {
                "question": _question(sample),
                "answers": answers,
                "em": float(any(eq(*scorer.forms(answer, reply)) for answer in answers)),
                "contains": float(any(contains(answer, reply, is_formula) for answer in answers)),
                "anls": max(anls(answer, reply) for answer in answers),
            }
        )
    return rows


def _question(sample: Sample) -> str:
    return str(sample.annotation["question"])


def _problems(samples: Sequence[Sample]) -> list[str]:
    if all("answers" in sample.annotation for sample in samples):
        return []
    return ["the questions task needs a label file with the columns image, question and answers"]


def _as_questions(rows: Iterable[InputRow], context: ReadContext) -> Iterator[InputRow]:
    """Gives each row its question, its accepted answers and an id. The first answer is its label."""
    rows = list(rows)
    times, seen = Counter(str(row.image) for row in rows), Counter[str]()
    for row in rows:
        cells, image = {column_key(name): cell for name, cell in row.other.items()}, str(row.image)
        seen[image] += 1
        try:
            if not isinstance(question := cells.get("question"), str) or not question.strip():
                raise UserError("it has no `question`")
            annotation: dict[str, Any] = {"question": question, "answers": _accepted(row.text)}
        except UserError as error:
            context.report(row.location, str(error))
            continue
        if any(cells.get(name) == _FORMULAS for name in _SET_COLUMNS):
            annotation["formula"] = True
        used = {"question", *_ID_COLUMNS, *_REPLY_COLUMNS}
        other = {name: cell for name, cell in row.other.items() if column_key(name) not in used}
        name = _id_of(cells) or (f"{image} question {seen[image]}" if times[image] > 1 else None)
        yield InputRow(row.location, row.image, annotation["answers"][0], other, annotation, name)


def _id_of(cells: Mapping[str, Any]) -> str | None:
    """Returns a row's id. OCRBench's are unique only together with their set's name."""
    given = next((cells[name] for name in _ID_COLUMNS if cells.get(name) not in (None, "")), None)
    if given is None:
        return None
    return f"{cells['dataset_name']}/{given}" if cells.get("dataset_name") else str(given)


def _accepted(cell: object) -> list[str]:
    """Reads one answer or a list of them. A table's cell holds a list as JSON or as Python prints it."""
    if isinstance(cell, str) and cell.lstrip("[ ")[:1] in "\"'" and cell.strip().startswith("["):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            cell = ast.literal_eval(cell.strip())
    answers = cell if isinstance(cell, list) else [cell]
    if not all(type(answer) in (str, int, float) for answer in answers):
        raise UserError(f"`answers` must be a text or a list of texts, not {cell!r:.40}")
    if not (accepted := [str(answer) for answer in answers if str(answer).strip()]):
        raise UserError("it has no accepted answer, and every reply would contain an empty one")
    return accepted


def _match_by_question(path: Path, samples: Sequence[Sample], context: ReadContext) -> Matched | None:
    """Matches a table's replies by their image and question. Returns None if it does not name them so."""
    trial = replace(context, problems=[], unmatched=set())
    replies: dict[tuple[str, str], list[InputRow]] = defaultdict(list)
    for row in read_rows(path, trial):
        cells = {column_key(name): cell for name, cell in row.other.items()}
        replies[str(row.image), str(cells.get("question")).strip()].append(row)
    found = [replies.get((sample.pages[0], _question(sample).strip())) for sample in samples]
    if not any(found):
        return None
    context.problems += trial.problems
    # A question that is asked twice of one image takes its replies in turn.
    rows = [own.pop(0) if own else None for own in found]
    for row in filter(None, rows):
        if not isinstance(row.text, str | None):
            context.report(row.location, not_text(str(row.image), row.text))
    answers = [row.text if row and isinstance(row.text, str) else None for row in rows]
    return Matched(answers, sum(map(len, replies.values())))


class OCRBench(OwnFormat):
    """Reads OCRBench's JSON. Its script writes each reply into the same file, as `predict`."""

    file_names = ("ocrbench.json",)

    def recognises(self, path: Path, encoding: str | None) -> bool:
        return first_item(path, encoding).keys() >= {"dataset_name", "id", "question"}

    def read(self, path: Path, context: ReadContext) -> Iterator[InputRow]:
        return _as_questions(read_rows(path, context), context)

    def read_answers(self, path: Path, samples: Sequence[Sample], context: ReadContext) -> Matched | None:
        if not self.recognises(path, context.encoding):
            context.image_columns = (*_ID_COLUMNS, *context.image_columns)
            context.text_columns = (*context.text_columns, "predict")
            return _match_by_question(path, samples, context) if path.is_file() else None
        replies: dict[str | None, str | None] = {}
        for location, item in json_items(path, context):
            if not isinstance(item, dict) or not (name := _id_of(item)):
                context.report(location, "it has no `id`")
            elif name in replies:
                context.report(location, f"{name} is listed twice")
            elif not isinstance(reply := item.get("predict"), str | None):
                context.report(location, not_text(name, reply))
            else:
                replies[name] = reply
        answers = [replies.pop(sample.id, None) for sample in samples]
        if answers.count(None) == len(answers) and not context.problems:
            raise UserError(f"{path}: no question of the labels has a `predict` here")
        return Matched(answers, len(replies))


TASK = Task(
    name="questions",
    score=_score,
    headline=(EM, mean("contains", proportion=True), ANLS),
    labels=LabelFormat(
        columns=("question",),
        text_columns=("answers", "answer", *LABEL_COLUMNS),
        own=OCRBench(),
        prepare_rows=_as_questions,
    ),
    settings=QuestionSettings,
    problems=_problems,
    question=_question,
    defaults=Defaults(
        prompt="{question}",
        options={"temperature": 0, "num_predict": 256},
        layout="page",
        settings={"rank_by": "em"},
    ),
    view=View(
        stressed=("contains",),
        title=("Questions", "問答"),
        metric_titles={"contains": ("Contains", "包含答案")},
        metric_meanings={
            "contains": (
                "The share of replies that contain an accepted answer, by OCRBench's rule.",
                "依 OCRBench 的規則，回答包含任一可接受答案的比例。",
            )
        },
    ),
)
