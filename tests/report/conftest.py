import json
from pathlib import Path

import pytest
from PIL import Image

MARKUP = (
    '</script><script>window.ran = 1</script><img src="http://127.0.0.1:9/a.png" onerror="window.ran = 1">'
    '<svg onload="window.ran = 1"></svg></td><!--<script>'
)
PAGE_LABEL = '<table><tr><td colspan="2">合計</td></tr><tr><td>甲</td><td>乙</td></tr></table>'
PAGE_ANSWER = rf"""# 標題

$$\frac{{a}}{{b}}$$ and $\text{{<img src=x onerror="window.ran = 1">}} \href{{javascript:window.ran=1}}{{x}}$

<table onclick="window.ran = 1" background="http://127.0.0.1:9/b.png"><tr>
<td colspan="2" style="background: url(http://127.0.0.1:9/c.png)"><a href="http://127.0.0.1:9/">合計</a></td></tr>
<tr><td>$x^2$</td><td><base href="http://127.0.0.1:9/"><link rel="stylesheet" href="d.css">
<meta http-equiv="refresh" content="0; url=http://127.0.0.1:9/"><iframe src="http://127.0.0.1:9/"></iframe>
<style>@import "http://127.0.0.1:9/e.css";</style><img src="f.png" onerror="window.ran = 1"></td></tr></table>

| 品名 | 數量 |
|---|---|
| 茶 | 2 |

{MARKUP}"""


@pytest.fixture
def two_models(workspace):
    """`vlm` misses one crop of six and `other` three; one of its answers is markup."""
    rows = [
        ("牛肉麵", "招牌"),
        ("𠮷田", "招牌"),
        ("中山北路", "路牌"),
        ("007", "路牌"),
        ("=1+1", "<b>海報</b>"),
        ("臺灣大道", "路牌"),
    ]
    folder = workspace.add_images("private-folder", [label for label, _ in rows]).parent
    lines = []
    for number, (label, place) in enumerate(rows):
        (folder / f"{number}.png").rename(folder / f"scan-{number}.png")
        lines.append(json.dumps({"image": f"scan-{number}.png", "text": label, "地點": place}))
    (folder / "labels.jsonl").write_text("\n".join(lines))
    wrong = {"vlm": {"臺灣大道": "台灣大道"}, "other": {"𠮷田": "吉田", "007": MARKUP, "牛肉麵": " 牛内麵\n"}}
    workspace.server.answer = lambda label, body: wrong[body["model"].split(":")[0]].get(label, label)
    workspace.set(
        {
            "benchmarks.words.source.path": str(folder / "labels.jsonl"),
            "benchmarks.words.prompt": "請讀出王建國的字",
            "run.models": ["other", "vlm"],
        }
    )
    workspace.run_stages()
    return workspace


@pytest.fixture
def documents(workspace):
    """A `names` and a `pages` benchmark, which the model `vendor` has answered."""
    (folder := Path("data/documents")).mkdir()
    for number in range(3):
        Image.new("RGB", (200, 300), (number, 0, 0)).save(folder / f"{number}.png")
    field = {"name": "收件人", "kind": "person", "value": "王建國"}
    letter = {"image": "0.png", "text": "收件人：王建國 先生", "fields": [field]}
    table = {"category_type": "table", "html": PAGE_LABEL, "order": 1, "anno_id": 1}
    text = {"category_type": "title", "text": "標題", "order": 2, "anno_id": 2}
    formula = {"category_type": "equation_isolated", "latex": r"$$\frac{a}{c}$$", "order": 3, "anno_id": 3}
    page = {"page_info": {"image_path": "1.png"}, "layout_dets": [table, text, formula]}
    other = letter | {"image": "2.png", "form": "note"}
    answers = [{"image": "0.png", "text": "收件人：王建華 先生"}, {"image": "1.png", "text": PAGE_ANSWER}]
    answers.append({"image": "2.png", "text": other["text"]})
    for name, rows in {
        "names": [letter | {"form": "letter"}, other],
        "pages": [page],
        "answers": answers,
    }.items():
        (folder / f"{name}.json").write_text(json.dumps(rows))
    shared = {"layout": "page", "postprocess": "none", "scorer": "strict", "evaluator": None, "cdm": False}
    workspace.set(
        {
            f"benchmarks.{task}": {"task": task, "source": {"path": f"{folder}/{task}.json"}, **shared}
            for task in ("names", "pages")
        }
        | {
            "models.vendor": {"backend": "files", "path": f"{folder}/answers.json"},
            "run.benchmarks": ["names", "pages"],
            "run.models": ["vendor"],
        }
    )
    workspace.run_stages()
    return workspace
