import json
import re
from itertools import permutations
from random import Random

import pytest
from fuzzysearch import find_near_matches
from support.needs import SHARED, needs_shared

from ocrlab.scoring.olmocr import glyphs, katex
from ocrlab.scoring.olmocr.glyphs import Glyph, Glyphs, holds
from ocrlab.scoring.olmocr.kinds import parse_test
from ocrlab.scoring.olmocr.text import near_start, normalise
from ocrlab.scoring.olmocr.verdicts import Formulas, Page

KATEX = katex.Katex()
SPANS = (
    '<table><tr><th colspan="2">Year</th><th>Note</th></tr>'
    '<tr><td rowspan="0">A</td><td>b<br>c</td><td>x<!-- y --></td></tr><tr><td>d</td></tr></table>'
)
CLASH = '<table><tr><td>a</td><td rowspan="3">b</td></tr><tr><td colspan="2">c</td></tr></table>'
HUGE = '<table><tr><td colspan="999999999">a</td></tr></table>'


def why(answer, kind, **fields):
    test = parse_test({"pdf": "a.pdf", "page": 1, "id": "t", "type": kind} | fields)
    failure = Page(answer, Formulas(KATEX), True).run(test)
    return failure and failure.code


def test_normalising():
    assert normalise("**a**<br>__b__ <i>c</i> “d” – 2*3*4 *e\nf* ") == 'a b c "d" - 234 *e f* '


@pytest.mark.parametrize(
    ("answer", "kind", "fields", "code"),
    [
        ("one two", "present", {"text": "TWO"}, "no_text"),
        ("one two", "present", {"text": "TWO", "case_sensitive": None}, None),
        ("one two three", "absent", {"text": "two", "first_n": 3, "last_n": 5}, None),
        ("\n", "absent", {"text": "two words"}, "unwanted_text"),
        ("", "present", {"text": "two words"}, "no_text"),
        ("|Weight|\n|1|", "table", {"cell": "Weiaht", "max_diffs": 1}, "no_cell"),  # rounding breaks the tie
        ("beta alpha", "order", {"before": "alpha", "after": "beta"}, "wrong_order"),
        ("beta alpha beta", "order", {"before": "alpho", "after": "beta", "max_diffs": 1}, None),
        (SPANS, "table", {"cell": "d", "left": "A", "up": "b c", "top_heading": "Year"}, None),
        (SPANS, "table", {"cell": "x", "top_heading": "Year"}, "wrong_neighbour"),
        (CLASH, "table", {"cell": "a"}, "odd_table"),
        (HUGE, "table", {"cell": "a"}, "odd_table"),
        (CLASH + HUGE + SPANS, "table", {"cell": "Note", "down": "x"}, None),
        ("|a|\n|b|", "table", {"cell": "a", "ignore_markdown_tables": True}, "no_table"),
        ("x" + "ab" * 30, "baseline", {}, None),
        ("x" + "ab" * 31, "baseline", {}, "repeats"),
        ("臺北", "baseline", {}, "disallowed_character"),
        ("...", "baseline", {}, "no_letters"),
        ("![a cat](c.png)", "baseline", {"max_length": 0}, "not_blank"),
        ("![a cat](c.png)", "baseline", {"max_length": 0, "max_length_skips_image_alt_tags": True}, None),
        ("<STRONG>big</STRONG>", "format", {"text": "big", "format": "bold"}, None),
        ("**big**", "format", {"text": "big", "format": "italic"}, "no_format"),
        ("[^1]: a note", "footnote", {"marker": "1"}, "no_marker"),
        ("law¹² holds", "footnote", {"marker": "12", "appears_after_marker": "holds"}, None),
        ("law¹² holds", "footnote", {"marker": "12", "appears_before_marker": "holds"}, "not_before_marker"),
        (r"\(\frac{a+b}{2}\)", "math", {"math": "a + b"}, None),
        ("$a+b+c$", "math", {"math": "b + c"}, None),
        ("$a_2+b^1=c$", "math", {"math": "a^2+b_1=c"}, None),
        (r"\[\frac{b}{a}\]", "math", {"math": r"\frac{a}{b}"}, "wrong_formula"),
        ("$x$", "math", {"math": "x", "ignore_dollar_delimited": True}, "no_formula"),
        ("$y$", "math", {"math": r"\nosuch"}, None),
        ('$x\0 y$ $x"); throw 1; //\\$', "math", {"math": "{x}"}, "wrong_formula"),
        (r"$\def\a{\a\a}\a$", "math", {"math": "x"}, "wrong_formula"),
        (r"$\gdef\a{x}$ $\a$", "math", {"math": "x"}, "wrong_formula"),
        pytest.param(f"${'{' * 9000}x{'}' * 9000}$", "math", {"math": "x"}, "formula_limit", id="deep"),
        pytest.param(f"${'x+' * 11000}$", "math", {"math": "x"}, "formula_limit", id="long"),
    ],
)
def test_a_verdict_and_its_reason(answer, kind, fields, code):
    assert why(answer, kind, **fields) == code


