"""Each official quirk on a small example, and the rules that the reference cases never meet."""

import pytest
from support.page_cases import block, page, table

from ocrlab.scoring.pages import flatten_page
from ocrlab.scoring.pages.items import ItemKind
from ocrlab.scoring.pages.match.formulas import rewrite_cases
from ocrlab.scoring.pages.normalise import normalise_formula, normalise_table, normalise_text
from ocrlab.scoring.pages.page import score_page
from ocrlab.scoring.pages.rows import formula_rows
from ocrlab.scoring.pages.split import split_markdown
from ocrlab.scoring.pages.teds import table_scores

FIRST = "The harbour opens at dawn and the boats leave one by one."
SECOND = "Prices fell by a tenth in March, says the weekly bulletin."
GRID = table(["fruit", "kilos"], ["plum", "12"])


def scores(record, answer):
    return score_page(record, answer).row


def contents(markdown, kind=ItemKind.TEXT):
    return [item.content for item in split_markdown(markdown).of_kind(kind)]


def teds(truth, predicted):
    return table_scores(normalise_table(truth), normalise_table(predicted))


def test_q1_text_loses_slash_n_and_punctuation_but_keeps_case_and_width():
    assert normalise_text("And/not, Ａ_b ①!") == "AndotＡ_b1"


def test_short_inline_formulas_are_spelt_out_and_never_as_the_date():
    assert normalise_text(r"let $\alpha \today$ be \(\ensuremath{x}\beta\)") == "letαbeβ"


def test_q2_formulas_are_cleaned_by_substring():
    assert normalise_formula(r"$$\frac{a}{c} \rightarrow \mathbf{X} \tag{3}$$") == r"\fracaarrowx"


def test_q3_an_escaped_angle_bracket_opens_a_tag():
    # As libxml2 2.9.14 reads them: the next cell closes a `b`, and falls inside an unknown element.
    assert teds(table(["a", "2"]), table(["a&lt;b", "2"])) == pytest.approx((1 - (2 / 3) / 4, 1))
    assert teds(table(["a", "2"]), table(["a&lt;LOD", "2"])).teds_s == pytest.approx(1 - 1 / 4)
    assert teds(table(["p0.05 R&amp;D"]), table(["p&lt;0.05 R&amp;D"])).teds == pytest.approx(
        1 - (1 / 10) / 2
    )


def test_q4_paragraph_offsets_leave_out_the_separators():
    items = split_markdown("ab\n\ncd\n\n$$x=1$$").items
    assert [(item.content, item.start) for item in items] == [("ab", 0), ("cd", 2), (r"\[x=1\]", 8)]


def test_q5_a_table_that_is_cut_off_is_text():
    cut = GRID.removesuffix("</table>")
    assert contents(cut) == [cut]
    assert scores(page(block(GRID, "table")), cut)["teds"] == 0
    assert contents(f"{cut}\n\n{GRID}", ItemKind.TABLE) == [GRID]


def test_q6_two_currency_signs_make_a_formula():
    assert contents(r"from \$5 - to \$6", ItemKind.FORMULA) == [r"\[5 - to \\]"]


def test_q7_one_blank_line_stops_single_newlines_from_splitting():
    assert contents("a\nb\nc") == ["a", "b", "c"]
    assert contents("a\r\nb\r\n\r\nc") == ["a\nb", "c"]


def test_q8_a_date_in_a_cell_is_a_formula():
    assert contents(table(["2019-01-02", "plum"]), ItemKind.FORMULA) == [r"\[ 2019-01-02 \]"]


def test_q9_a_pipe_table_loses_cells_with_a_colon_and_the_line_above():
    answer = "Opening hours\n| day | from |\n|---|---|\n| Monday | 9:30 |\n\nAfter"
    assert contents(answer) == ["After"]
    assert teds(table(["day", "from"], ["Monday"]), *contents(answer, ItemKind.TABLE)).teds == 1


def test_q10_a_first_row_loses_its_leading_group():
    assert formula_rows(r"\begin{aligned}{a}+b\\c\end{aligned}") == ("+b", "c")


def test_q11_a_rule_shifts_the_starts_of_later_items():
    record = page(FIRST, block(GRID, "table"), block(table(["x"]), "table"), SECOND)
    body = f"{GRID}\n\n{table(['x'])}\n\n"
    plain, ruled = (scores(record, f"{FIRST}\n\n{rule}{body}{SECOND}") for rule in ("", "---\n\n"))
    assert plain["text_edit"] == ruled["text_edit"] == 0
    assert (plain["order_edit"], ruled["order_edit"]) == (1 / 4, 2 / 4)


def test_q12_a_perfect_page_with_a_table_has_an_order_error():
    row = scores(page(FIRST, block(GRID, "table")), f"{FIRST}\n\n{GRID}")
    assert (row["text_edit"], row["teds"], row["order_edit"]) == (0, 1, 1 / 2)


def test_q13_surplus_is_free_but_for_its_own_share():
    row = scores(page(FIRST, SECOND), f"{FIRST}\n\n{SECOND}" + f"\n\n{SECOND}" * 8)
    assert row["text_edit"] == row["order_edit"] == 0
    assert row["surplus_share"] == pytest.approx(0.8, abs=0.01)


