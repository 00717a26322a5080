"""OmniDocBench v1.6 end-to-end scores, equal to the official evaluator's, quirks included.

A page goes through `truth` and `split` (both sides become items), `normalise`, `match`, and then the scores:
`teds`, `order`, `cdm`. `page.score_page` runs those steps and `batch.score_pages` does it for many pages.
The quirks, Q1 to Q18, are named where they live and listed in docs/page-scoring.md.
"""

from ocrlab.scoring.pages.truth import flatten_page

__all__ = ["flatten_page"]
