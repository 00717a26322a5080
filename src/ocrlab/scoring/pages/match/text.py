"""The matching of text and formulas together, from which the text samples come."""

from ocrlab.scoring.pages.distance import ned
from ocrlab.scoring.pages.items import DISPLAY, INLINE, Item
from ocrlab.scoring.pages.latex import undelimit
from ocrlab.scoring.pages.limits import Note, TooMuchWorkError
from ocrlab.scoring.pages.match.fallback import fallback_match
from ocrlab.scoring.pages.match.local_search import retry_poor_pairs
from ocrlab.scoring.pages.match.pairs import Pair
from ocrlab.scoring.pages.match.quick import quick_match
from ocrlab.scoring.pages.normalise.text import flatten, normalise_text
from ocrlab.scoring.pages.rows import cut_formulas


def match_mixed(truth: list[Item], predicted: list[Item], notes: set[Note]) -> list[Pair]:
    cut = cut_formulas(truth), cut_formulas(predicted)
    try:
        pairs = quick_match(*cut)
    except TooMuchWorkError:
        notes.add(Note.FALLBACK_MATCHER)
        pairs = fallback_match(*cut)
    return retry_poor_pairs([_as_text_if_kinds_differ(pair) for pair in pairs], predicted)


def _as_text_if_kinds_differ(pair: Pair) -> Pair:
    truth_is_formula, predicted_is_formula = pair.category == DISPLAY, pair.subtype in (DISPLAY, INLINE)
    if not pair.predicted_indices or truth_is_formula == predicted_is_formula:
        return pair
    truth_raw = flatten(undelimit(pair.truth_raw) if truth_is_formula else pair.truth_raw)
    predicted_raw = flatten(undelimit(pair.predicted_raw) if predicted_is_formula else pair.predicted_raw)
    truth, predicted = normalise_text(truth_raw), normalise_text(predicted_raw)
    return pair._replace(
        truth_raw=truth_raw,
        predicted_raw=predicted_raw,
        truth=truth,
        predicted=predicted,
        cost=ned(truth, predicted),
    )
