"""Seeded data sets of any size, and scripted answers with the faults that models make."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from ocrlab._util.files import read_json, read_jsonl, write_json, write_jsonl

DEMO = Path(__file__).parents[1] / "data/demo"
_DOCUMENT_LENGTH = 1600


@dataclass(frozen=True)
class DataSet:
    task: str
    labels: Path
    images: dict[str, Path]
    answer: Callable[[str, Random], str]  # for a sample's name

    def write_answers(self, path: Path, seed: int) -> Path:
        rows = ({"image": name, "text": self.answer(name, Random(f"{seed}{name}"))} for name in self.images)
        write_jsonl(path, rows)
        return path


def crops(folder: Path, count: int, seed: int) -> DataSet:
    rng = Random(seed)
    texts = {f"{number}.jpg": _han(rng, rng.randint(1, 8)) for number in range(count)}
    kinds = ("poster", "sign", "billboard")
    rows = ({"image": name, "text": text, "category": rng.choice(kinds)} for name, text in texts.items())
    write_jsonl(folder / "labels.jsonl", rows)

    def answer(name: str, rng: Random) -> str:
        forms = ["{}", "圖片中的文字是「{}」。", "```\n{}\n```", "{}" + "的" * 70, ""]
        return rng.choices(forms, [80, 8, 5, 5, 2])[0].format(_typos(texts[name], 0.08, rng))

    return DataSet("text", folder / "labels.jsonl", _images(folder, list(texts), "words"), answer)


def documents(folder: Path, count: int, seed: int) -> DataSet:
    """The demo's forms, with terms and conditions that bring each to 1,600 characters."""
    rng = Random(seed)
    forms = list(read_jsonl(DEMO / "names/labels.jsonl"))
    rows = {}
    for number in range(count):
        form = forms[number % len(forms)]
        terms = "".join(f"\n{_han(rng, 38)}。" for _ in range(_DOCUMENT_LENGTH // 40))
        rows[f"{number}.jpg"] = form | {
            "image": f"{number}.jpg",
            "text": (form["text"] + terms)[:_DOCUMENT_LENGTH],
        }
    write_jsonl(folder / "labels.jsonl", rows.values())

    def answer(name: str, rng: Random) -> str:
        text = rows[name]["text"]
        if rng.random() < 0.08:
            person = next(field["value"] for field in rows[name]["fields"] if field["kind"] == "person")
            text = text.replace(person, person[:-1] + _han(rng, 1))
        lines = _typos(text, 0.015, rng).split("\n")
        if rng.random() < 0.1:
            lines = lines[20:] + lines[:20]
        return rng.choice(["", "以下是辨識結果：\n"]) + rng.choice(["\n", "\n\n", " "]).join(lines)

    return DataSet("names", folder / "labels.jsonl", _images(folder, list(rows), "names"), answer)


def pages(folder: Path, count: int, reference: Path) -> DataSet:
    """The reference pages and olmOCR-2's answers, repeated with fresh typos so that no two are equal."""
    truths = read_json(reference / "gt/wide.json")
    given = read_json(reference / "predictions/wide_olmocr2.json")
    records, texts = [], {}
    for number in range(count):
        truth, name = truths[number % len(truths)], f"{number}.jpg"
        texts[name] = given.get(f"{truth['page_info']['image_path'][:-4]}.md", "")
        records.append(truth | {"page_info": truth["page_info"] | {"image_path": name}})
    (folder / "labels.json").parent.mkdir(parents=True)
    (folder / "labels.json").write_text(json.dumps(records))
    images = _images(folder, list(texts), "names")
    return DataSet("pages", folder / "labels.json", images, lambda name, rng: _typos(texts[name], 0.002, rng))


def reference_case(folder: Path, reference: Path, case: str, answers: dict[str, str] | None = None) -> Path:
    """A reference case's answers as the folder that the official evaluator reads."""
    (folder / case).mkdir(parents=True)
    for name, text in (answers or read_json(reference / f"predictions/{case}.json")).items():
        (folder / case / name).write_text(text, encoding="utf-8")
    return folder / case


def long_loops(folder: Path, reference: Path) -> dict[str, tuple[Path, Path]]:
    """The labels and answers of each looping page."""
    truths = {page["page_info"]["image_path"]: page for page in read_json(reference / "gt/real.json")}
    cases = {}
    for loop in read_json(reference / "long_loops.json"):
        write_json(labels := folder / f"{loop['name']}.json", [truths[loop["page"]]])
        text = loop["prefix"] + loop["unit"] * loop["repeat"] + loop["suffix"]
        cases[loop["name"]] = (
            labels,
            reference_case(folder, reference, loop["name"], {f"{loop['page'][:-4]}.md": text}),
        )
    return cases


def people(count: int, seed: int) -> list[str]:
    rng = Random(seed)
    surnames, given = "陳林黃張李王吳劉蔡楊許鄭謝郭洪", _han(rng, 600)
    return [rng.choice(surnames) + "".join(rng.choices(given, k=2)) for _ in range(count)]


def _images(folder: Path, names: list[str], demo: str) -> dict[str, Path]:
    """The demo's JPEGs, each made distinct by a comment segment."""
    originals = [file.read_bytes() for file in sorted((DEMO / demo / "images").iterdir())]
    for number, name in enumerate(names):
        data, comment = originals[number % len(originals)], f"{folder.name}/{name}".encode()
        segment = b"\xff\xfe" + (len(comment) + 2).to_bytes(2) + comment
        (folder / name).write_bytes(data[:20] + segment + data[20:])  # after the JFIF header
    return {name: folder / name for name in names}


def _han(rng: Random, length: int) -> str:
    """A few characters are common and most are rare, as in real text."""
    return "".join(chr(0x4E00 + int(3000 * rng.random() ** 3) * 7 % 20000) for _ in range(length))


def _typos(text: str, rate: float, rng: Random) -> str:
    def slip(character: str) -> str:
        other = rng.choice("aeiou") if character.isascii() else _han(rng, 1)
        return rng.choice([other, other, "", character + other])

    return "".join(slip(each) if rng.random() < rate and each.isalpha() else each for each in text)
