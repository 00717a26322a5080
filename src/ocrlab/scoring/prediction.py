"""From a raw answer to the columns that every task's per-sample rows share."""

import re
from typing import Any

from ocrlab.scoring.flags import flag_answer
from ocrlab.scoring.postprocess import postprocess

_SURROGATE = re.compile("[\ud800-\udfff]")


def predict(answer: str, label: str, profile: str, prompt: str | None = None) -> dict[str, Any]:
    prediction, steps = postprocess(answer, profile)
    return {
        "raw": _storable(answer),
        "prediction": _storable(prediction),
        "steps": steps,
        "flags": flag_answer(answer, label, prompt),
    }


def _storable(text: str) -> str:
    """JSON can carry half a surrogate pair and UTF-8 cannot. It stays one wrong character."""
    return _SURROGATE.sub("\ufffd", text)
