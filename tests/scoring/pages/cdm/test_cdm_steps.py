"""The steps of CDM that need no TeX."""

import random

import numpy as np
import pytest
from support.needs import needs_shared
from support.page_cases import REFERENCE_SETS
from support.page_cases import reference as read_reference

from ocrlab.scoring.pages.cdm import tex_version
from ocrlab.scoring.pages.cdm.colours import colour, make_safe
from ocrlab.scoring.pages.cdm.dvi import Drawing
from ocrlab.scoring.pages.cdm.inputs import variants
from ocrlab.scoring.pages.cdm.match import canonical, draws, score
from ocrlab.scoring.pages.cdm.tokens import UnreadableError, tokenise


@pytest.fixture(params=REFERENCE_SETS)
def reference(request):
    return read_reference("elements/cdm.jsonl", request.param)


def row_of(tokens, step=40):
    boxes = [(7 + step * place, 7, 27 + step * place, 27) for place in range(len(tokens))]
    return Drawing(list(tokens), boxes, (step * len(tokens) + 14, 34))


@needs_shared
def test_the_official_boxes_give_the_official_scores(reference):
    def drawing(render):
        return Drawing(render["tokens"], render["boxes"], tuple(render["size"] or (0, 0)))

    scores = [score(drawing(row["gt_render"]), drawing(row["pred_render"])) for row in reference]
    assert scores == [row["cdm"] for row in reference]


@needs_shared
def test_the_official_strings_are_typeset(reference):
    for row in reference:
        truth, guesses = variants(row["gt"], row["pred"])
        assert (truth, guesses[0] if guesses else "") == (row["gt_cdm"], row["pred_cdm"])


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("x^2_i", "x _ { i } ^ { 2 }"),
        ("f''", r"f ^ { \prime \prime }"),
        (r"\dfrac12", r"\frac { 1 } { 2 }"),
        (r"\text{a b}", r"\mathrm { a ~ b }"),
        (r"\sum\limits_i", r"\sum _ { i }"),
        (r"\lim\dots", r"\operatorname* { l i m } . . ."),
        (r"\operatorname{s i n}", r"\mathrm { s i n }"),
        (r"\left ( \big [ \right .", r"\left( \big[ \right."),
        (r"\color{red}a\hspace{1 em}50\% b % c", r"a \hspace{1em} 5 0 \% b"),
        ("x=面积", r"x = \text { 面 积 }"),
        (r"\begin{pmatrix}a&b\\\end{pmatrix}", r"\left( \begin{array}{ll} { a } & { b } \end{array} \right)"),
        (r"\begin{align*}a&=b\end{align*}", r"\begin{array}{rl} { a } & { { } = b } \end{array}"),
        (r"\left(a+b c\%", r"\left(a+b c<PERCENTAGETOKEN>"),
    ],
)
def test_tokens(text, tokens):
    assert " ".join(tokenise(text)) == tokens


def test_only_tokens_with_ink_of_their_own_get_a_colour():
    coloured = colour(tokenise(r"\sqrt[3]{\mathbf{x}}\,\phantom{y}^2"))
    assert coloured.tokens == {"0,0,15": r"\sqrt", "0,0,30": "3", "0,0,45": "x", "0,0,60": "2"}


@pytest.mark.parametrize("text", [r"\frac{a}", r"{\hat}", r"\hat " * 5000 + "x"], ids=["one", "none", "deep"])
def test_a_formula_without_its_arguments_is_unreadable(text):
    with pytest.raises(UnreadableError):
        colour(tokenise(text))


def test_a_matrix_is_also_tried_tidied():
    stacked = r"\begin{array}{l} {\begin{bmatrix}{\mathbf{a}}&b&\\\end{bmatrix}} \\ {x} \end{array}"
    assert variants("$$y$$", stacked) == ("y", [stacked, r"\begin{bmatrix} a & b \end{bmatrix} \qquad x"])


def test_only_the_fenced_part_of_a_prediction_counts():
    assert variants(r"\[a \tag{1}\]", "So:\n```latex\n$b$\n```\nDone") == ("a", ["b"])


@pytest.mark.parametrize(
    ("token", "form"),
    [(r"\left(", "("), (r"\Big\lbrace", r"\{"), (r"\bigcup", "p"), (r"\varphi", r"\phi"), ("x", "x")],
)
def test_canonical_forms(token, form):
    assert canonical(token) == form


@pytest.mark.parametrize(
    ("token", "safe"),
    [
        (r"\alpha\\input\,", r"\alpha\\input\,"),
        (r"\input{a}", r"\undefined {a}"),
        (r"\begin{input}", r"\begin{undefined}"),
        (r"\end{document}", r"\end{undefined}"),
        ("^^5cinput", "^ ^5cinput"),
    ],
)
def test_only_drawing_commands_reach_tex(token, safe):
    assert make_safe(token) == safe


@pytest.mark.parametrize("count", [3, 4, 57, 5800])
def test_draws_are_those_of_numpys_choice(count):
    generator = np.random.default_rng(2026)
    chosen = [generator.choice(count, 2, replace=False) for _ in range(500)]
    assert (np.sort(draws(count).T) == np.sort(chosen)).all()


def test_a_token_far_from_its_place_does_not_count():
    truth = row_of("abcdefghij")
    moved = truth._replace(boxes=[*truth.boxes[:-1], (7, 200, 27, 220)])
    assert score(truth, moved) == 0.9


def test_scores_count_the_right_tokens_at_any_scale():
    generator = random.Random(1)
    for _ in range(20):
        tokens = [str(number) for number in range(generator.randint(3, 30))]
        wrong = generator.randrange(len(tokens))
        guess = row_of([*tokens[:wrong], "?", *tokens[wrong + 1 :]], step=41)
        assert score(row_of(tokens), guess) == round(1 - 1 / len(tokens), 3)


def test_without_tex_there_is_no_version(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert tex_version() is None
