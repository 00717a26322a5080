from pathlib import Path

from analysis.made import right_on, text_result
from lxml import html

from ocrlab.analysis.compare import NamedResult, compare
from ocrlab.records import Notice
from ocrlab.report.html import write_effects_page


def page_of(pairs, **options):
    write_effects_page(path := Path("effects.html"), "<i>Plan</i>", compare(pairs), **options)
    return html.fromstring(path.read_text(encoding="utf-8"))


def test_the_forest_plot_has_a_row_for_each_variant():
    base = NamedResult("baseline", right_on("m", [n < 50 for n in range(100)]))
    variants = {"more": 90, "less": 10, "same": 50}
    penalty = "options.repeat_penalty"
    pairs = [
        (
            base,
            NamedResult(name, right_on("m", [n < right for n in range(100)], **{penalty: right})),
        )
        for name, right in variants.items()
    ]
    page = page_of(pairs, language="zh-TW")
    dots = page.xpath("//figure[.//h4 = 'EM ↑']//circle")
    assert [dot.get("class") for dot in dots] == ["better", "worse", "identical"]
    more, less, same = (float(dot.get("cx")) for dot in dots)
    assert less < same < more and abs((more - same) - (same - less)) < 1e-6
    assert "+40.00" in page.text_content()
    assert "options.repeat_penalty 沒有改變任何回答。有些 Ollama" in page.text_content()


def test_one_pair_shows_its_metrics_and_examples_unless_it_is_a_summary():
    a = NamedResult("a", text_result("a", ["王建國"] * 2, ["<u>王</u>", "王建國"], prompt="讀王建國"))
    b = NamedResult("b", text_result("b", ["王建國"] * 2, ["王建國"] * 2, prompt="讀"))
    page = page_of([(a, b)])
    assert len(page.xpath("//circle")) == 5 and page.xpath("//td/ins/text()") == ["<u>", "</u>"]
    assert page.xpath("//td/del/text()") == ["建國"]
    assert page.findtext(".//h1") == "<i>Plan</i>" and not page.xpath("//u")
    assert "王" not in page_of([(a, b)], summary_only=True).text_content()


def test_one_sides_notices_are_translated_and_a_summary_withholds_unknown_ones():
    a, b = (NamedResult(name, right_on(name, [True, False])) for name in "ab")
    b.result.manifest.notices.extend(
        [Notice("gpu_share", {"share": 40}), Notice("text", {"text": "scan-1.png"})]
    )
    assert "scan-1.png" in page_of([(a, b)]).text_content()
    summary = page_of([(a, b)], language="zh-TW", summary_only=True).text_content()
    assert "b：模型只有 40% 載入 GPU。" in summary and "另有例外" in summary and "scan-1" not in summary
