"""Writes olmOCR-Bench's folders, from the reference cases or from a test's own."""

import json
import shutil

from support.pdfs import bars

EVERY_KIND_PAGE = r"""# Yearly report

Sales rose in **every region**[^1] last year. Costs fell.

| region | sales |
|---|---|
| North | 120 |

The mean is \( m = \frac{a+b}{2} + c_1 \).
"""
EVERY_KIND = [
    {"type": "present", "text": "Sales rose in every region", "max_diffs": 1},
    {"type": "absent", "text": "Page 3"},
    {"type": "order", "before": "Sales rose", "after": "Costs fell", "max_diffs": 1},
    {"type": "table", "cell": "120", "top_heading": "sales", "left": "North"},
    {"type": "math", "math": r"{a+b \over 2}+c_{1}"},
    {"type": "format", "text": "Yearly report", "format": "heading"},
    {"type": "footnote", "marker": "1", "appears_before_marker": "region"},
    {"type": "baseline"},
]


def write_files(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def lines(*tests):
    """Returns a file of tests. Unless they say, they are for page 1 of a.pdf, and numbered from t0."""
    full = ({"pdf": "a.pdf", "page": 1, "id": f"t{number}"} | test for number, test in enumerate(tests))
    return "".join(f"{json.dumps(test)}\n" for test in full)


def write_reference(case, folder):
    """Writes a reference case as the official scorer takes it, and returns its candidates' folders."""
    pages = json.loads((case / "pdfs.json").read_bytes())
    write_files(folder / "pdfs", {name: bars(count) for name, count in pages.items()})
    for file in case.glob("*.jsonl"):
        shutil.copyfile(file, folder / file.name)
    files = sorted((case / "candidates").glob("*.json"))
    return [write_files(folder / file.stem, json.loads(file.read_bytes())) for file in files]
