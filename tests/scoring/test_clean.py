"""`clean` converts each model's format, whole or cut off, and leaves any other answer as it is."""

import json
import re
from pathlib import Path
from random import Random

import pytest
from support.needs import REPO, SHARED, needs_shared
from support.page_cases import reference

from ocrlab import score
from ocrlab.scoring.postprocess import postprocess

TABLE = (
    '<table><tr><td rowspan="2" colspan="2">Pier</td><td>A &amp; B</td></tr><tr><td>&lt;5%</td></tr>'
    "<tr><td>x</td><td>y</td><td></td></tr></table>"
)
OTSL = "<ched>Pier<lcel><ched>A & B<nl><ucel><xcel><fcel><5%<nl><fcel>x<fcel>y<nl>"
TABULAR = r"""\begin{tabular} {|l|p{2cm}|c|} \hline
\multicolumn {2}{|c|} {\multirow{2}{*}{\textbf{Pier}}} & A \& B \\ \cline{3-3}
\multicolumn{2}{c}{} & <5\% \\[2pt] x & {\bf y} & \\ \hline
\end{tabular}"""
PAGE = f"# Tides\n\nLow at 6 & 18\n\n{TABLE}\n\n$$\nh<2\n$$"
LOC, BOX = "<loc_1><loc_2><loc_30><loc_40>", "[[1, 2, 30, 40]]"
BLOCKS = list(zip(("title", "text", "table", "equation"), PAGE.split("\n\n"), strict=True))
DOTS = [("Title", "# Tides"), ("Text", "Low at 6 & 18"), ("Table", TABLE), ("Formula", "h<2")]
MINERU = [
    {"type": "text", "text": "Tides", "text_level": 1},
    {"type": "image", "img_path": "a.jpg"},
    {"type": "table", "table_body": TABLE, "table_caption": ["Low at 6 & 18"]},
    {"type": "equation", "text": "$$\nh<2\n$$"},
]
META = {"primary_language": "en", "is_rotation_valid": True, "rotation_correction": 0, "is_table": False}
PAGES = [
    (
        "doctags",
        f"<doctag><title>{LOC}Tides</title>\n<picture>{LOC}<logo></picture><otsl>{LOC}{OTSL}"
        f"<caption>{LOC}Low at 6 & 18</caption></otsl><formula>h<2</formula></doctag>",
    ),
    ("dots_layout", json.dumps([{"bbox": [1, 2, 3, 4], "category": c, "text": t} for c, t in DOTS])),
    ("mineru_content_list", json.dumps([item | {"page_idx": 0} for item in MINERU], indent=1)),
    ("olmocr_json", json.dumps(META | {"natural_text": PAGE})),
    ("olmocr_front_matter", "---\n" + "".join(f"{k}: {v}\n" for k, v in META.items()) + f"---\n{PAGE}"),
    ("deepseek_grounding", "".join(f"<|ref|>{n}<|/ref|><|det|>{BOX}<|/det|>\n{t}\n\n" for n, t in BLOCKS)),
    ("deepseek_grounding", "".join(f"{name}{BOX}\n{text}\n\n" for name, text in BLOCKS)),
    (
        "chandra_html",
        '<div data-bbox="[1, 2, 3, 4]" data-label="Text">\n<h1>\nTides</h1><p>Low at <b>6</b> &amp; 18</p>'
        f'<img alt="a > b"/>{TABLE}<math display="block">h&lt;2</math></div>',
    ),
    (
        "qwen_html",
        '```html\n<html><body><h1 data-bbox="1,2,3,4">Tides</h1><div class="chart"><div>Bars</div></div>'
        f'<p>Low at 6 & 18</p>{TABLE}<div class="formula"><img/><div>h<2</div></div></body></html>\n```',
    ),
    ("qwen_markdown", f"```markdown\n{PAGE}\n```".replace(TABLE, f"<!-- Table (1, 2, 3, 4) -->\n{TABULAR}")),
    ("mathpix_headings", PAGE.replace("# Tides", "\\title{\nTides\n}").replace(TABLE, TABULAR)),
    ("otsl_tables", PAGE.replace(TABLE, OTSL)),
    ("nanonets_tags", "<img>A boat</img>\n" + PAGE.replace("Low at", "<signature>Low at</signature>")),
    ("nougat_missing_pages", f"{PAGE}\n\n[MISSING_PAGE_FAIL:2]"),
]
BY_FIELD = '{"name": "王建國", "category": "Text", "bbox": [1, 2, 3, 4]}'


