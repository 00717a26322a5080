"""Finds system fonts that have Chinese characters."""

import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from PIL import ImageFont

from ocrlab.errors import UserError


@dataclass(frozen=True, order=True)
class Face:
    path: str
    index: int = 0

    def at(self, size: int) -> ImageFont.FreeTypeFont:
        return _load(self, size)


@cache
def _load(face: Face, size: int) -> ImageFont.FreeTypeFont:
    try:
        return ImageFont.truetype(face.path, size, index=face.index, layout_engine=ImageFont.Layout.BASIC)
    except OSError as error:
        raise UserError(f"{face.path} is not a font that can be read") from error


def find_faces(font: Path | None = None, *, simplified: bool = False) -> list[Face]:
    """Returns the given font; else Noto CJK's faces for the script; else any system font for it."""
    if font:
        return [Face(str(font))]
    language, region = ("zh-cn", "SC") if simplified else ("zh-tw", "TC")
    for pattern in (f"Noto Sans CJK {region},Noto Serif CJK {region}", f":lang={language}"):
        if faces := _list_faces(pattern):
            return faces
    raise UserError(
        "no Chinese font found. Install one (Debian: fonts-noto-cjk and fontconfig), or give --font."
    )


def _list_faces(pattern: str) -> list[Face]:
    if not shutil.which("fc-list"):
        return []
    command = ["fc-list", "--format", "%{index} %{file}\n", pattern]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return sorted(
        {Face(path, int(index)) for index, path in (row.split(" ", 1) for row in listing.splitlines())}
    )
