"""Generates crops of Traditional Chinese shop and street words, as a camera might catch them."""

from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from tqdm import tqdm

from ocrlab._util.files import create
from ocrlab.data.synth.fonts import Face

_SIGN_COLOURS = (  # ink, ground
    ("#ffffff", "#b3201c"),
    ("#ffffff", "#14602f"),
    ("#ffe14d", "#1a2f77"),
    ("#1a1a1a", "#f4d642"),
    ("#b01818", "#f6f1e4"),
    ("#202020", "#e8e8e8"),
    ("#7a6a55", "#cdbf9f"),
)
_DRAWN_SIZE = 64


def write_words(folder: Path, count: int, seed: int, faces: list[Face]) -> Path:
    """Writes `count` crops and returns their label file."""
    words = Path(__file__).with_name("words.txt").read_text(encoding="utf-8").split()
    rng = Random(seed)
    rng.shuffle(words)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    with create(labels := folder / "labels.tsv") as file:
        for number in tqdm(range(count), desc="synth", unit="image", disable=None, delay=1):
            word, name = words[number % len(words)], f"images/{number:04d}.jpg"
            photo = _photograph(_sign(word, rng.choice(faces), rng), rng)
            photo.save(folder / name, quality=rng.randint(30, 75))
            file.write(f"{name}\t{word}\n")
    return labels


def _sign(word: str, face: Face, rng: Random) -> Image.Image:
    ink, ground = rng.choice(_SIGN_COLOURS)
    font = face.at(_DRAWN_SIZE)
    size = (int(font.getlength(word)) + rng.randint(10, 30), _DRAWN_SIZE + rng.randint(10, 22))
    sign = Image.new("RGB", size, ground)
    draw = ImageDraw.Draw(sign)
    draw.text((size[0] / 2, size[1] / 2 - 2), word, ink, font, anchor="mm")
    if rng.random() < 0.25:  # a cable in front of the sign
        draw.line(
            [(0, rng.randrange(size[1])), (size[0], rng.randrange(size[1]))], "#303030", rng.randint(2, 5)
        )
    return sign.rotate(rng.uniform(-5, 5), Image.Resampling.BICUBIC, expand=True, fillcolor=ground)


def _photograph(sign: Image.Image, rng: Random) -> Image.Image:
    def at_height(image: Image.Image, height: int) -> Image.Image:
        return image.resize((round(sign.width * height / sign.height), height), Image.Resampling.BICUBIC)

    distant = at_height(sign.filter(ImageFilter.GaussianBlur(rng.uniform(0, 2.4))), rng.randint(16, 44))
    pixels = np.asarray(at_height(distant, rng.randint(36, 52)), dtype=float)
    noise = np.random.default_rng(rng.getrandbits(32)).normal(0, rng.uniform(2, 14), pixels.shape)
    return Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8))
