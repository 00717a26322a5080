"""From a raw answer to the columns that every task's per-sample rows share."""

from typing import Any

from ocrlab.scoring.flags import flag_answer
from ocrlab.scoring.postprocess import postprocess
from ocrlab.scoring.surrogates import storable


def predict(answer: str, label: str, profile: str, prompt: str | None = None) -> dict[str, Any]:
    prediction, steps = postprocess(answer, profile)
    return {
        "raw": storable(answer),
        "prediction": storable(prediction),
        "steps": steps,
        "flags": flag_answer(answer, label, prompt),
    }