def test_q15_markup_in_cells_raises_teds_s():
    assert teds(table(["a"]), table(["a", "b"])).teds_s == pytest.approx(1 - 1 / 3)
    assert teds(table(["a"]), table(["<b>a</b>", "b"])).teds_s == pytest.approx(1 - 1 / 4)


def test_split_merged_and_swapped_paragraphs():
    halves = FIRST.replace(" and ", "\n\nand ")
    assert scores(page(FIRST, SECOND), f"{halves}\n\n{SECOND}")["text_edit"] == 0
    assert scores(page(FIRST, SECOND, "End"), f"{FIRST} {SECOND}\n\nEnd")["text_edit"] == 0
    swapped = scores(page(FIRST, SECOND), f"{SECOND}\n\n{FIRST}")
    assert (swapped["text_edit"], swapped["order_edit"]) == (0, 1)


def test_side_text_and_ignored_blocks_are_not_scored():
    record = page(block("Harbour News", "header", order=None), FIRST, block(SECOND, ignore=True))
    assert scores(record, FIRST)["text_edit"] == scores(record, f"Harbour News\n\n{FIRST}")["text_edit"] == 0
    assert scores(record, f"{FIRST}\n\n{SECOND}")["surplus_share"] == 0


def test_linked_blocks_are_one_and_the_page_flattens_in_order():
    link = {"source_anno_id": 4, "target_anno_id": 2, "relation_type": "truncated"}
    blocks = block("7", "page_number", order=None), "Be", "Middle", "gin", block("Top", "header", order=None)
    assert flatten_page(page(*blocks, relations=[link])) == "Top\n\nBegin\n\nMiddle\n\n7"


def test_a_formula_matches_however_its_rows_are_grouped():
    record = page(block(r"$$\begin{aligned} a &= b + 1 \\ c &= d - 2 \end{aligned}$$", "equation_isolated"))
    result = score_page(record, "$$a = b + 1$$\n\n$$c = d - 2$$")
    assert result.row["formula_edit"] == 0
    assert result.formulas == [(r"\[a &= b + 1\]", r"\[a = b + 1\]"), (r"\[c &= d - 2\]", r"\[c = d - 2\]")]


@pytest.mark.parametrize(
    ("formula", "formulas", "captions"),
    [
        (r"(12) \qquad x = y", [r"\[ x = y \]"], ["(12)"]),
        (r"x = y \quad \text{by the lemma}", [r"\[ x = y \]"], ["by the lemma"]),
        (r"x = y \; (by the first lemma).", [r"\[ x = y \]"], ["(by the first lemma)."]),
        (r"x = y \text{by the lemma}", [r"\[x = y \text{by the lemma}\]"], []),
        (r"1+2=3 \qquad 4+5=9", [r"\[ 1+2=3 \]", r"\[ 4+5=9 \]"], []),
    ],
)
def test_numbers_and_captions_leave_a_formula(formula, formulas, captions):
    assert (contents(f"$${formula}$$", ItemKind.FORMULA), contents(f"$${formula}$$")) == (formulas, captions)


@pytest.mark.parametrize(
    ("latex", "rows"),
    [
        (r"a \\[2pt] b", ("a", "b")),
        (r"\begin{gathered} a \\ b \end{gathered} , \quad (1.2)", ("a", "b ,")),
        (r"\begin{cases} a \\ \Rightarrow b \end{cases}", ("a", r"\Rightarrow b")),
        (r"\begin{cases} a & x \\ b & y \end{cases}", ()),
        (r"\begin{array}{cc} a & b \\ c & d \end{array}", ()),
        (r"\left\{ \begin{array}{l} a \\ b \end{array} \right.", ()),
    ],
)
def test_which_formulas_are_cut_into_rows(latex, rows):
    assert formula_rows(latex) == rows


def test_cases_in_an_argument_become_an_array():
    cases = r"\begin{cases} a \\ b \end{cases}"
    assert rewrite_cases(cases) == cases
    assert (
        rewrite_cases(rf"{cases} \implies c")
        == r"\left\{ \begin{array}{l} a \\ b \end{array} \right. \implies c"
    )


def test_wrappers_around_text_go():
    assert contents('<div align="center">One<br>two<style>p {}</style></div>') == ["One\ntwo"]
    assert contents("```markdown\n\\section*{Head}\n\n![photo](a.png)\n```") == ["Head"]


def test_a_latex_table_scores_nothing_and_is_noted():
    row = scores(page(block(GRID, "table")), r"\begin{tabular}{ll} fruit & kilos \\ plum & 12 \end{tabular}")
    assert (row["teds"], row["notes"]) == (0, "latex_table")


@pytest.mark.parametrize("caption", [r"\text{(Triangle inequality)}", "(by the second law)"])
@pytest.mark.parametrize("stop", ["", "."])
def test_a_caption_is_cut_off_its_formula_with_or_without_a_full_stop(caption, stop):
    record = page(block("$$a+b=c$$", "equation_isolated"))
    assert score_page(record, rf"$$a+b=c \quad {caption}{stop}$$").row["formula_edit"] == 0
