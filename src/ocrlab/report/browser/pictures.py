"""The samples' images as data URLs, upright and on white, within a budget of bytes."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from math import ceil, sqrt
from pathlib import Path

from PIL import ExifTags, Image

from ocrlab.data.dataset import read_images
from ocrlab.data.images import open_image, upright_on_white


@dataclass(frozen=True)
class Size:
    least_pixels: int  # any smaller could not be read, so pictures are left out instead
    most_pixels: int
    bytes_per_pixel: float  # typical of our JPEG, in base64
    budget: int  # for one benchmark's pictures and texts together


# By the benchmark's `layout`.
SIZES = {
    "line": Size(12_000, 120_000, 0.3, 20_000_000),
    "page": Size(800_000, 1_600_000, 0.13, 44_000_000),
}
_QUALITY = 55
_METADATA = {"exif", "xmp", "comment", "photoshop"}  # these may hold a photo's place


def pictures(dataset: Path, names: Sequence[str], size: Size, budget: int) -> list[str]:
    """The pictures of as many of the first `names` as fit."""
    names = names[: int(budget / (size.least_pixels * size.bytes_per_pixel))]
    if not names:
        return []
    pixels = min(budget / len(names) / size.bytes_per_pixel, size.most_pixels)
    made = {
        name: _picture(data, pixels, pixels * size.bytes_per_pixel)
        for name, data in read_images(dataset, set(names))
    }
    kept = []
    for name in names:
        if (budget := budget - len(made[name])) < 0:
            break
        kept.append(made[name])
    return kept


def _picture(data: bytes, pixels: float, share: float) -> str:
    with open_image(data) as image:
        shrink = min(sqrt(pixels / (image.width * image.height)), 1)
        plain = image.mode in ("RGB", "L") and not image.has_transparency_data
        bare = _METADATA.isdisjoint(image.info)
        if plain and bare and image.format in ("JPEG", "PNG") and len(data) * 4 / 3 <= share:
            return _url(image.format.lower(), data)
        wanted = max(round(image.width * shrink), 1), max(round(image.height * shrink), 1)
        # A JPEG decodes quickest at a half or a quarter of its size, which is taken even if a little small.
        image.draft(None, (ceil(wanted[0] * 0.85), ceil(wanted[1] * 0.85)))
        turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
        upright = image if plain and not turned else upright_on_white(image)
        upright.thumbnail((max(wanted), max(wanted)), Image.Resampling.BOX)
        upright.save(buffer := BytesIO(), "JPEG", quality=_QUALITY, optimize=True, comment="")
    return _url("jpeg", buffer.getvalue())


def _url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{b64encode(data).decode()}"