@pytest.mark.parametrize(("limit", "value"), [("MAX_SECONDS", 0.001), ("MAX_MEMORY", 3 * 2**20)])
def test_the_engine_is_held_to_its_limits_and_recovers(monkeypatch, limit, value):
    engine = katex.Katex()
    with monkeypatch.context() as patch, pytest.raises(katex.FormulaLimitError):
        patch.setattr(katex, limit, value)
        engine.typeset("x^2+" * 4000 + "1")
    assert engine.typeset("x").mathml == "<mrow><mi>x</mi></mrow>"


def test_the_search_ends_at_its_limit(monkeypatch):
    assert why("$1+1+1+1$", "math", math="1+1+1") is None
    monkeypatch.setattr(glyphs, "MAX_STEPS", 5)
    assert why("$1+1+1+1$", "math", math="1+1+1") == "search_limit"


def test_the_search_agrees_with_trying_every_assignment():
    def allowed(formula, test, given):
        return all(
            formula.characters[choice] == test.characters[place]
            and all(
                other is None
                or (
                    beside is not None
                    and (
                        beside == given[other]
                        if other < place
                        else formula.characters[beside] == test.characters[other]
                    )
                )
                for other, beside in zip(test.neighbours(place), formula.neighbours(choice), strict=True)
            )
            for place, choice in enumerate(given)
        )

    rng, seen = Random(0), set()
    spots = [(x, y) for x in (0, 10, 20) for y in (0, 4, 10)]
    for _ in range(300):
        formula, test = (
            Glyphs([Glyph(rng.choice("aab"), *it) for it in rng.sample(spots, n)]) for n in (6, 3)
        )
        seen.add(wanted := any(allowed(formula, test, given) for given in permutations(range(6), 3)))
        assert holds(formula, test) == wanted
    assert seen == {True, False}


def test_the_first_and_last_occurrence_are_those_of_fuzzysearch():
    rng = Random(0)
    for _ in range(300):
        wanted, text = ("".join(rng.choices("abc", k=size)) for size in (rng.randint(4, 10), 60))
        starts = [match.start for match in find_near_matches(wanted, text, max_l_dist=2)] or [None]
        assert [near_start(wanted, text, 2, last=last) for last in (False, True)] == [starts[0], starts[-1]]


def test_no_command_of_katex_draws_a_digit_or_small_letter_that_its_name_lacks():
    commands = set(re.findall(r"\\(\\[a-zA-Z]+)", katex.katex_script().read_text("utf-8")))
    drawn = {latex: KATEX.typeset(latex) for latex in (f"{command}{{7}}{{8}}" for command in commands)}
    assert sum(map(bool, drawn.values())) > 700
    assert not [latex for latex, typeset in drawn.items() if typeset and not katex.may_hold(latex, typeset)]
    assert why(r"$\def\a{7}\a\a$", "math", math="77") is None


@needs_shared
def test_glyphs_lie_where_the_browser_put_them():
    errors = []
    for case in json.loads((SHARED / "data/olmocr-bench/formulas.json").read_bytes()):
        typeset = KATEX.typeset(case["latex"])
        assert (typeset is None) == (case["mathml"] is None)
        if typeset:
            assert sorted(typeset.mathml) == sorted(case["mathml"])  # the attributes' order differs
            assert katex.may_hold(case["latex"], typeset)
            ours = typeset.glyphs.all
            for glyph, (character, x, y) in zip(ours, case["glyphs"], strict=True):
                assert glyph.character == character
                errors.append(max(abs(glyph.x - ours[0].x - x), abs(glyph.y - ours[0].y - y)))
    assert sum(error < 1 for error in errors) > 0.9 * len(errors)  # kerning moves the rest
