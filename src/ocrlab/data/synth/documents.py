"""Small invoices, contracts and certificates with labelled fields, a known-name list and a template."""

import shutil
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from random import Random

from tqdm import tqdm

from ocrlab._util.files import create, write_jsonl
from ocrlab.data.synth.fonts import Face
from ocrlab.data.synth.forms import FORMS, Wording, fill
from ocrlab.data.synth.paper import DEGRADATIONS, degrade, draw
from ocrlab.data.synth.people import FREQUENCIES, confusable_people

SCRIPTS = ("traditional", "simplified")
_DEGRADED_ONE_IN = 5
_UNLISTED_ONE_IN = 40  # a real list lacks its newest customers


def word_documents(
    count: int, seed: int, scripts: tuple[str, ...] = SCRIPTS
) -> Iterator[tuple[Wording, dict[str, str]]]:
    """Each document's wording and attributes. Forms, scripts, names and wear are crossed evenly."""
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
    """Write `count` documents in the scripts that `faces` has fonts for, and return their label file."""
    rng, rows = Random(f"paper {seed}"), []
    names: set[str] = set()
    (folder / "images").mkdir(parents=True, exist_ok=True)
    documents = tqdm(
        word_documents(count, seed, tuple(faces)), "synth", count, unit="image", disable=None, delay=1
    )
    for number, (wording, attributes) in enumerate(documents):
        face, image = rng.choice(faces[attributes["script"]]), f"images/{number:04d}.jpg"
        page, boxes = draw(wording, face, rng)
        fields = [field | {"box": box} for field, box in zip(wording.fields, boxes, strict=True)]
        people = [field for field in fields if field["kind"] == "person"]
        page = degrade(page, attributes["degradation"], rng.choice(people)["box"], face, rng)
        page.save(folder / image, quality=80)
        names.update(str(person["value"]) for person in people)
        rows.append({"image": image, "text": wording.text, **attributes, "fields": fields})
    unlisted = rng.sample(sorted(names), len(names) // _UNLISTED_ONE_IN)
    with create(folder / "known_names.txt") as file:
        file.writelines(f"{name}\n" for name in sorted(names.difference(unlisted)))
    shutil.copyfile(Path(__file__).with_name("template.yaml"), folder / "template.yaml")
    write_jsonl(labels := folder / "labels.jsonl", rows)
    return labels


def _casts(frequency: str, rng: Random) -> Iterator[list[str]]:
    """Two people for each document. The next document has their twins."""
    people = confusable_people(frequency, rng)
    while True:
        names = list(islice(people, 4))
        yield from (names[0::2], names[1::2])
