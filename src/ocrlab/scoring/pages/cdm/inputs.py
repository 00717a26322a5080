"""From a sample's raw strings to the formulas that are typeset."""

import re

from ocrlab.scoring.pages.cdm.tex import LONGEST_LINE
from ocrlab.scoring.pages.cdm.tidy import EMPTY_SPEC, is_matrix_like, tidy
from ocrlab.scoring.pages.latex import BRACKETS, PARENTHESES, undelimit, untag


def variants(truth: str, prediction: str) -> tuple[str, list[str]]:
    """The ground truth, and the forms of the prediction of which the best counts."""
    truth = _unwrap(untag(undelimit(truth)))
    prediction = _unwrap(prediction.split("```latex")[-1].split("```")[0])
    if not prediction or max(len(truth), len(prediction)) > LONGEST_LINE:
        return truth, []
    if not (is_matrix_like(truth) or is_matrix_like(prediction)):
        return truth, [prediction]
    if re.search(EMPTY_SPEC, truth):
        truth = tidy(truth)
    return truth, list(dict.fromkeys([prediction, tidy(prediction)]))


def _unwrap(text: str) -> str:
    text = text.strip().strip("$").strip()
    for opener, closer in (BRACKETS, PARENTHESES):
        if text.startswith(opener) and text.endswith(closer):
            text = text[len(opener) : -len(closer)].strip()
    return untag(text).strip()
