"""The report as a file. What it does in a browser is in test_report_in_chromium.py."""

import json
import re
from dataclasses import asdict, replace
from pathlib import Path

import pytest
from lxml import html
from support.commands import refusal

from ocrlab.cli import ocrlab
from ocrlab.params import load_params
from ocrlab.pipeline.results import load_results
from ocrlab.records import Grade, Notice, Official
from ocrlab.report import browser
from ocrlab.report.html import INDEX, write_report
from ocrlab.stages import report


def read(path=INDEX):
    return html.fromstring(Path(path).read_text(encoding="utf-8"))


def section(page, name):
    return page.get_element_by_id(name)


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def table_rows(element):
    return [[words(cell) for cell in row] for row in element.find(".//tbody")]


def rewritten(change=lambda result: result, language="en", summary_only=False):
    params = load_params()
    results = {name: [*map(change, runs)] for name, runs in load_results().items()}
    write_report(path := Path("again.html"), params, results, language, summary_only)
    return read(path)


def test_the_leaderboard_gives_scores_intervals_and_signatures(two_models):
    page = read()
    best, second = table_rows(section(page, "words/leaderboard"))
    signature = json.loads(Path("data/scores/words/vlm.json").read_text())["manifest"]["signature"]
    # The intervals are Wilson's for 5 and 3 of 6.
    assert best[:3] == ["vlm", "≈ 1", "83.33 43.65–96.99"] and best[-1] == f"ollama {signature}"
    assert second[:3] == ["other", "≈ 1", "50.00 18.76–81.24"]
    assert "can't tell it apart from other" in words(section(page, "words/leaderboard"))
    assert section(page, "words/charts").xpath(".//h4/text()")[:3] == [
        "Samples that lose points of EM, by cause",
        "Wrong answers, by kind of error",
        "Score against latency",
    ]
    assert page.xpath("//figure[.//h4 = 'EM']//tr[th = '招牌 (2)']/td/text()") == ["100", "0.0"]
    assert ["肉 → 内 U+8089 → U+5185", "1", "0", "1"] in table_rows(section(page, "words/confusions"))
    assert "請讀出王建國的字" in words(section(page, "words/conditions"))

    assert not page.xpath(
        "//*[@src] | //*[@href][not(starts-with(@href, '#'))][@href != 'data:,'] | //b[. = '海報']"
    )
    before = INDEX.read_bytes()
    report.run()
    assert INDEX.read_bytes() == before


def test_a_model_added_to_the_list_joins_it(workspace):
    workspace.run_stages()
    workspace.set({"run.models": ["vlm", "other"], "report.language": "zh-TW"})
    workspace.run_stages()
    page = read()
    assert [row[0] for row in table_rows(section(page, "words/leaderboard"))] == ["vlm", "other"]
    assert page.get("lang") == "zh-TW" and "排行榜" in words(page.body)


def test_a_summary_holds_nothing_of_the_documents(two_models):
    private = [
        "牛肉麵",
        "𠮷",
        "台灣",
        "肉",
        "scan-",
        "private-folder",
        "招牌",
        "地點",
        "王建國",
        "data:image",
        "window.ran",
    ]
    ocrlab(["report", "--summary-only", "summary.html"], standalone_mode=False)
    two_models.set({"report.summary_only": True})
    report.run()
    text = INDEX.read_text(encoding="utf-8")
    assert text == Path("summary.html").read_text(encoding="utf-8")
    assert [word for word in private if word in text] == []
    assert len(read().xpath("//script")) == 1 and "83.33" in text

    def with_notice(result):
        return replace(
            result, manifest=result.manifest.with_notices([Notice("text", {"text": "scan-1.png"})])
        )

    assert "scan-1.png" in words(section(rewritten(with_notice), "words/leaderboard"))
    withheld = words(rewritten(with_notice, summary_only=True))
    assert "scan-1.png" not in withheld and "only the full report gives" in withheld
    assert "ends in .html" in refusal("report", "params.yaml")


def test_notices_and_other_conditions_are_marked_where_the_figures_are(two_models):
    def odd(result):
        if result.model == "vlm":
            return result
        manifest = replace(
            result.manifest.with_conditions(server_version="0.1"),
            notices=[Notice("gpu_share", {"share": 40})],
            engineering=replace(result.manifest.engineering, truncation_unknown=6),
        )
        return replace(result, manifest=manifest)

    page = rewritten(odd, "zh-TW")
    notes = [words(note) for note in section(page, "words/leaderboard").find_class("warnings")[0]]
    assert any(re.fullmatch(r"†\d other · 模型只有 40% 載入 GPU。", note) for note in notes)
    assert any("other" in note and "server_version" in note for note in notes)
    vlm, other = table_rows(section(page, "words/engineering"))
    assert "†" in other[0] and (vlm[3], other[3]) == ("0", "—")
    assert "other †" in page.xpath("//svg//text/text()")


def test_names_and_pages_get_their_own_views(documents):
    defence = asdict(Grade("known_names", 0.01, 0.05, 0, 100, 20, 1, 80, 4))
    Path("data/guards").mkdir(exist_ok=True)
    Path("data/guards/names.json").write_text(json.dumps({"vendor": [defence]}))
    page = rewritten()
    assert {"CER against NRR", "Wrong names, by kind of error"} <= {
        *section(page, "names/charts").xpath(".//h4/text()")
    }
    assert table_rows(section(page, "names/defences"))[0][2:] == ["1.00", "5.00", "0"]
    assert section(page, "names/defences").xpath(".//svg")
    assert "Its NRR is 50.00 (" in words(page.find_class("verdict")[0])
    assert section(page, "names/slices").xpath(".//option/text()")[:2] == ["CER", "NRR"]
    board = words(section(page, "pages/leaderboard"))
    assert "Overall was not computed" in board and "not from the official evaluator" in board

    official = Official("image@sha256:00", {"teds": 0.5}, {"teds": -0.002}, {})
    board = words(section(rewritten(lambda result: replace(result, official=official)), "pages/leaderboard"))
    assert "ours 50.00 (−0.20)" in board and "not from the official evaluator" not in board

    summary = html.tostring(rewritten(summary_only=True), encoding="unicode")
    assert not re.search("王建|收件人|合計|標題|documents/", summary)


@pytest.mark.parametrize("most", [6, 4])
def test_it_says_what_it_left_out_to_stay_small(two_models, monkeypatch, most):
    monkeypatch.setitem(browser.BUDGETS, "line", browser.Budget(2000, 2000, 1, 7000))
    monkeypatch.setattr(browser, "MOST_SAMPLES", most)
    page = rewritten()
    kept = len(page.get_element_by_id("words/pictures").text.split())
    left_out = section(page, "words/samples").find(".//pre").text.split()
    assert 0 < kept < most == kept + len(left_out)
    assert "scan-3.png" not in left_out  # the worst read
    assert f"{len(left_out)} of {most} pictures are left out" in words(page.body)
    assert ("holds 4 of the 6 samples" in words(page.body)) == (most == 4)