@pytest.mark.parametrize(("step", "answer"), PAGES)
def test_a_page_becomes_markdown_or_plain_text(step, answer):
    prediction, steps = postprocess(answer, "clean")
    assert (prediction, steps[0]) == (PAGE, step)
    assert postprocess(answer, "clean", "text")[0] == "Tides\nLow at 6 & 18\nPier A & B\n<5%\nx y\nh<2"


@pytest.mark.parametrize(("step", "answer"), PAGES)
def test_a_page_cut_off_anywhere_keeps_what_is_whole(step, answer):
    second_block = max(answer.index("Pier"), answer.index("Low"))
    for length in range(len(answer)):
        prediction = postprocess(answer[:length], "clean")[0]
        if length > second_block and step not in ("otsl_tables", "nougat_missing_pages"):
            assert prediction.startswith("# Tides"), length
            assert not re.search(r"<\||loc_|cel>|bbox|page_idx|multi|\[\[|<div", prediction), length


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("<think>a</think>\n<answer><|begin_of_box|>b<|end_of_box|></answer>", "b"),
        ("It says a.\n</think>\n\nb", "b"),
        ("a◁/think▷b", "b"),
        ("<|channel>thought\na<channel|>b", "b"),
        ("<think>a</think><think>c", ""),
        ("◁think▷b", ""),
        ("<|channel>thought\nb", ""),
        (f"<think>a</think>{BY_FIELD}", BY_FIELD),
        ("a<|LOC_1|><|LOC_2|>\nb<|LOC_3|><|LO", "a\nb"),
        ("a(10,20),(300,80)b(10,90),(300,150)c(10,1", "a\nb\nc"),
        (f"<|ref|>a<|/ref|><|det|>{BOX}<|/det|>\n<|ref|>title<|/ref|><|det|>{BOX}<|/det|>", "a\ntitle"),
        (f"<|ref|>image<|/ref|><|det|>{BOX}<|/det|>", ""),
        ('[{"bbox_2d": [1, 2, 3, 4], "text_content": "a"}, {"bbox_2d": [1', "a"),
        ("<|box_start|>1 2 3 4<|box_end|><|ref_start|>text<|ref_end|><|rotate_up|>", ""),
        (f"<doctag><section_header_level_1>{LOC}a <title> b</section_header_level_1>", "a <title> b"),
        ("<doctag><inline><text>a</text><code><_C_>b</code></inline><text>c</text>", "a b\nc"),
        (f"{LOC}a\n{LOC}b", "a\nb"),
        (f"<doctag><text>{LOC}a</text></doctag><|end_of_text|>", "a"),
        (f"<doctag><text>{LOC}a</text><end_of_utterance>", "a"),
        (f"<doctag><handwritten_text>{LOC}a</handwritten_text>", "a"),
        ("a<｜end▁of▁sentence｜>", "a"),
        ("<answer>a</answer><|im_end|>\n", "a"),
        (f" text{BOX}\na", "a"),
        ("I(10,20),(13,80)b(10,90),(300,150)", "I\nb"),
        ('[{"bbox": [1, 2, 3, 4], "category": "Formula", "text": "\\\\(a\\\\)"}]', "a"),
        ('<table data-bbox="1 2 3 4"><caption>a</caption><tr><td>b</td></tr></table>', "a\nb"),
        ("\\begin{tabular}{cc}\\begin{tabular}{c}a\\\\b\\end{tabular} & $5 \\\\ $6 & c", "a b $5\n$6 c"),
    ],
)
def test_marks_around_short_text_are_removed(answer, expected):
    assert postprocess(answer, "clean", "text")[0] == expected


LOOKALIKES = [
    *(
        "Write <think> and </think> around it.",
        "End with `</think>`.",
        "<fcel> starts a cell",
        "<text>a</text>",
    ),
    *("從(100,200),(300,400)到(500,600),(700,800)。", "P(0,0),(10,10) and Q(20,20),(30,30) are corners"),
    *("Corners are `<|LOC_1|><|LOC_2|>` here.", "It ends with <|im_end|>", "<img>\nis void.\n\nSo is br."),
    f"See:\n```\n<|ref|>text<|/ref|>{BOX}\n```\nb",
    *("See:\n```\n<!-- Image (1, 2, 3, 4) -->\n```", f"- See:\n  ```\n  {OTSL}\n  ```"),
    *("Points (1,2),(3,4)", "A(1,2),(3,4)", "grid[[1, 2, 3, 4]]", "Use <|ref|> and <|LOC_1|> here."),
    *("Use \\begin{tabular}{c} here.", f"See:\n```\n{TABULAR}\n```\n", "---\ntitle: a\n---\nb"),
    *("<html><body><p>a</p></body></html>", "```markdown\n# a\n```", BY_FIELD, '[{"text": "a"}]', TABLE),
]


