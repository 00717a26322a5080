"""The `digits` task asks whether an answer has the right digits, whatever else it says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ocrlab.records import Notice, Sample
from ocrlab.scoring.metric import Rows, mean
from ocrlab.tasks import Defaults, LabelFormat, ScoreSettings, Task, View


@dataclass(frozen=True)
class DigitSettings(ScoreSettings):
    leading_zeros: bool = True  # whether 007 differs from 7


def score(
    samples: Sequence[Sample], predictions: Sequence[str], settings: DigitSettings
) -> list[dict[str, int]]:
    def digits_of(text: str) -> str:
        found = "".join(re.findall(r"\d", text))
        return found if settings.leading_zeros else found.lstrip("0")

    rows = []
    for sample, prediction in zip(samples, predictions, strict=True):
        wanted = digits_of(sample.annotation.get("digits", sample.text))
        rows.append({"digits": int(digits_of(prediction) == wanted), "no_digits": int(not wanted)})
    return rows


def notices(rows: Rows) -> list[Notice]:
    count = sum(row["no_digits"] for row in rows)
    return [Notice("digits_none", {"count": count})] if count else []


TASK = Task(
    name="digits",
    score=score,
    headline=(mean("digits", proportion=True),),
    labels=LabelFormat(columns=("digits",)),
    settings=DigitSettings,
    defaults=Defaults(prompt="Write the number in this image.", settings={"leading_zeros": True}),
    notices=notices,
    view=View(
        metric_titles={"digits": ("Digits right", "數字正確率")},
        notices={"digits_none": ("Labels with no digit: {count}.", "有 {count} 個標註不含數字。")},
    ),
)
