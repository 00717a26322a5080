"""Draws a document, and wears it."""

from random import Random

from PIL import Image, ImageChops, ImageDraw, ImageFilter

from ocrlab.data.synth.fonts import Face
from ocrlab.data.synth.forms import Wording

Box = tuple[int, int, int, int]

SIZE = (320, 224)
DEGRADATIONS = ("low_resolution", "blur", "seal")
_TYPE_SIZE, _MARGIN, _TOP, _PITCH = 20, 20, 14, 34


def draw(wording: Wording, face: Face, rng: Random) -> tuple[Image.Image, list[Box]]:
    """The page, and each field's box in pixels."""
    page = Image.new("L", SIZE, rng.randint(238, 255))
    pen, font, ink = ImageDraw.Draw(page), face.at(_TYPE_SIZE), rng.randint(0, 60)
    for row, line in enumerate(wording.lines):
        left = _MARGIN if row else (SIZE[0] - font.getlength(line)) / 2
        pen.text((left, _TOP + row * _PITCH + _TYPE_SIZE / 2), line, ink, font, anchor="lm")
    boxes = []
    for field in wording.fields:
        *above, lead = wording.text[: field["start"]].split("\n")
        left, top = _MARGIN + font.getlength(lead), _TOP + len(above) * _PITCH
        boxes.append(
            (round(left), top - 3, round(left + font.getlength(field["value"])), top + _TYPE_SIZE + 4)
        )
    return page, boxes


def degrade(page: Image.Image, how: str, name_box: Box, face: Face, rng: Random) -> Image.Image:
    if how == "low_resolution":
        scale = rng.uniform(0.36, 0.5)
        small = page.resize((round(SIZE[0] * scale), round(SIZE[1] * scale)), Image.Resampling.BOX)
        return small.resize(SIZE, Image.Resampling.BILINEAR)
    if how == "blur":
        return page.filter(ImageFilter.GaussianBlur(rng.uniform(1.2, 1.8)))
    return _sealed(page, name_box, face, rng) if how == "seal" else page


def _sealed(page: Image.Image, box: Box, face: Face, rng: Random) -> Image.Image:
    side, red = rng.randint(46, 58), (rng.randint(190, 225), rng.randint(30, 70), rng.randint(30, 70))
    seal = Image.new("RGB", (side, side), "white")
    pen = ImageDraw.Draw(seal)
    pen.ellipse((1, 1, side - 2, side - 2), outline=red, width=3)
    pen.text((side / 2, side / 2), "印", red, face.at(side // 2), anchor="mm")
    turned = seal.rotate(rng.uniform(-40, 40), Image.Resampling.BICUBIC, fillcolor="white")
    ink = Image.new("RGB", SIZE, "white")
    ink.paste(turned, (rng.randint(box[0] + 10, box[2] - 10) - side // 2, (box[1] + box[3] - side) // 2))
    return ImageChops.multiply(page.convert("RGB"), ink)
