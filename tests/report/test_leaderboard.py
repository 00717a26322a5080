import re
from dataclasses import replace

from analysis.made import right_on

from ocrlab.records import Notice, Official
from ocrlab.report.leaderboard import leaderboards


def test_the_leaderboard_marks_ties_and_notices():
    runs = [
        right_on(name, [1] * right + [0] * (100 - right)) for name, right in [("c", 50), ("a", 90), ("b", 88)]
    ]
    runs[0].manifest.notices.append(Notice("text", {"text": "It ran on the CPU."}))
    text = leaderboards({"words": runs})
    assert re.findall(r"(?m)^(\d=?) +(\w) ", text) == [("1=", "a"), ("1=", "b"), ("3", "c")]
    assert "90.00 [82.6, 94.5]" in text and runs[0].signature in text
    assert "a can't be told apart from b." in text and "c: It ran on the CPU." in text


def test_the_leaderboard_sets_our_figures_beside_official_ones():
    official = Official("image@sha256:00", ours={"em": 0.505, "cm": None}, difference={"em": 0.005}, notes={})
    text = " ".join(leaderboards({"words": [replace(right_on("m", [1, 0]), official=official)]}).split())
    assert "1 m * 50.00 [" in text and "ours 50.50 (+0.50) - " in text and "* By the official" in text
