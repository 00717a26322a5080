"""Where `cut_loops` ends an answer, and what it leaves alone."""

from random import Random

import pytest
from support.needs import needs_shared
from support.page_cases import REFERENCE_SETS, reference

from ocrlab.scoring.loops import loop_end

PROSE = "".join(Random(0).choices("abcdefg hij 123\n", k=30_000))


@needs_shared
@pytest.mark.parametrize("folder", REFERENCE_SETS)
def test_no_real_answer_is_cut(folder):
    cases = [it["case"] for it in reference("cases.json", folder)]
    real = [case for case in cases if case.startswith(("model_", "wide_", "identity"))]
    answers = [text for case in real for text in reference(f"predictions/{case}.json", folder).values()]
    assert answers and not [text[:80] for text in answers if loop_end(text)]


@needs_shared
def test_each_long_loop_ends_within_3000_characters():
    for loop in reference("long_loops.json"):
        end = loop_end(loop["prefix"] + loop["unit"] * loop["repeat"])
        assert 0 < end - len(loop["prefix"]) <= 3000, loop["name"]


@pytest.mark.parametrize("first", [1, 95, 9990])
@pytest.mark.parametrize(
    "unit",
    [
        "{0}, ",
        "{0}. 第{0}條，罰 500 元\n",
        "<tr><td>{0}</td><td>Tea</td><td>1.5</td></tr>",
        "x_{{{0}}} + ",
        ".",
    ],
)
def test_a_loop_that_counts_is_cut(unit, first):
    text = PROSE[:777] + "".join(unit.format(number) for number in range(first, first + 4000))
    assert 777 < loop_end(text) <= 3777


def test_a_unit_of_any_length_is_cut_soon_after_its_third_time():
    random = Random(1)
    for length in [random.randrange(1, 900) for _ in range(30)] + [1500, 4000]:
        start = random.randrange(5000)
        end = loop_end(PROSE[:start] + PROSE[-length:] * (13_000 // length + 1))
        assert 2300 < end - start <= max(3000, 3 * length + 250)


@pytest.mark.parametrize(
    "row",
    [
        "<tr>" + "<td></td>" * 20 + "</tr>",
        "<tr><td>{0}</td><td>Name</td>" + '<td class="a"> </td>' * 4 + "</tr>\n",
        "| {0} |" + "   |" * 25 + "\n",
        "<ecel>" * 20 + "<nl>",
        "{0} " + "& " * 30 + "\\\\\n",
        "_" * 60 + "\n",
    ],
)
def test_a_blank_form_is_no_loop_unless_it_never_ends(row):
    assert loop_end("".join(map(row.format, range(100)))) is None
    assert loop_end("".join(map(row.format, range(1000)))) <= 24_250


def test_prose_and_a_table_of_figures_are_no_loop():
    random = Random(2)
    rows = (f"<tr><td>{number}</td><td>{random.randrange(100)}</td></tr>" for number in range(900))
    assert loop_end(PROSE) is loop_end("".join(rows)) is None
