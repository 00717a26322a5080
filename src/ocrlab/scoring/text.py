"""Scores short text by EM, CM, ANLS, F1, similarity, CER and WER."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz.distance import Levenshtein

from ocrlab.scoring.metric import error_rate, mean
from ocrlab.scoring.scorers import SCORERS

ANLS_CUT = 0.5  # exactly 0.5 stays, as in the OCF study; DocVQA gives it 0

EM = mean("em", proportion=True)
CM = mean("cm", proportion=True)
ANLS = mean("anls")
F1 = mean("f1")
SIMILARITY = mean("similarity")
CER = error_rate("cer", "char_edits", "chars")
CER_MEAN = replace(mean("cer", higher_is_better=False), name="cer_mean")
WER = error_rate("wer", "word_edits", "words")


def character_errors(label: str, prediction: str) -> dict[str, float]:
    """Return the counts behind CER, as jiwer defines it, for two normalised strings."""
    edits = Levenshtein.distance(label, prediction, score_hint=32)
    return {"cer": edits / max(len(label), 1), "char_edits": edits, "chars": len(label)}


def score_text(label: str, prediction: str, scorer: str = "strict") -> dict[str, float]:
    """Return one sample's scores, except for WER."""
    rules = SCORERS[scorer]
    label, prediction = rules.forms(label, prediction)
    errors = character_errors(label, prediction)
    similarity = 1 - errors["char_edits"] / max(len(label), len(prediction), 1)
    return {
        "em": float(label == prediction),
        "cm": float(rules.contains(label, prediction)),
        "anls": similarity if similarity >= ANLS_CUT else 0.0,
        "f1": _character_f1(label, prediction),
        "similarity": similarity,
        **errors,
    }


def word_errors(labels: Sequence[str], predictions: Sequence[str], scorer: str) -> list[dict[str, int]]:
    """Return each sample's counts behind WER, with words split as jiwer splits them."""
    from jiwer import wer_default

    forms = list(map(SCORERS[scorer].forms, labels, predictions))
    references, hypotheses = (wer_default([pair[side] for pair in forms]) for side in (0, 1))
    return [
        {"word_edits": Levenshtein.distance(reference, hypothesis), "words": len(reference)}
        for reference, hypothesis in zip(references, hypotheses, strict=True)
    ]


def _character_f1(label: str, prediction: str) -> float:
    if label == prediction:
        return 1.0
    return 2 * (Counter(label) & Counter(prediction)).total() / (len(label) + len(prediction))
