"""Generates small invoices, contracts and certificates with labelled fields, a name list and a template."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from random import Random
from string import Formatter
from typing import Any

from PIL import Image, ImageChops, ImageDraw, ImageFilter
from tqdm import tqdm

from ocrlab._util.files import create, write_jsonl
from ocrlab.data.synth.fonts import Face
from ocrlab.scoring.explain import converter

# A title, then lines. `{name:kind}` is a field. template.yaml says where the people are.
FORMS = {
    "invoice": (
        "統一發票",
        "賣方：{seller:organisation}",
        "買受人：{buyer:person}",
        "統一編號：{tax_number:id}",
        "金額：{total:amount}元",
        "開票人：{issuer:person}",
    ),
    "contract": (
        "租賃合約",
        "甲方：{party_a:person}",
        "乙方：{party_b:person}",
        "地址：{address:address}",
        "月租金：{rent:amount}元",
        "日期：{date:date}",
    ),
    "certificate": (
        "在職證明",
        "茲證明{holder:person}現任職於",
        "{employer:organisation}",
        "證號：{number:id}",
        "負責人：{signer:person}",
        "{date:date}",
    ),
}
_BRANDS = ("青嵐", "禾順", "遠帆", "石橋", "晨禾", "嶺南", "澄海", "松濤", "朗川", "雲杉")
_TRADES = ("貿易", "印刷", "食品", "營造", "物流", "電機")
_STREETS = ("中山", "民生", "和平", "光復", "建國", "文化", "復興", "長安")


@dataclass(frozen=True)
class FilledForm:
    lines: list[str]
    fields: list[dict[str, Any]]  # as in a label file, with `start`

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def in_script(text: str, script: str) -> str:
    return str(converter("tw2s").convert(text)) if script == "simplified" else text


def fill(form: str, script: str, people: list[str], rng: Random) -> FilledForm:
    """Fills the form with these people, in its order, and invents values for the rest."""
    waiting, text, fields = iter(people), "", []
    for words, name, kind, _ in Formatter().parse("\n".join(FORMS[form])):
        text += in_script(words, script)
        if name:
            value = in_script(next(waiting) if kind == "person" else _invent(str(kind), rng), script)
            fields.append({"name": name, "kind": kind, "value": value, "start": len(text)})
            text += value
    return FilledForm(text.split("\n"), fields)


def _invent(kind: str, rng: Random) -> str:
    return {
        "organisation": f"{rng.choice(_BRANDS)}{rng.choice(_TRADES)}有限公司",
        "id": f"{rng.randrange(10**8):08d}",
        "amount": f"{rng.randint(100, 9999) * 10:,}",
        "date": f"{rng.randint(2019, 2026)}年{rng.randint(1, 12)}月{rng.randint(1, 28)}日",
        "address": f"{rng.choice(_STREETS)}路{rng.randint(1, 399)}號{rng.randint(2, 12)}樓",
    }[kind]


# Each pair of characters looks alike, sounds alike, or is a usual alternative in names.
_SURNAMES = {
    "common": "陳林黃張李王吳劉蔡楊許鄭謝郭洪趙周徐孫朱胡何高",
    "rare": "闕酈逯郗芮邴婁璩禚佘隗藺茆甯亓仉冼蒯郜佟",
}
_MIDDLES = {"common": "建志淑美雅俊家文怡明秀國宗佳冠玉", "rare": "珩翀昶婧堃燊愷旻璟劭翊芃垚祎琮頡"}
_TWINS = {
    "common": "國華 芬華 敏慧 玲鈴 峰鋒 偉緯 晴清 宇雨 傑潔 婷庭 明銘 芬芳 宏弘 豪浩 君軍 娟涓 文雯 英瑛",
    "rare": "旻旼 昶旭 珺琚 嫚熳 燁曄 璿濬 翾儇 昱煜 玥鈅 琀晗 灝顥 姞佶 芃芄 嶸榮 犇賁 彧戫 澂徵 翯皜",
}
FREQUENCIES = tuple(_SURNAMES)


def confusable_people(frequency: str, rng: Random) -> Iterator[str]:
    """Yields invented names in Traditional characters, without end. Each is followed by its twin."""
    twins = _TWINS[frequency].split()
    while True:
        stem = rng.choice(_SURNAMES[frequency]) + (
            rng.choice(_MIDDLES[frequency]) if rng.random() < 0.85 else ""
        )
        yield from (stem + ending for ending in rng.sample(rng.choice(twins), 2))


_PixelBox = tuple[int, int, int, int]

SIZE = (320, 224)
DEGRADATIONS = ("low_resolution", "blur", "seal")
_TYPE_SIZE, _MARGIN, _TOP, _PITCH = 20, 20, 14, 34


def draw(filled: FilledForm, face: Face, rng: Random) -> tuple[Image.Image, list[_PixelBox]]:
    """Returns the page, and each field's box in pixels."""
    page = Image.new("L", SIZE, rng.randint(238, 255))
    pen, font, ink = ImageDraw.Draw(page), face.at(_TYPE_SIZE), rng.randint(0, 60)
    for row, line in enumerate(filled.lines):
        left = _MARGIN if row else (SIZE[0] - font.getlength(line)) / 2
        pen.text((left, _TOP + row * _PITCH + _TYPE_SIZE / 2), line, ink, font, anchor="lm")
    boxes = []
    for field in filled.fields:
        *above, lead = filled.text[: field["start"]].split("\n")
        left, top = _MARGIN + font.getlength(lead), _TOP + len(above) * _PITCH
        boxes.append(
            (round(left), top - 3, round(left + font.getlength(field["value"])), top + _TYPE_SIZE + 4)
        )
    return page, boxes