@pytest.mark.parametrize("answer", LOOKALIKES)
def test_text_that_only_looks_like_a_format_stays(answer):
    assert postprocess(answer, "clean", "text") == (answer, [])


def test_ordinary_text_stays_byte_for_byte():
    rng = Random(0)
    pieces = [*'臺a1 \n\r\t<>[]{}()|\\$#*&,"`\u0301', "<b>", "text", "think", "---", "```", "<nl>", TABLE]
    for _ in range(3000):
        answer = "".join(rng.choices(pieces, k=rng.randrange(30)))
        assert postprocess(answer, "clean", "text") == (answer, [])


def test_spliced_formats_never_raise():
    rng = Random(0)
    for _ in range(1500):
        (_, first), (_, second) = rng.choices(PAGES, k=2)
        answer = first[: rng.randrange(len(first))] + second[rng.randrange(len(second)) :]
        prediction, steps = postprocess(answer, "clean", "text")
        assert steps or prediction == answer


@pytest.mark.parametrize("profile", ["raw", "none", "minimal", "aligned", "page", "clean"])
@pytest.mark.parametrize(
    "marks", [("◁think▷", "◁/think▷"), ("<|channel>thought\n", "<channel|>"), ("<think>", "")]
)
def test_reasoning_is_never_searched_for_a_name(tmp_path, profile, marks):
    field = {"name": "payee", "kind": "person", "value": "紀硯嵩"}
    labels = tmp_path / "labels.jsonl"
    labels.write_text(json.dumps({"image": "1.png", "text": "領款人：紀硯嵩", "fields": [field]}))
    answer = f"{marks[0]}領款人：紀硯嵩\n{marks[1]}領款人：紀硯松"
    assert score(labels, [answer], postprocess=profile).metrics["field_accuracy"] == 0


def test_a_profile_that_does_not_convert_counts_the_formats():
    labels, answers = ["a", "b"], [f"<doctag><text>{LOC}a</text>", "b"]
    raw, clean = score(labels, answers, postprocess="raw"), score(labels, answers)
    assert (raw.metrics["em"], clean.metrics["em"]) == (0.5, 1)
    assert re.search(r": 1\..*`clean`", raw.manifest.notices[0].text())
    assert not clean.manifest.notices


@needs_shared
@pytest.mark.parametrize(
    "kind",
    [
        *(
            "answer-wrappers",
            "chandra-html",
            "deepseek-grounding",
            "doctags",
            "dots-layout-json",
            "otsl-table",
        ),
        *("markdown-dialects-control", "mathpix-latex-tables", "mineru-content-list", "nanonets-tags"),
        *("olmocr-front-matter", "qwen-html", "qwen-markdown-latex-tables", "spotting-coordinates"),
        "thinking-dialects-hide-wrong-name",
    ],
)
def test_reported_pairs_score_alike(kind):
    folder = SHARED / "data/reported" / kind
    metrics = score(next(folder.glob("labels.*")), next(folder.glob("native*")), no_cdm=True).metrics
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))["cases"][0]["expect"]
    expected.pop("cdm", None)
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-6)


@needs_shared
def test_real_deepseek_answers_score_as_the_makers_converted_ones(tmp_path):
    for name, answer in reference("predictions/model_deepseek_raw.json").items():
        (tmp_path / name).write_text(answer, encoding="utf-8")
    metrics = score(SHARED / "data/omnidocbench/gt/core.json", tmp_path, no_cdm=True).metrics
    official = reference("expected/model_deepseek.json")["summary"]
    assert metrics["text_edit"] == pytest.approx(official["text_block_Edit_dist"], abs=0.001)


def test_a_real_answer_of_granite_docling_to_a_demo_page():
    """granite-docling-258M wrote it with its recipe. It misread one character, 逾 as 遗."""
    answer = Path(__file__).with_name("granite-docling-columns.txt").read_text(encoding="utf-8")
    labels = REPO / "data/demo/pages/labels.json"
    raw, clean = (
        score(labels, [answer, "", ""], postprocess=profile, no_cdm=True).rows[0]
        for profile in ("raw", "clean")
    )
    assert clean["steps"] == ["doctags"] and "<" not in clean["prediction"]
    assert 0 < clean["text_edit"] < 0.01 and raw["text_edit"] > 0.5 and "model_format" in raw["flags"]
