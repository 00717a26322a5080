import random
from collections import Counter

import pytest

from ocrlab.report.browser import prose
from ocrlab.report.diff import commonest, confusions, diff, excerpt


def test_a_diff_leads_from_the_label_to_the_prediction():
    rng = random.Random(0)
    for _ in range(500):
        label, prediction = (
            "".join(rng.choices("ab 𠮷田\n", k=rng.choice([0, 3, 9, 90, 1500]))) for _ in "ab"
        )
        counts, read, written = diff(label, prediction), 0, 0
        for kept, missing, added in zip(counts[::3], counts[1::3], counts[2::3], strict=True):
            assert label[read : read + kept] == prediction[written : written + kept] and missing + added
            read, written = read + kept + missing, written + kept + added
        assert label[read:] == prediction[written:]
    assert diff("中山路", "圖中是「中山路」") == [0, 0, 4, 3, 0, 1]


@pytest.mark.parametrize(
    ("label", "prediction", "pairs"),
    [
        ("𠮷田", "吉田", [("𠮷", "吉")]),
        ("臺灣銀行", "台湾銀行", [("臺", "台"), ("灣", "湾")]),
        ("牛肉麵", "看不清", []),
    ],
)
def test_confusions_are_characters_and_not_other_words(label, prediction, pairs):
    assert list(confusions(label, prediction, diff(label, prediction))) == pairs


def test_other_markup_is_no_confusion():
    label, prediction = "臺北 $$x$$ 和 <td>己</td>", r"台北 \[x\] 和 <th>已</th>"
    found = confusions(prose(label), prose(prediction), diff(label, prediction))
    assert list(found) == [("臺", "台"), ("己", "已")]


def test_a_tie_among_confusions_favours_no_model():
    one, other = Counter([("b", "x")]), Counter([("a", "x")])
    assert commonest([one, other], 1)[0][0] == commonest([other, one], 1)[0][0]


def test_an_excerpt_reaches_a_change_deep_in_a_long_text():
    before, after = "甲方" * 500, "乙方" * 500
    pieces = list(excerpt(f"{before}王建國{after}", f"{before}王建華{after}"))
    assert pieces[1:3] == [("missing", "國"), ("added", "華")] and pieces[0][1].endswith("王建")
    assert sum(len(text) for _, text in excerpt(before, after)) < 250
