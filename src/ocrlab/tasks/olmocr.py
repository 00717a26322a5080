"""The `olmocr` task runs yes-or-no tests on each PDF's Markdown, as olmOCR-Bench does."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode
from typing import TYPE_CHECKING, Any

from ocrlab._util.files import Row
from ocrlab.data.formats.base import LabelFormat
from ocrlab.records import Notice, Sample
from ocrlab.scoring.attempts import PAGE_BREAK, unpack
from ocrlab.scoring.group_mean import GROUPS, GroupMean
from ocrlab.scoring.metric import Metric, Rows, Term
from ocrlab.tasks.base import Defaults, ScoreSettings, Task, View
from ocrlab.tasks.olmocr_files import OlmocrBench

if TYPE_CHECKING:
    from ocrlab.scoring.olmocr.katex import Katex

OVERALL = GroupMean("overall", (Term("tests_passed", "tests_run", weight=100),), scale=1)
_TYPES = {
    "present": "文字存在",
    "absent": "文字不存在",
    "order": "順序",
    "table": "表格",
    "math": "公式",
    "baseline": "基本",
    "format": "格式",
    "footnote": "註腳",
}
# The cause of lost points, by the type of which most tests failed.
_FAULTS = {
    "present": "text_missing",
    "absent": "text_unwanted",
    "order": "order",
    "table": "table",
    "math": "formula",
}
# Each is a column that counts tests, and the code of a notice.
_COUNTED = {
    "blank_passes": (
        "Tests that a blank page passed: {count}. The official rules count them.",
        "空白頁通過的測試：{count} 項。官方規則會計入。",
    ),
    "unanswered_tests": (
        "Tests that failed because their page has no answer: {count}.",
        "因該頁沒有回答而未通過的測試：{count} 項。",
    ),
    "odd_table_tests": (
        "Table tests that failed on a page with a table whose spans clash or are too large: {count}.",
        "因頁面上的表格跨欄列衝突或過大而未通過的測試：{count} 項。",
    ),
    "search_limit_tests": (
        "Math tests that failed at the limit of the search over glyphs: {count}.",
        "因字符搜尋達到上限而未通過的公式測試：{count} 項。",
    ),
    "formula_limit_tests": (
        "Math tests that failed on a formula past the limits of typesetting: {count}.",
        "因公式超過排版上限而未通過的公式測試：{count} 項。",
    ),
    "rejected_math_passes": (
        "Math tests that any formula passes, since KaTeX rejects theirs or it has no glyph: {count}.",
        "因 KaTeX 無法排版或沒有字符、任何公式都能通過的測試：{count} 項。",
    ),
}
_REASONS = {
    "unanswered": ("The page has no answer.", "該頁沒有回答。"),
    "no_text": (
        "“{text}” is missing. The nearest is “{found}”.",
        "找不到「{text}」。最接近的是「{found}」。",
    ),
    "unwanted_text": (
        "“{text}” must be left out, but “{found}” is there.",
        "不應有「{text}」，卻有「{found}」。",
    ),
    "no_passage": ("“{text}” is missing.", "找不到「{text}」。"),
    "wrong_order": ("“{before}” must come before “{after}”.", "「{before}」應在「{after}」之前。"),
    "no_table": ("There is no table to hold “{cell}”.", "沒有表格，因此找不到「{cell}」。"),
    "no_cell": ("No table has the cell “{cell}”.", "表格中沒有「{cell}」這一格。"),
    "wrong_neighbour": (
        "For the cell “{cell}”, {relation} must be “{text}”, but is “{found}”.",
        "「{cell}」的 {relation} 應為「{text}」，實際為「{found}」。",
    ),
    "odd_table": (
        "“{cell}” was not found in its place; a table's spans clash or are too large.",
        "找不到位置正確的「{cell}」；有表格的跨欄列衝突或過大。",
    ),
    "not_blank": (
        "The page is blank, but has {count} letters and digits; {most} are allowed.",
        "該頁應為空白，卻有 {count} 個字元；上限為 {most}。",
    ),
    "no_letters": ("The answer has no letter or digit.", "回答中沒有任何文字或數字。"),
    "repeats": (
        "The answer ends in “{text}” more than {most} times.",
        "回答結尾重複「{text}」超過 {most} 次。",
    ),
    "disallowed_character": (
        "The answer has “{found}”. Chinese, Japanese and emoji are not allowed.",
        "回答含有「{found}」。不允許中文、日文與表情符號。",
    ),
    "no_formula": (
        "There is no delimited formula to hold {math}",
        "沒有任何以分隔符號標示的公式，找不到 {math}",
    ),
    "wrong_formula": (
        "No formula holds “{math}”. The nearest is “{found}”.",
        "找不到 {math}。最接近的是 {found}",
    ),
    "search_limit": ("The search reached its limit for {math}", "搜尋達到上限：{math}"),
    "formula_limit": ("A formula was too large to compare with {math}", "有公式過大，無法比對 {math}"),
    "no_format": ("“{text}” is not marked as {format}.", "「{text}」沒有標示為 {format}。"),
    "no_marker": ("There is no footnote mark {marker}.", "找不到註腳標記 {marker}。"),
    "not_before_marker": ("“{text}” is not before the mark {marker}.", "標記 {marker} 之前沒有「{text}」。"),
    "not_after_marker": ("“{text}” is not after the mark {marker}.", "標記 {marker} 之後沒有「{text}」。"),
}


@dataclass(frozen=True)
class OlmocrSettings(ScoreSettings):
    # Whether Chinese, Japanese and emoji fail the baseline tests that do not say.
    check_disallowed_characters: bool = True


def _score(samples: Sequence[Sample], predictions: Sequence[str], settings: OlmocrSettings) -> list[Row]:
    from ocrlab.scoring.olmocr.katex import Katex

    katex = Katex()
    return [_row(sample, text, settings, katex) for sample, text in zip(samples, predictions, strict=True)]


def _row(sample: Sample, prediction: str, settings: OlmocrSettings, katex: "Katex") -> Row:
    from ocrlab.scoring.olmocr.kinds import parse_test
    from ocrlab.scoring.olmocr.verdicts import Formulas, Page, judge

    formulas = Formulas(katex)
    pages = {
        number: [Page(attempt, formulas, settings.check_disallowed_characters) for attempt in attempts]
        for number, attempts in enumerate(unpack(prediction), 1)
    }
    verdicts, groups, failures = {}, {}, []
    counts: Counter[str] = Counter()
    shares = dict.fromkeys(_TYPES, 0.0)
    for group, written in sample.annotation["tests"].items():
        for test in (tests := list(map(parse_test, written))):
            verdict = judge(test, pages.get(test.page, []), formulas)
            verdicts[test.id] = not verdict.failure
            shares[test.type] += verdict.share
            counts[test.type] += 1
            counts["blank_passes"] += verdict.by_blank_page
            counts["rejected_math_passes"] += verdict.by_any_formula
            if verdict.failure:
                counts[f"{verdict.failure.code}_tests"] += 1
                failures.append({"id": test.id, "type": test.type, "page": test.page} | vars(verdict.failure))
        groups[group] = sum(verdicts[test.id] for test in tests), len(tests)
    row: Row = {"tests_passed": sum(verdicts.values()), "tests_run": len(verdicts)}
    row |= {
        name: json.dumps(value, ensure_ascii=False)
        for name, value in (("tests", verdicts), ("failed_tests", failures), (GROUPS, groups))
    }
    for name in _TYPES:
        row |= {f"{name}_passed": shares[name], f"{name}_run": counts[name]}
    row["fault"] = mode(map(_fault, failures)) if failures else None
    return {"overall": OVERALL.value([row]), **row, **{name: counts[name] for name in _COUNTED}}


def _fault(failure: Row) -> str:
    return "gave_up" if failure["code"] == "unanswered" else _FAULTS.get(failure["type"], "misread")


def _totals(rows: Rows) -> dict[str, int]:
    return {name: sum(row[name] for row in rows) for name in _COUNTED}


def _details(rows: Rows) -> dict[str, Any]:
    groups = {f"group={name}.overall": value for name, value in OVERALL.by_group(rows).items()}
    counts = {name: count for name, count in _totals(rows).items() if count}
    return groups | {"tests": sum(row["tests_run"] for row in rows), "blank_passes": 0} | counts


def _notices(rows: Rows) -> list[Notice]:
    return [Notice(name, {"count": count}) for name, count in _totals(rows).items() if count]


def _problems(samples: Sequence[Sample]) -> list[str]:
    from ocrlab.scoring.olmocr.katex import INSTALL, katex_script

    if "tests" not in samples[0].annotation:
        return ["the olmocr task needs tests: a .jsonl file of them, or a folder of such files"]
    groups = (group for sample in samples for group in sample.annotation["tests"].values())
    has_math = any(test["type"] == "math" for group in groups for test in group)
    return [INSTALL] if has_math and not katex_script() else []


def _merit(row: Row) -> float:
    return float(row["tests_passed"] / row["tests_run"])


_PROMPT = (
    "Write out this page as Markdown, in its natural reading order. Leave out headers, footers and page "
    "numbers. Write formulas as LaTeX between \\( \\) or \\[ \\], and tables as HTML. Add nothing."
)
_VIEW = View(
    merit=_merit,
    right_means=("Right means that all of the PDF's tests passed.", "「正確」指該 PDF 的測試全數通過。"),
    display="tests",
    title=("Tests on PDFs", "PDF 測試"),
    metric_titles={"pass_rate": ("Tests passed", "測試通過率")}
    | {f"{name}_rate": (f"{name.title()} tests", f"{word}測試") for name, word in _TYPES.items()},
    metric_meanings={
        "overall": (
            "The mean of the groups' shares of passed tests. Each file of tests is a group.",
            "各組測試通過率的平均；每個測試檔為一組。",
        )
    },
    notices=_COUNTED | {f"test_{code}": wording for code, wording in _REASONS.items()},
)

TASK = Task(
    name="olmocr",
    score=_score,
    headline=(OVERALL,),
    other=(
        Metric("pass_rate", (Term("tests_passed", "tests_run"),)),
        *(Metric(f"{name}_rate", (Term(f"{name}_passed", f"{name}_run"),)) for name in _TYPES),
    ),
    labels=LabelFormat(own=OlmocrBench()),
    settings=OlmocrSettings,
    defaults=Defaults(
        prompt=_PROMPT,
        options={"temperature": 0, "num_predict": 8000},
        layout="page",
        settings={"check_disallowed_characters": False},
    ),
    view=_VIEW,
    details=_details,
    notices=_notices,
    problems=_problems,
    reads="markdown",
    postprocess="raw",  # the official scorer cleans nothing, and `clean` would move its verdicts
    expected_flags=frozenset({"markup"}),
    page_break=PAGE_BREAK,
    timeout=1800,
    back_off=(5, 20),
)
