"""Labels with values only, unsure verdicts, overrules, and what `check` makes of them."""

import json
import re
from collections import Counter
from pathlib import Path
from random import Random

import pytest
from support.needs import SHARED, needs_shared

from ocrlab import score
from ocrlab.analysis.check import check_result, read_thresholds
from ocrlab.errors import UserError
from ocrlab.records import Sample
from ocrlab.report.tables import verdict_text
from ocrlab.scoring.explain import explain
from ocrlab.scoring.names.document import count_characters
from ocrlab.scoring.names.fields import read_fields, readings_of
from ocrlab.tasks import get_task

TASK = get_task("names")
TEXT = "甲方：王建國\n乙方：李淑芬\n租金：1,200元"
SWAPPED = "甲方：李淑芬\n乙方：王建國\n租金：1,200元"
RENAMED = "Lessor: 李淑芬\nLessee: 王建國\n租金：1,200元"
FIELDS = [
    {"name": "a", "kind": "person", "value": "王建國"},
    {"name": "b", "kind": "person", "value": "李淑芬"},
    {"name": "rent", "kind": "amount", "value": "1,200"},
]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scored(*answers):
    rows = [{"image": f"{number}.png", "text": TEXT, "fields": FIELDS} for number in range(len(answers))]
    Path("labels.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return score("labels.jsonl", answers)


def values_only(answer, **settings):
    sample = Sample("a.png", "", {}, {"fields": FIELDS})
    assert TASK.problems([sample]) == []
    return TASK.score([sample], [answer], TASK.settings_from(settings))


def verdicts(rows):
    return [reading["verdict"] for reading in readings_of(rows[0])]


def checked(result, **thresholds):
    return check_result(result, read_thresholds("thresholds", TASK, thresholds)).judgements


def test_values_alone_give_no_cer_and_say_that_a_swap_goes_unseen():
    rows = values_only(SWAPPED)
    assert verdicts(rows) == ["right"] * 3 and TASK.summarise(rows)["cer"] is None
    assert [notice.code for notice in TASK.notices(rows)] == ["only_present"]
    assert "swapped" in TASK.doubt(TASK.headline[1], rows).caveat


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (TEXT.replace("建國", "建華"), ["wrong", "right", "right"]),
        (TEXT.replace("建國", "建國華"), ["unsure", "right", "right"]),
        (TEXT.replace("1,200", "11,200"), ["right", "right", "wrong"]),
        ('{"a": "李淑芬", "b": "王建國", "rent": 1200}', ["wrong", "wrong", "right"]),
    ],
)
def test_values_alone_show_what_they_can(answer, expected):
    assert verdicts(values_only(answer)) == expected


def test_a_template_s_captions_show_a_swap():
    Path("t.yaml").write_text("a: {after: 甲方}\nb: {after: 乙方}\nrent: {after: 租金, kind: amount}")
    rows = values_only(TEXT, template="t.yaml")
    assert verdicts(rows) == ["right"] * 3 and not TASK.notices(rows)
    assert verdicts(values_only(SWAPPED, template="t.yaml")) == ["wrong", "wrong", "right"]
    assert verdicts(values_only(RENAMED, template="t.yaml")) == ["unsure", "unsure", "right"]


def test_check_passes_only_if_it_would_with_the_unsure_counted_wrong():
    result = scored(*[TEXT] * 80, *[RENAMED] * 20)
    assert (result.metrics["nrr"], result.metrics["nrr_unsure"]) == (0, 0.2)
    assert verdict_text(checked(result, nrr="10%")) == "undecided: it hangs on the unsure fields"
    assert verdict_text(checked(result, nrr="40%")) == "pass"
    assert verdict_text(checked(scored(*[SWAPPED] * 50, RENAMED), nrr="10%")) == "fail"


def test_thresholds_take_the_accuracy_of_a_kind_or_a_field_and_kinds_of_error():
    result = scored(*[TEXT] * 50, *[SWAPPED] * 50)
    found = checked(result, accuracy_kind_amount="90%", accuracy_field_a="90%", errors_swapped="10%")
    assert [(one.value, one.verdict) for one in found] == [(1, "pass"), (0.5, "fail"), (0.5, "fail")]
    assert all(one.interval.low < one.interval.high for one in found)
    with pytest.raises(UserError, match="accuracy_field_z was not computed"):
        checked(result, accuracy_field_z="90%")


