"""Defines the scorers, which say how a label and a prediction are normalised before they are compared."""

import re
import string
from collections.abc import Callable
from dataclasses import dataclass

from ocrlab.scoring.postprocess import line_ends, nfc

_IGNORED = re.compile(rf"[\s{re.escape(string.punctuation)}，。！？；：（）［］【】「」『』〈〉《》—…、•·]+")


@dataclass(frozen=True)
class Scorer:
    normalise: Callable[[str], str]
    contains: Callable[[str, str], bool]  # CM's test, of a normalised label and prediction
    version: int = 1  # raise it when this scorer alone changes, so that the others' signatures stay

    def forms(self, label: str, prediction: str) -> tuple[str, str]:
        """Normalise both. A label of marks alone, of which nothing would be left, is compared strictly."""
        if normalised := self.normalise(label):
            return normalised, self.normalise(prediction)
        normalise = strict_form if label.strip() else self.normalise
        return normalise(label), normalise(prediction)


def strict_form(text: str) -> str:
    return nfc(line_ends(text)).strip()


def lenient_form(text: str) -> str:
    """Return the strict form without white space or punctuation."""
    return _IGNORED.sub("", strict_form(text))


def _holds_label(label: str, prediction: str) -> bool:
    return label in prediction if label else not prediction


def _either_holds_other(label: str, prediction: str) -> bool:
    return bool(label and prediction) and (label in prediction or prediction in label)


SCORERS = {
    "strict": Scorer(strict_form, _holds_label),
    "lenient": Scorer(lenient_form, _either_holds_other, version=2),
}
