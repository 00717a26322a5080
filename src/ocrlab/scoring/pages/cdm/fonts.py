"""How far each glyph advances (from TeX's TFM files) and where its ink lies (from the fonts' AFM files)."""

import re
import struct
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ocrlab.scoring.pages.cdm.tex import BrokenTexError, find

_AFM_GLYPH = re.compile(rb"^C (\d+) ;.*\bB (\S+) (\S+) (\S+) (\S+) ;", re.MULTILINE)


class Glyph(NamedTuple):
    """In units of the font's size, with y upwards."""

    advance: float
    left: float
    bottom: float
    right: float
    top: float


Font = dict[int, Glyph]

_loaded: dict[str, Font] = {}


def load_fonts(names: Collection[str]) -> dict[str, Font]:
    if new := [name for name in names if name not in _loaded]:
        files = find(f"{name}.{kind}" for name in new for kind in ("tfm", "afm"))
        for name in new:
            if f"{name}.tfm" not in files:
                raise BrokenTexError(f"{name}.tfm is missing")
            _loaded[name] = _read(files[f"{name}.tfm"], files.get(f"{name}.afm"))
    return {name: _loaded[name] for name in names}


def _read(tfm: Path, afm: Path | None) -> Font:
    """A font with no AFM file (the text symbols) is taken to fill its boxes."""
    font = _read_tfm(tfm.read_bytes())
    for code, *ink in _AFM_GLYPH.findall(afm.read_bytes()) if afm else ():
        if glyph := font.get(int(code)):
            font[int(code)] = Glyph(glyph.advance, *(float(edge) / 1000 for edge in ink))
    return font


def _read_tfm(data: bytes) -> Font:
    header, first, last, widths, heights, depths = struct.unpack_from(">6H", data, 2)
    start = 24 + 4 * header
    end = start + 4 * (last - first + 1)
    sizes = [word / 2**20 for word in struct.unpack_from(f">{widths + heights + depths}i", data, end)]
    font = {}
    for code, (width, vertical) in enumerate(struct.iter_unpack("BBxx", data[start:end]), first):
        height, depth = sizes[widths + vertical // 16], sizes[widths + heights + vertical % 16]
        font[code] = Glyph(sizes[width], 0, -depth, sizes[width], height)
    return font