def test_an_overrule_holds_for_its_answer_alone():
    before = scored(RENAMED)
    key = readings_of(before.rows[0])[0]["key"]
    Path("overrules.txt").write_text(f"# checked against the scan\r\n{key} Wrong\r\n", encoding="utf-8-sig")
    after = scored(RENAMED)
    assert verdicts(after.rows) == ["wrong", "unsure", "right"] and after.metrics["nrr"] == 1
    assert after.signature != before.signature
    assert "overruled" in [notice.code for notice in after.manifest.notices]
    assert verdicts(scored(RENAMED + "。").rows) == ["unsure", "unsure", "right"]
    Path("overrules.txt").write_text(f"{key} fine")
    with pytest.raises(UserError, match=r"overrules\.txt: line 1"):
        scored(RENAMED)


def test_unordered_edits_and_spans_agree_with_a_plain_count():
    random = Random(0)
    for _ in range(300):
        label, answer = ("".join(random.choices("甲乙丙𠮷 \n\u3000", k=random.randrange(30))) for _ in "ab")
        ours, theirs = (Counter("".join(text.split())) for text in (label, answer))
        edits = max((ours - theirs).total(), (theirs - ours).total())
        assert count_characters(label, answer, "strict")["unordered_edits"] == edits
        if spans := tuple(found.span() for found in re.finditer(r"甲\s*乙", label)):
            (field,) = read_fields(label, {"fields": [{"name": "a", "kind": "person", "value": "甲 乙"}]})
            assert field.spans == spans


def test_the_unordered_cer_forgives_order_but_no_lost_or_added_text():
    assert scored("\n".join(reversed(TEXT.splitlines()))).metrics["cer_unordered"] == 0
    assert scored(TEXT[1:]).metrics["cer_unordered"] == scored(TEXT + "整").metrics["cer_unordered"] > 0


def test_rows_of_the_first_release_have_verdicts():
    stored = [
        {"name": "a", "kind": "person", "value": "王", "found": "", "error": it} for it in (None, "left_out")
    ]
    assert verdicts([{"fields": json.dumps(stored)}]) == ["right", "wrong"]


def test_lenient_compares_a_label_of_marks_strictly():
    result = score(["+/-", "？！", "+/-"], ["", "。", "+/-"], scorer="lenient")
    assert [row["em"] for row in result.rows] == [0, 0, 1]


@pytest.mark.parametrize(
    ("label", "reading", "is_script"),
    [
        ("理髮廳", "理發廳", False),
        ("头发", "頭發", False),
        ("皇后", "皇後", False),
        ("頭髮", "头发", True),
        ("裡面", "裏面", True),
    ],
)
def test_a_character_that_only_shares_a_simplified_form_is_no_other_script(label, reading, is_script):
    assert (explain(label, reading) == "script") == is_script


@needs_shared
def test_the_reported_cases():
    folder, found = SHARED / "data/reported/fields", {}
    for name, scorer in (("strict", "strict"), ("lenient", "lenient"), ("wrapped_value", "strict")):
        for row in score(
            folder / f"{name}.labels.jsonl", folder / f"{name}.answers.jsonl", scorer=scorer
        ).rows:
            found[row["image"].removesuffix(".png")] = {
                it["error"] or it["verdict"] for it in readings_of(row)
            }
    assert found.pop("miss_swap_values_only") == {"unsure"}
    assert found["miss_swap_cells"] == found["miss_swap_signatures"] == {"swapped"}
    assert found["miss_digit_set_apart"] == {"extra_text"}
    assert (found["kind_dropped_name"], found["kind_case_only"]) == ({"left_out"}, {"case"})
    for name, outcomes in found.items():
        is_right = name.startswith(("fa_", "typed_")) or name == "a"
        assert outcomes == {"right"} if is_right else outcomes.isdisjoint({"right", "unsure"}), name
