import random
import struct
import zlib
from io import BytesIO

import pytest
from PIL import Image

from ocrlab.data.images import prepare
from ocrlab.errors import UserError

WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def encoded(image, kind, **options):
    image.save(buffer := BytesIO(), kind, **options)
    return buffer.getvalue()


def sent(data, min_side=32):
    image = Image.open(BytesIO(prepare(data, min_side)))
    assert (image.format, image.mode) == ("PNG", "RGB") and not image.info
    return image


def noise(mode="RGB"):
    return Image.frombytes("RGB", (96, 48), random.Random(0).randbytes(96 * 48 * 3)).convert(mode)


def orientation(value):
    (exif := Image.Exif())[274] = value
    return exif


@pytest.mark.parametrize(
    "data",
    [
        encoded(noise(), "JPEG"),
        encoded(noise(), "JPEG") + b"a camera's trailer",
        encoded(noise("L"), "JPEG", exif=orientation(0)),
        encoded(noise(), "MPO", save_all=True, append_images=[noise()]),
        encoded(noise("L"), "PNG"),
        encoded(noise(), "PNG", exif=orientation(1)),
    ],
    ids=range(6),
)
def test_a_plain_image_is_sent_as_its_own_bytes(data):
    assert prepare(data, 32) is data


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_phone_photo_is_turned_upright(kind):
    (lying := Image.new("RGB", (96, 48), "white")).paste("black", (0, 0, 48, 48))
    image = sent(encoded(lying, kind, exif=orientation(6)))
    assert (
        image.size == (48, 96) and max(image.getpixel((24, 10))) < 9 and min(image.getpixel((24, 86))) > 246
    )


@pytest.mark.parametrize(
    ("image", "kind", "options", "colour"),
    [
        (Image.new("RGBA", (40, 40), (0, 0, 0, 0)), "PNG", {}, WHITE),
        (Image.new("LA", (40, 40), (0, 0)), "PNG", {}, WHITE),
        (Image.new("P", (40, 40), 0), "PNG", {"transparency": 0}, WHITE),
        (Image.new("RGB", (40, 40)), "PNG", {"transparency": BLACK}, WHITE),
        (Image.new("RGBA", (40, 40), (0, 0, 0, 0)), "WEBP", {}, WHITE),
        (Image.new("CMYK", (40, 40), (0, 255, 255, 0)), "JPEG", {"icc_profile": b"cmyk"}, (255, 0, 0)),
        (Image.new("I;16", (40, 40), 257 * 100), "PNG", {}, (100, 100, 100)),
        (Image.new("I;16B", (40, 40), 257 * 100), "TIFF", {}, (100, 100, 100)),
        (Image.new("1", (40, 40)), "TIFF", {"compression": "group4"}, BLACK),
    ],
)
def test_any_other_image_is_laid_on_white(image, kind, options, colour):
    assert sent(encoded(image, kind, **options)).getpixel((20, 20)) == colour


def test_a_tiny_crop_is_padded_unless_min_side_is_0():
    data = encoded(Image.new("RGB", (120, 20)), "JPEG")
    image = sent(data)
    assert image.size == (120, 32) and [image.getpixel((0, y)) for y in (5, 6, 25, 26)] == [
        WHITE,
        BLACK,
        BLACK,
        WHITE,
    ]
    assert prepare(data, 0) is data


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "BMP"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.95])
def test_an_image_that_was_cut_short_is_refused(kind, share):
    data = encoded(noise(), kind)
    with pytest.raises(UserError):
        prepare(data[: int(len(data) * share)], 32)


def huge_png(side):
    data = encoded(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (huge_png(14_200), "more pixels than the limit"),
        (huge_png(100_000), "more pixels than the limit"),
        (encoded(noise(), "TIFF", save_all=True, append_images=[noise()]), "several pages"),
        (encoded(noise(), "EPS"), "not a readable image"),
        (b"\0\0\0\x18ftypheic" + bytes(40), "HEIC"),
        (b"", "empty"),
    ],
    ids=range(6),
)
def test_what_no_model_could_read_is_refused_with_its_cause(data, cause):
    with pytest.raises(UserError, match=cause):
        prepare(data, 32)


def test_a_jpeg_that_only_its_xmp_turns_is_made_upright():
    Image.new("RGB", (80, 40)).save(file := BytesIO(), "JPEG", xmp=b'<x tiff:Orientation="6"/>')
    assert Image.open(BytesIO(prepare(file.getvalue(), 0))).size == (40, 80)
