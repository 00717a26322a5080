"""The `pages` task scores a whole page of Markdown as OmniDocBench does."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from ocrlab._util.files import Row
from ocrlab.data.formats.base import LabelFormat
from ocrlab.records import Notice, Sample
from ocrlab.scoring.metric import Metric, Rows, Term, mean
from ocrlab.scoring.pages.attributes import attribute_figures
from ocrlab.scoring.prediction import loops
from ocrlab.scoring.text import score_text
from ocrlab.tasks.base import Chart, Defaults, ScoreSettings, Task, View
from ocrlab.tasks.omnidocbench import OmniDocBench

# Each term is a mean over the pages that have such an element, so this is no mean of the pages' own Overall.
OVERALL = Metric(
    "overall",
    (Term("text_edit", weight=-100 / 3), Term("teds", weight=100 / 3), Term("cdm", weight=100 / 3)),
    offset=100 / 3,
    scale=1,
)
_FLAT_METRICS = ("em", "cm", "anls", "f1")
_GOOD_PAGE = 0.9
_BY_ATTRIBUTE = re.compile(r"(?:text|formula|table)\.[^=]*=")
_BY_KIND_OF_TABLE = re.compile(r"table\.(?:with_span|line|table_layout)=.*\.teds")


@dataclass(frozen=True)
class PageSettings(ScoreSettings):
    cdm: bool = True  # score formulas, where TeX is installed

    def conditions(self) -> dict[str, Any]:
        """Leaves out `cdm`, for which TeX's version stands. Without TeX it changes nothing."""
        return self.scorer_conditions()

    def environment(self) -> str | None:
        if not self.cdm:
            return None
        from ocrlab.scoring.pages.cdm import tex_version

        return tex_version() or ""


def _score(
    samples: Sequence[Sample], predictions: Sequence[str], settings: PageSettings
) -> list[dict[str, Any]]:
    from ocrlab.tasks.page_scores import score_pages

    if not (tex := settings.environment() or None):
        _say_why_no_cdm(settings.cdm)
    rows = score_pages([sample.annotation for sample in samples], predictions, tex, settings.cache)
    return [
        {"overall": OVERALL.value([row]), **row, **_unofficial(sample.text, prediction, settings.scorer)}
        for sample, prediction, row in zip(samples, predictions, rows, strict=True)
    ]


@cache  # once, however many models are scored
def _say_why_no_cdm(wanted: bool) -> None:
    missing = "they need TeX Live, which is missing (see docs/omnidocbench.md)"
    switched_off = "CDM is switched off, by `cdm: false` or --no-cdm"
    print(f"cdm and overall are not computed: {missing if wanted else switched_off}.", file=sys.stderr)


def _unofficial(flat_page: str, prediction: str, scorer: str) -> dict[str, float]:
    scores = score_text(flat_page, prediction, scorer)
    looped = loops(prediction) and not loops(flat_page)
    return {"looped": float(looped), **{f"unofficial_{name}": scores[name] for name in _FLAT_METRICS}}


def _details(rows: Rows) -> dict[str, Any]:
    # Only a server can tell that an answer was cut off, so answers from files have no such rate.
    truncated = [row["truncated"] for row in rows if row.get("truncated") is not None]
    return {
        "truncation_rate": sum(truncated) / len(truncated) if truncated else None,
        **{f"pages_with_{note}": count for note, count in _note_counts(rows)},
        **attribute_figures(score for row in rows for score in row["by_attribute"]),
    }


def _is_listed(figure: str) -> bool:
    """Leaves most of the figures by block attribute, of which there are over a hundred, to `--json`."""
    return not _BY_ATTRIBUTE.match(figure) or bool(_BY_KIND_OF_TABLE.fullmatch(figure))


def _notices(rows: Rows) -> list[Notice]:
    return [Notice(note, {"count": count}) for note, count in _note_counts(rows)]


def _note_counts(rows: Rows) -> list[tuple[str, int]]:
    return sorted(Counter(note for row in rows for note in row["notes"].split()).items())


def _problems(samples: Sequence[Sample]) -> list[str]:
    if "page" in samples[0].annotation:  # one file has one format
        return []
    return ["the pages task needs labels in OmniDocBench's JSON format; for plain text, use the text task"]


def _merit(row: Row) -> float:
    distances = ["text_edit", "order_edit"]
    if row["cdm"] is None:
        distances.append("formula_edit")
    abilities: list[float] = [1 - row[name] for name in distances if row[name] is not None]
    abilities += [row[name] for name in ("teds", "cdm") if row[name] is not None]
    return max(sum(abilities) / len(abilities), 0) if abilities else 1


def _is_good(row: Row) -> bool:
    return _merit(row) >= _GOOD_PAGE


_PROMPT = (
    "請將這一頁文件完整解析為 Markdown。依照原始閱讀順序保留所有可見文字；標題、段落、"
    "清單與程式碼請使用適當的 Markdown；表格請以能保留列、欄與合併儲存格結構的 HTM"
    "L table 輸出；行內公式與獨立公式請使用 LaTeX；不要描述圖片內容，不要加入解釋"
    "、前言、結語或 code fence，只輸出解析後的文件內容。"
)
_VIEW = View(
    charts=(
        Chart(
            "breakdown",
            metrics=("teds", "text_edit", "cdm"),
            title=("{metric} by kind, from our scorer", "依類型區分：{metric}（ocrlab 計算）"),
        ),
    ),
    merit=_merit,
    right=_is_good,
    right_means=(
        "Each model's figure is the mean of its text, table, formula and order scores on that page; "
        "right means at least 90.",
        "各模型的數字是該頁文字、表格、公式與順序分數的平均；達 90 分即視為「正確」。",
    ),
    display="rendered",
    unofficial=(
        "These figures come from ocrlab's scorer, not from the official evaluator. "
        "CDM and Overall are computed only with TeX, and with cdm switched on.",
        "這些數字由 ocrlab 計算，並非出自官方評測程式。CDM 與總分須安裝 TeX 並開啟 cdm 才會計算。",
    ),
    listed=_is_listed,
    also_scored=("formula_edit",),
)

TASK = Task(
    name="pages",
    score=_score,
    headline=(
        OVERALL,
        mean("text_edit", higher_is_better=False),
        mean("teds"),
        mean("cdm"),
        mean("order_edit", higher_is_better=False),
    ),
    other=(
        mean("teds_s"),
        mean("formula_edit", higher_is_better=False),
        mean("table_edit", higher_is_better=False),
        mean("surplus_share", higher_is_better=False),
        Metric("loop_rate", (Term("looped"),), higher_is_better=False, proportion=True),
        *(mean(f"unofficial_{name}", proportion=name in ("em", "cm")) for name in _FLAT_METRICS),
    ),
    labels=LabelFormat(own=OmniDocBench()),
    settings=PageSettings,
    stages=frozenset({"evaluate"}),
    defaults=Defaults(
        prompt=_PROMPT,
        options={"temperature": 1.0, "num_predict": 16384, "seed": 20260731},
        layout="page",
    ),
    view=_VIEW,
    details=_details,
    notices=_notices,
    problems=_problems,
    version=2,
    reads="markdown",
    expected_flags=frozenset({"markup"}),
    page_break="\n\n",
    timeout=1800,
    back_off=(5, 20),
)
