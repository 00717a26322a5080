"""Scores a page as OmniDocBench v1.6's official end-to-end evaluator does, quirks included.

`truth` and `split` turn the label and the answer into items, `normalise` gives the strings that are compared,
and `match` pairs the items. `page.score_page` runs these steps and computes the scores, with `teds` for
tables. `cdm` scores formulas. The quirks, Q1 to Q18, are named where they are reproduced, and listed in
docs/page-scoring.md.
"""

from ocrlab.scoring.pages.truth import flatten_page

__all__ = ["flatten_page"]
