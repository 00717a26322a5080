"""Times the profile `clean` on each format, and on loops of its marks."""

from argparse import Namespace
from pathlib import Path
from time import process_time

from ocrlab.scoring.postprocess import postprocess

LOC = "<loc_1><loc_2><loc_3><loc_4>"
LINE = "The ferry leaves the north pier at six, and is back by noon. " * 2
# The start of an answer in each format, and what it then repeats.
PAGES = {
    "Markdown": ("", f"{LINE}\n\n"),
    "DocTags": ("<doctag>", f"<text>{LOC}{LINE}</text>\n"),
    "DeepSeek-OCR": ("", f"<|ref|>text<|/ref|><|det|>[[1, 2, 3, 4]]<|/det|>\n{LINE}\n\n"),
    "dots.ocr": ("[", f'{{"bbox": [1, 2, 3, 4], "category": "Text", "text": "{LINE}"}}, '),
    "Chandra": ("", f'<div data-bbox="1 2 3 4" data-label="Text"><p>{LINE}</p></div>'),
    "OTSL": ("", "<fcel>1,250" * 10 + "<nl>"),
    "LaTeX table": ("\\begin{tabular}{c}", "1,250 & " * 9 + "0 \\\\ \\hline\n"),
}
LOOPS = {
    "": [
        *("<think>", "</think>", "◁think▷", "<|channel>thought", "<answer>", "<|begin_of_box|>", "<|ref|>"),
        *("<|LOC_1|>", "<|box_start|>1", "<fcel>", "<img>", "<signature>\n", "<!-- Table (", "text[[1, "),
        *("\\title{\n", "\\begin{tabular}{\n", "\\begin{tabular}{c}", "a(1,1),(9,9)", "[", "<", " ", "\n"),
    ],
    "<doctag>": ["<text>", "<otsl>", "<inline>", "<picture>", "<loc_1>", "<fcel><caption>", "<title># ![**"],
    '<div data-bbox="1" data-label="Text">': ["<div>", "<table>", "<math>", '<p a="', "<p a=b ", "&"],
    "\\begin{tabular}{c}": ["{", "\\(", "$a", "&", "\\multicolumn{2}{", "\\textbf{", " "],
    '[{"bbox": [], "category": "Text"}, ': ["[", '{"a": 1 x}, '],
}


def milliseconds(answer: str, repeats: int = 1) -> float:
    start = process_time()
    for _ in range(repeats):
        postprocess(answer, "clean", "text")
    return (process_time() - start) / repeats * 1000


def formats(folder: Path, given: Namespace) -> None:
    print("\n### `clean`, in CPU ms\n\n| format | one block | a page of 60 |\n|---|--:|--:|")
    for name, (start, block) in PAGES.items():
        one, page = milliseconds(start + block, 100), milliseconds(start + block * 60, 10)
        print(f"| {name} | {one:.3f} | {page:.2f} |")
    loops = [(start, unit) for start, units in LOOPS.items() for unit in units]
    costs = {
        start + unit: [milliseconds(start + unit * (size // len(unit))) for size in (10**5, 10**6)]
        for start, unit in loops
    }
    loop, (small, large) = max(costs.items(), key=lambda it: it[1][1])
    print(f"\nThe slowest of {len(loops)} loops, {loop!r}: {small:.0f} for 100 kB, {large:.0f} for 1 MB.")
