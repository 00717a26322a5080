import json
from random import Random

import numpy as np
import pytest
from analysis.made import text_result

from ocrlab import compare
from ocrlab.analysis.causes import Losses, cause_of, split_gap
from ocrlab.analysis.stats.tally import Tally
from ocrlab.scoring.prediction import flag_answer
from ocrlab.tasks import get_task, task_names


@pytest.mark.parametrize(
    ("answer", "flags", "cause"),
    [
        ("抱歉，我無法辨識。", [], "gave_up"),
        ("", [], "gave_up"),
        ("", ["truncated"], "cut_off"),
        ("臺灣牛肉" * 9, ["truncated"], "looped"),
        ("臺灣", ["truncated"], "cut_off"),
        ("臺灣牛肉你是一個專業的", ["truncated"], "wrapped"),
        ("**臺灣牛肉**", [], "wrapped"),
        ("台湾牛肉", [], "script"),
        ("臺灣牛內", [], "look_alike"),
        ("停車場", [], "misread"),
    ],
)
def test_each_wrong_answer_has_one_cause(answer, flags, cause):
    (row,) = text_result("m", ["臺灣牛肉"], [answer]).rows
    assert cause_of(row | {"flags": row["flags"] + flags}) == cause


@pytest.mark.parametrize(
    ("label", "answer", "cause"),
    [
        ("23", "1230", "misread"),
        ("A", "Cat", "misread"),
        ("23", "共23元", "wrapped"),
        ("Open", "It says OPEN.", "wrapped"),
    ],
)
def test_part_of_a_longer_number_or_word_is_not_a_right_answer(label, answer, cause):
    assert cause_of(text_result("m", [label], [answer]).rows[0]) == cause


def test_the_examples_show_the_largest_cause():
    labels, answers = ["藥局"] * 9, [""] * 4 + ["是藥局"] * 5
    found = compare(text_result("a", labels, labels), text_result("b", labels, answers))
    assert [example.cause for example in found.examples] == ["wrapped"] * 3


@pytest.mark.parametrize("name", task_names())
def test_the_parts_add_up_to_the_gap_on_every_metric(name):
    task, random = get_task(name), Random(0)
    for metric in (*task.headline, *task.other):
        tallies, losses = [], []
        for _ in "ab":
            rows = [
                {"label": "甲", "prediction": "乙", "flags": random.choice([[], ["loop"], ["refusal"]])}
                | {"by_group": json.dumps({random.choice("xy"): [random.randint(0, 3), 3]})}
                | {term.denominator: random.randint(0, 9) for term in metric.terms}
                | {term.numerator: random.choice([None, 0, 1, random.random(), 7]) for term in metric.terms}
                for _ in range(60)
            ]
            tallies.append(Tally(metric, rows, np.arange(60)))
            losses.append(Losses(tallies[-1], rows))
        gap = tallies[1].value - tallies[0].value
        assert sum(part.delta for part in split_gap(*losses)) == pytest.approx(gap, abs=1e-9)


def test_an_echo_that_was_cut_short_is_flagged():
    assert flag_answer("屏東縣校外會你是一個專業的", "屏東縣校外會") == ["prompt_echo"]
    assert flag_answer("Taipei Transcribe th", "Taipei", "Transcribe the text in the image.") == [
        "prompt_echo"
    ]
    assert flag_answer("妳說你是一個專業的", "他說你是一個專業的") == []
    assert flag_answer("藥局你", "藥局") == []
