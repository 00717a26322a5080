"""Computes CDM: both formulas are typeset with a colour for each token, and the tokens are matched.

The steps are `inputs`, `tokens`, `colours`, `typeset` (which uses `tex` and `dvi`) and `match`.
docs/page-scoring.md lists where they differ from the official evaluator.
"""

from collections.abc import Sequence

from ocrlab.scoring.pages.cdm.tex import tex_version

__all__ = ["score_formulas", "tex_version"]


def score_formulas(pairs: Sequence[tuple[str, str]]) -> list[float]:
    """Return the CDM, from 0 to 1, of each raw (ground truth, prediction). One large call costs least."""
    # Imported here because `tex_version` is asked on every run, and needs none of this.
    from ocrlab.scoring.pages.cdm.inputs import variants
    from ocrlab.scoring.pages.cdm.match import score
    from ocrlab.scoring.pages.cdm.typeset import typeset

    prepared = [variants(truth, prediction) for truth, prediction in pairs]
    drawn = typeset(text for truth, guesses in prepared if guesses for text in (truth, *guesses))
    return [
        max((score(drawn[truth], drawn[guess]) for guess in guesses), default=0.0)
        for truth, guesses in prepared
    ]
