import json

import pytest
from support.needs import SHARED, needs_shared

from ocrlab.scoring.postprocess import postprocess
from ocrlab.scoring.prediction import flag_answer
from ocrlab.scoring.text import score_text


@needs_shared
@pytest.mark.parametrize("file", ["cases.jsonl", "cases-2.jsonl"])
def test_agrees_with_the_studys_scorers(file):
    lines = (SHARED / "data/short-text" / file).read_text(encoding="utf-8").rstrip().split("\n")
    assert len(lines) > 300
    for case in map(json.loads, lines):
        for profile, expected in case["postprocess"].items():
            prediction, _ = postprocess(case["response"], profile)
            assert prediction == expected["prediction"], (profile, case["response"])
            for scorer in ("strict", "lenient"):
                scores = score_text(case["text"], prediction, scorer)
                assert {name: scores[name] for name in expected[scorer]} == pytest.approx(expected[scorer])


@pytest.mark.parametrize(
    ("answer", "profile", "prediction", "steps"),
    [
        (" 藥局\r\n", "none", "藥局", ["line_ends", "trim"]),
        ('```\n"藥局"\n```', "minimal", "藥局", ["fenced_block", "straight_quotes"]),
        ("<think>招牌</think>答案", "aligned", "答案", ["thinking"]),
        ("招牌</think>文字：「答案」", "aligned", "答案", ["thinking", "leading_label", "quotes"]),
        ('[{"text": "藥"}, "局"]', "aligned", "藥局", ["json_array"]),
        ("100000", "aligned", "10", ["repeats"]),
        ("<think>\n</think>\n# Cafe\u0301", "page", "# Cafe\u0301", ["reasoning"]),
    ],
)
def test_profiles_record_the_steps_that_fired(answer, profile, prediction, steps):
    assert postprocess(answer, profile) == (prediction, steps)


@pytest.mark.parametrize(
    ("label", "prediction", "scorer", "expected"),
    [
        ("高雄", "高雌", "strict", {"em": 0, "anls": 0.5, "f1": 0.5, "cer": 0.5}),
        ("停車場", "停", "strict", {"cm": 0, "anls": 0, "similarity": 1 / 3}),
        ("停車場", "停", "lenient", {"cm": 1}),
        ("台北", "台 北。", "lenient", {"em": 1}),
        ("", "", "strict", {"em": 1, "cm": 1, "anls": 1, "f1": 1, "cer": 0}),
        ("", "無", "strict", {"cm": 0, "cer": 1}),
        ("", "", "lenient", {"em": 1, "cm": 0}),
    ],
)
def test_scores(label, prediction, scorer, expected):
    scores = score_text(label, prediction, scorer)
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("answer", "flags"),
    [
        ("藥房", []),
        (" \n", ["empty"]),
        ("<|im_end|>\n<|endoftext|>", ["control_tokens"]),
        ("藥局\n請仔細觀察圖片", ["prompt_echo"]),
        ("Read the text in this image.", ["prompt_echo"]),
        ("抱歉，我無法辨識這張圖片。", ["refusal"]),
        ("<p>藥局</p>", ["markup"]),
        ("<think>還在想", ["thinking"]),
        ("藥局" + "的" * 40, ["loop"]),
        ("".join(f"{number}. 藥局\n" for number in range(30)) + "3", ["loop"]),
        ("".join(f"{number}. {chr(0x4E00 + number)}\n" for number in range(30)), []),
        ("光電式安全裝置\n" * 3, ["loop"]),
        ("100000", []),
    ],
)
def test_flags(answer, flags):
    assert flag_answer(answer, "藥局", "Read the text in this image.") == flags


def test_what_the_sign_itself_says_is_not_flagged():
    assert flag_answer("抱歉 今日公休", "抱歉今日公休") == []
