"""Prepares images, so that every backend is sent the same."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from ocrlab.errors import UserError

MAX_PIXELS = 200_000_000
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # Pillow warns above this, and raises above twice as many
warnings.simplefilter("ignore", Image.DecompressionBombWarning)

# Named, because Pillow would hand an EPS file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "JPEG2000", "PPM")
_LEAST_SHRUNK_SIDE = 32  # a long line is padded again, since some models crash on a thin image
_JPEG = ("JPEG", "MPO")  # MPO: a phone's JPEG with a preview or depth map after it
_PNG_METADATA = re.compile(rb"eXIf|tEXt|iTXt|zTXt")
_TURNED = range(2, 9)


def prepare(data: bytes, min_side: int) -> bytes:
    """Returns the original bytes if every server reads them alike; else an upright, padded PNG on white."""
    with decoding(data), open_image(data) as image:
        if image.format not in _JPEG and getattr(image, "is_animated", False):
            raise UserError("it holds several pages or frames. Save it as a PDF, or as a TIFF named .tif")
        if not _is_plain(image, data, min_side):
            return to_png(_pad(upright_on_white(image), min_side))
        _check_whole(image, data)
        return data


def shrink(data: bytes, max_side: int) -> bytes:
    """Scales a prepared image down until its longer side is `max_side`. A smaller one stays as it is."""
    with open_image(data) as image:
        if max(image.size) <= max_side:
            return data
        least = min(*image.size, _LEAST_SHRUNK_SIDE)
        shrunk = image.convert("RGB")
        shrunk.thumbnail((max_side, max_side), Image.Resampling.LANCZOS)
        return to_png(_pad(shrunk, least))


@contextmanager
def decoding(data: bytes) -> Iterator[None]:
    """Turns what Pillow raises for a bad file into an error that names the cause."""
    try:
        yield
    except Image.DecompressionBombError as error:
        raise UserError(f"it has more pixels than the limit, {MAX_PIXELS:,}. Scale it down") from error
    except UnidentifiedImageError as error:
        raise UserError(_unknown_format(data)) from error
    except (OSError, SyntaxError, ValueError, EOFError, IndexError, TypeError) as error:
        raise UserError(f"the image is damaged or cut short ({error})") from error


def open_image(data: bytes) -> Image.Image:
    return Image.open(BytesIO(data), formats=_FORMATS)


def upright_on_white(image: Image.Image) -> Image.Image:
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I"):
        # `convert` would clip 16 bits to white.
        upright = upright.convert("I").point(lambda value: value / 257).convert("L")
    if upright.has_transparency_data:
        layer = upright if upright.mode == "RGBA" else upright.convert("RGBA")
        upright = Image.new("RGB", layer.size, "white")
        upright.paste(layer, mask=layer)
    elif upright.mode != "RGB":
        upright = upright.convert("RGB")
    upright.info.clear()  # a CMYK profile would be saved with the RGB pixels
    return upright


def to_png(image: Image.Image) -> bytes:
    buffer = BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def to_bitmap(image: Image.Image) -> bytes:
    """Encodes an image that is only handed on within the process, where compression is wasted time."""
    image.save(buffer := BytesIO(), "PPM")
    return buffer.getvalue()


def _is_plain(image: Image.Image, data: bytes, min_side: int) -> bool:
    if image.mode not in ("RGB", "L") or image.has_transparency_data or min(image.size) < min_side:
        return False
    if image.format == "PNG" and not _PNG_METADATA.search(data):
        return True  # asking a PNG for its EXIF decodes all of it
    if image.format == "JPEG" and "exif" not in image.info and "xmp" not in image.info:
        return True  # only these can turn it, and asking for an absent EXIF is slow too
    return image.format in ("PNG", *_JPEG) and image.getexif().get(ExifTags.Base.Orientation) not in _TURNED


def _check_whole(image: Image.Image, data: bytes) -> None:
    """Raises if the file was cut short, and decodes it only where its ending leaves a doubt."""
    if image.format == "PNG" and image.tile:  # type: ignore[attr-defined]
        image.verify()
    elif not data.endswith(b"\xff\xd9"):
        image.draft(None, (1, 1))
        image.load()


def _pad(image: Image.Image, min_side: int) -> Image.Image:
    if min(image.size) >= min_side:
        return image
    size = max(image.width, min_side), max(image.height, min_side)
    if size[0] * size[1] > MAX_PIXELS:
        raise Image.DecompressionBombError
    canvas = Image.new("RGB", size, "white")
    canvas.paste(image, ((canvas.width - image.width) // 2, (canvas.height - image.height) // 2))
    return canvas


def _unknown_format(data: bytes) -> str:
    if not data:
        return "the image is empty"
    if data[4:8] == b"ftyp":
        return "a HEIC photo or a video. Save it as JPEG or PNG"
    if data.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer, not the image. Run `git lfs pull`"
    return "not a readable image. PDF, JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF and JPEG 2000 are read"
