"""The scorer against the official evaluator's figures on made-up pages, each of which tries one rule.

The figures are those of the unmodified evaluator (commit 147cd5a), run outside Docker. The pages on which
ocrlab differs are left out, and docs/page-scoring.md lists those differences.
"""

from pathlib import Path

import pytest

from ocrlab._util.files import read_jsonl
from ocrlab.scoring.pages.page import score_page

CASES = list(read_jsonl(Path(__file__).with_name("made_up_edges.jsonl")))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["page"]["page_info"]["image_path"])
def test_a_page_has_the_official_figures(case):
    row = score_page(case["page"], case["answer"]).row
    assert {name: row[name] for name in case["official"]} == pytest.approx(case["official"], abs=1e-9)
