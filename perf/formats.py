"""Times the profile `clean`: `python perf/formats.py`. It needs nothing but ocrlab."""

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


def main() -> None:
    print("CPU ms for one block, and for a page of 60")
    for name, (start, block) in PAGES.items():
        print(f"{milliseconds(start + block, 100):8.3f} {milliseconds(start + block * 60, 10):8.2f}  {name}")
    print("CPU ms for a loop of 100 kB, and of 1 MB")
    for start, units in LOOPS.items():
        for unit in units:
            small, large = (milliseconds(start + unit * (size // len(unit))) for size in (10**5, 10**6))
            print(f"{small:8.0f} {large:8.0f}  {start + unit!r}", flush=True)


if __name__ == "__main__":
    main()
