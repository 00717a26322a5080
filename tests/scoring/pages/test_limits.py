"""Odd and looping answers get scores, and a page that meets a bound on the work says so."""

import random

import pytest
from support.page_cases import block, page, table

from ocrlab.scoring.pages import limits
from ocrlab.scoring.pages.page import score_page

SENTENCE = "The harbour opens at dawn and the boats leave one by one."
GRID = table(["fruit", "kilos"], ["plum", "12"])
PAGE = page(
    block("Harbour News", "header", order=None),
    block("Boats", "title"),
    SENTENCE,
    block(r"$$\begin{aligned} a &= b + 1 \\ c &= d - 2 \end{aligned}$$", "equation_isolated"),
    r"Here $a_1$ is the depth.",
    block(GRID, "table"),
)
PIECES = [
    *("$", "$$", r"\[", r"\]", r"\(", r"\)", "{", "}", "\\\\", "&", r"\text{", r"\quad", r"\tag", r"\frac"),
    *(
        r"\begin{cases}",
        r"\end{cases}",
        r"\begin{array}{l}",
        r"\end{array}",
        r"\begin{tabular}",
        r"\end{tabular}",
    ),
    *("<table>", "</table>", "<tr>", "<td>", '<td colspan="x">', "</td>", "<div>", "<![", "<!--", "<", "&#"),
    *(
        "|",
        "|\n",
        "---",
        "\n",
        "\n\n",
        " ",
        "```",
        "![",
        "](",
        "(1)",
        "\0",
        "①",
        "→",
        "港",
        "a = b + 1",
        "Boats",
    ),
    *(SENTENCE, GRID, "Harbour News"),
]


def test_any_answer_gets_scores_in_range():
    rng = random.Random(7)
    pages = [PAGE, PAGE, page(), page("---"), page(block("7", "page_number"), block("", "table"))]
    for _ in range(600):
        answer = "".join(rng.choices(PIECES, k=rng.randint(0, 25)))
        row = score_page(rng.choice(pages), answer).row
        shares = [row[name] for name in ("text_edit", "formula_edit", "order_edit", "surplus_share")]
        assert all(share is None or 0 <= share <= 1 for share in shares), answer
        assert row["teds"] is None or row["teds"] <= row["teds_s"] + 1e-9 <= 1 + 2e-9, answer


@pytest.mark.parametrize(
    "unit", [r"\[", r"\text{", "![a](", "<table>", "<div><a ", "| ", "the\n\n", "$x+1$ "]
)
def test_a_loop_after_the_text_leaves_its_score_alone(unit):
    row = score_page(page("Boats", SENTENCE), f"Boats\n\n{SENTENCE}\n\n{unit * 3000}").row
    assert (row["text_edit"], row["notes"]) == (0, "")


@pytest.mark.parametrize(
    ("limit", "note"),
    [
        ("RUN_WORK", "fallback_matcher"),
        ("ALIGNMENT_SEQUENCES", "formula_plan_skipped"),
        ("ALIGNMENT_WORK", "formula_plan_skipped"),
        ("TREE_NODE_PAIRS", "table_too_large"),
    ],
)
def test_a_bound_that_is_met_is_noted(monkeypatch, limit, note):
    answer = (
        f"The harbour opens at dawn\n\nand the boats leave one by one.\n\n$$a=b+1$$\n\n$$c=d-2$$\n\n{GRID}"
    )
    assert score_page(PAGE, answer).row["notes"] == ""
    monkeypatch.setattr(limits, limit, 0)
    row = score_page(PAGE, answer).row
    assert row["notes"] == note
    assert (row["formula_edit"], row["teds"]) == (0, 0 if limit == "TREE_NODE_PAIRS" else 1)
