"""Measures the character widths that olmOCR-Bench's formulas are laid out with.

Usage: python tools/make_glyph_widths.py LIBERATION_FOLDER DEJAVU_FOLDER. It needs fontTools.
"""

import sys
from itertools import groupby
from pathlib import Path

from fontTools.ttLib import TTFont

TARGET = Path(__file__).parents[1] / "src/ocrlab/scoring/olmocr/widths.tsv"
HEADER = """\
# Widths in 2,048ths of an em, of Liberation Serif 1.07.4 and, as the fallback, DejaVu Sans 2.37.
# A line has a face, a code point, and the widths from there on. tools/make_glyph_widths.py writes this.
"""


def runs(font_file):
    font = TTFont(font_file)
    widths = sorted((code, font["hmtx"][name][0]) for code, name in font.getBestCmap().items())
    for _, run in groupby(enumerate(widths), lambda item: item[1][0] - item[0]):
        codes, units = zip(*(pair for _, pair in run), strict=True)
        yield f"{codes[0]:04X}\t{' '.join(map(str, units))}"


if __name__ == "__main__":
    liberation, dejavu = map(Path, sys.argv[1:])
    faces = ("Regular", "Italic", "Bold", "BoldItalic")
    files = {face.lower(): liberation / f"LiberationSerif-{face}.ttf" for face in faces}
    files["fallback"] = dejavu / "DejaVuSans.ttf"
    TARGET.write_text(HEADER + "".join(f"{face}\t{run}\n" for face, it in files.items() for run in runs(it)))
