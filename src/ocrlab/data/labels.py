"""Label and prediction files."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ocrlab.errors import UserError, refuse
from ocrlab.sample import Sample

_ANNOTATIONS = ("fields", "name_gt", "name_span")


@dataclass(frozen=True)
class Matched:
    answers: list[str | None]  # in the samples' order; None where the prediction is missing
    surplus: int


def read_labels(path: Path, encoding: str | None = None) -> list[Sample]:
    try:
        text = path.read_bytes().decode(encoding or "utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not {encoding or 'UTF-8'}") from error
    lines = [(number, line.rstrip("\r")) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if path.suffix == ".json":
        samples = [_from_record(record) for record in json.loads(text)]
    elif path.suffix == ".jsonl":
        samples = [_from_record(json.loads(line)) for _, line in lines]
    else:
        refuse(path, [f"line {number}: no tab after the image" for number, line in lines if "\t" not in line])
        samples = [Sample(*line.partition("\t")[::2]) for _, line in lines]
    counts = Counter(sample.image for sample in samples)
    refuse(path, [f"{image} is listed twice" for image, count in counts.items() if count > 1])
    if not samples:
        raise UserError(f"{path} holds no samples")
    return samples


def read_predictions(path: Path, samples: Sequence[Sample], encoding: str | None = None) -> Matched:
    if path.is_dir():
        given = {
            file.relative_to(path).with_suffix("").as_posix(): file.read_text(encoding or "utf-8-sig")
            for file in path.rglob("*")
            if file.suffix in (".txt", ".md")
        }
        names = [str(PurePosixPath(sample.image).with_suffix("")) for sample in samples]
    else:
        given = {row.image: row.text for row in read_labels(path, encoding)}
        names = [sample.image for sample in samples]
    if given.keys().isdisjoint(names):
        raise UserError(f"{path}: no prediction matches a label, such as {samples[0].image}")
    return Matched([given.get(name) for name in names], len(given.keys() - names))


def _from_record(record: dict[str, Any]) -> Sample:
    image = record.pop("image")
    text = record.pop("text" if "text" in record else "text_gt")
    annotation = {key: record.pop(key) for key in _ANNOTATIONS if key in record}
    return Sample(image, text, {key: str(value) for key, value in record.items()}, annotation)
