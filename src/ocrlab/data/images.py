"""The image policy: what every backend is sent."""

from io import BytesIO

from PIL import ExifTags, Image, ImageOps

from ocrlab.errors import UserError


def prepare(data: bytes, min_side: int) -> bytes:
    """The original bytes where every server reads them alike; else an upright, padded PNG on white."""
    try:
        with Image.open(BytesIO(data)) as image:
            return data if _is_plain(image, min_side) else to_png(_pad(upright_on_white(image), min_side))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise UserError("not a readable image") from error


def upright_on_white(image: Image.Image) -> Image.Image:
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def to_png(image: Image.Image) -> bytes:
    buffer = BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def _is_plain(image: Image.Image, min_side: int) -> bool:
    return (
        image.format in ("JPEG", "PNG")
        and image.mode in ("RGB", "L")
        and not image.has_transparency_data
        and min(image.size) >= min_side
        and image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    )


def _pad(image: Image.Image, min_side: int) -> Image.Image:
    canvas = Image.new("RGB", (max(image.width, min_side), max(image.height, min_side)), "white")
    canvas.paste(image, ((canvas.width - image.width) // 2, (canvas.height - image.height) // 2))
    return canvas
