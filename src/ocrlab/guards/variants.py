"""The images of the extra readings."""

from io import BytesIO
from typing import cast

from PIL import Image, ImageOps

from ocrlab.data.images import prepare, to_png

Box = list[float]  # left, top, right and bottom, as shares of the page


def disturbed(page: Image.Image, number: int) -> bytes:
    """The page slightly turned, shifted or cropped, by turns. Never mirrored: nobody can read that."""
    cycle, way = divmod(number, 3)
    amount = (1 + cycle // 2) * (-1) ** cycle
    paper = cast("int | tuple[int, ...]", page.getpixel((0, 0)))
    dx, dy = (max(round(side * abs(amount) / 100), 1) for side in page.size)
    if way == 0:
        page = page.rotate(amount, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)
    elif way == 1:
        page = ImageOps.expand(page, (2 * dx, 2 * dy, 0, 0) if amount > 0 else (0, 0, 2 * dx, 2 * dy), paper)
    elif min(page.size) > 4:
        page = ImageOps.crop(page, (dx, dy, 0, 0) if amount > 0 else (0, 0, dx, dy))
    page.save(buffer := BytesIO(), "JPEG", quality=95)
    return buffer.getvalue()


def cropped(page: Image.Image, box: Box, min_side: int) -> bytes:
    left, top, right, bottom = (round(share * side) for share, side in zip(box, page.size * 2, strict=True))
    return prepare(to_png(page.crop((left, top, max(right, left + 1), max(bottom, top + 1)))), min_side)