def degrade(page: Image.Image, how: str, name_box: _PixelBox, face: Face, rng: Random) -> Image.Image:
    if how == "low_resolution":
        scale = rng.uniform(0.36, 0.5)
        small = page.resize((round(SIZE[0] * scale), round(SIZE[1] * scale)), Image.Resampling.BOX)
        return small.resize(SIZE, Image.Resampling.BILINEAR)
    if how == "blur":
        return page.filter(ImageFilter.GaussianBlur(rng.uniform(1.2, 1.8)))
    return _sealed(page, name_box, face, rng) if how == "seal" else page


def _sealed(page: Image.Image, box: _PixelBox, face: Face, rng: Random) -> Image.Image:
    side, red = rng.randint(46, 58), (rng.randint(190, 225), rng.randint(30, 70), rng.randint(30, 70))
    seal = Image.new("RGB", (side, side), "white")
    pen = ImageDraw.Draw(seal)
    pen.ellipse((1, 1, side - 2, side - 2), outline=red, width=3)
    pen.text((side / 2, side / 2), "印", red, face.at(side // 2), anchor="mm")
    turned = seal.rotate(rng.uniform(-40, 40), Image.Resampling.BICUBIC, fillcolor="white")
    ink = Image.new("RGB", SIZE, "white")
    ink.paste(turned, (rng.randint(box[0] + 10, box[2] - 10) - side // 2, (box[1] + box[3] - side) // 2))
    return ImageChops.multiply(page.convert("RGB"), ink)


SCRIPTS = ("traditional", "simplified")
_DEGRADED_ONE_IN = 5
_UNLISTED_ONE_IN = 40  # a real list lacks its newest customers


def word_documents(
    count: int, seed: int, scripts: tuple[str, ...] = SCRIPTS
) -> Iterator[tuple[FilledForm, dict[str, str]]]:
    """Yields each document's text and attributes. Forms, scripts, names and wear are crossed evenly."""
    rng = Random(seed)
    cells = list(product(FREQUENCIES, scripts, FORMS))
    people = {(frequency, script): _casts(frequency, rng) for frequency, script, _ in cells}
    for number in range(count):
        frequency, script, form = cells[number % len(cells)]
        worn, place = divmod(number, _DEGRADED_ONE_IN)
        # The second term keeps a kind of wear from always meeting the same form.
        wear = DEGRADATIONS[(worn + worn // len(cells)) % len(DEGRADATIONS)] if place == 2 else "none"
        attributes = {"form": form, "script": script, "name_frequency": frequency, "degradation": wear}
        yield fill(form, script, next(people[frequency, script]), rng), attributes


def write_documents(folder: Path, count: int, seed: int, faces: dict[str, list[Face]]) -> Path:
    """Writes `count` documents in the scripts that `faces` has fonts for, and returns their label file."""
    rng, rows = Random(f"paper {seed}"), []
    names: set[str] = set()
    (folder / "images").mkdir(parents=True, exist_ok=True)
    documents = tqdm(
        word_documents(count, seed, tuple(faces)), "synth", count, unit="image", disable=None, delay=1
    )
    for number, (filled, attributes) in enumerate(documents):
        face, image = rng.choice(faces[attributes["script"]]), f"images/{number:04d}.jpg"
        page, boxes = draw(filled, face, rng)
        fields = [field | {"box": box} for field, box in zip(filled.fields, boxes, strict=True)]
        people = [field for field in fields if field["kind"] == "person"]
        page = degrade(page, attributes["degradation"], rng.choice(people)["box"], face, rng)
        page.save(folder / image, quality=80)
        names.update(str(person["value"]) for person in people)
        rows.append({"image": image, "text": filled.text, **attributes, "fields": fields})
    unlisted = rng.sample(sorted(names), len(names) // _UNLISTED_ONE_IN)
    with create(folder / "known_names.txt") as file:
        file.writelines(f"{name}\n" for name in sorted(names.difference(unlisted)))
    shutil.copyfile(Path(__file__).with_name("template.yaml"), folder / "template.yaml")
    write_jsonl(labels := folder / "labels.jsonl", rows)
    return labels


def _casts(frequency: str, rng: Random) -> Iterator[list[str]]:
    """Yields two people for each document. The next document has their twins."""
    people = confusable_people(frequency, rng)
    while True:
        names = list(islice(people, 4))
        yield from (names[0::2], names[1::2])
