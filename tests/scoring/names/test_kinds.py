from datetime import date, timedelta
from random import Random

import pytest

from ocrlab.scoring.names.document import read_document
from ocrlab.scoring.names.fields import read_fields
from ocrlab.scoring.names.kinds import compare

CASES = [
    ("amount", "1250.5", "NT$1,250.50", "right"),
    ("amount", "12000", "新臺幣壹萬貳仟元整", "right"),
    ("amount", "1250.50", "1.250,50 €", "right"),
    ("amount", "-50", "(50.00)", "right"),
    ("amount", "12,000", "1.2萬", "right"),
    ("amount", "0", "0.00", "right"),
    ("amount", "0.50", ".50", "right"),
    ("amount", "12.00", "1200", "wrong"),
    ("amount", "1200", "-1200", "wrong"),
    ("amount", "-1200", "1200", "wrong"),
    ("amount", "1,200", "1.200", "wrong"),
    ("amount", "12000", "12.000", "unsure"),
    ("amount", "12.000", "12", "unsure"),
    ("amount", "12.000", "Rp 12.000", "right"),
    ("amount.", "12000", "12,000", "right"),
    ("amount", "US$12", "NT$12", "wrong"),
    ("amount", "1.2萬", "1.2", "wrong"),
    ("amount", "65.20", "65,20", "unsure"),
    ("date", "2024-05-02", "民國113年5月2日", "right"),
    ("date", "2024-05-02", "113/05/02", "right"),
    ("date", "2024-05-02", "二〇二四年五月二日", "right"),
    ("date", "2024-05-02", "May 2, 2024", "right"),
    ("date", "2024-05-02", "2 MAY 2024", "right"),
    ("date", "2024-05-02", "中華民國 113 年 5 月 2 日", "right"),
    ("date", "2024-05-02", "1130502", "right"),
    ("date", "2024-05-02", "Thursday, 2nd May, 2024", "right"),
    ("date", "2024-05-02", "2024-05-02 10:38", "right"),
    ("date", "2024-05-25", "25/05/2024", "right"),
    ("date", "09/01/2019", "9-1-2019", "right"),
    ("date", "2019-01-09", "09/01/2019", "unsure"),
    ("date", "2024/1/12", "2024/11/2", "wrong"),
    ("date", "2012.10", "2012.1", "wrong"),
    ("date", "2024-05-02", "112年5月2日", "wrong"),
]


def verdict(kind, value, answer, text, scorer):
    fields = read_fields(text, {"fields": [{"name": "it", "kind": kind, "value": value}]})
    return read_document(text, fields, answer, scorer)[0][0]["verdict"]


@pytest.mark.parametrize("scorer", ["strict", "lenient"])
@pytest.mark.parametrize(("kind", "value", "written", "expected"), CASES)
def test_a_value_is_compared_by_kind_in_any_answer(kind, value, written, expected, scorer):
    page = "收據\n內容：{}\n謝謝".format
    for answer in (f'{{"it": "{written}"}}', page(written)):
        for text in (page(value), ""):
            assert verdict(kind, value, answer, text, scorer) == expected, (answer, text)


def test_only_lenient_forgives_case_and_neither_forgives_a_vowel_sign():
    assert [compare("person", "ANN LEE", "Ann Lee", it) for it in ("strict", "lenient")] == ["wrong", "right"]
    assert compare("person", "राम", "रामा", "lenient") == "wrong"


def test_a_day_equals_itself_in_each_notation_and_never_the_next():
    rng = Random(0)
    for _ in range(100):
        day = date(2012, 1, 1) + timedelta(rng.randrange(9000))
        for written in (f"{day:%Y/%m/%d}", f"{day:%d %b %Y}", f"{day.year - 1911}年{day.month}月{day.day}日"):
            assert compare("date", str(day), written) == "right"
            assert compare("date", str(day + timedelta(1)), written) == "wrong"
