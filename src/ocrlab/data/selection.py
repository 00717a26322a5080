"""The samples of a run, each with the hash of the image that models are sent for it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from ocrlab._util.files import Row
from ocrlab._util.hashing import hash_bytes
from ocrlab.data.dataset import read_dataset, read_images
from ocrlab.data.fingerprint import fingerprint
from ocrlab.data.images import prepare
from ocrlab.data.packed import read_packed, write_packed
from ocrlab.data.subset import stratified
from ocrlab.errors import UserError, refuse
from ocrlab.records import COLUMNS, Sample

_COLUMNS = (*COLUMNS, "sent")


@dataclass(frozen=True)
class Selection:
    samples: list[Sample]
    sent_hashes: list[str]
    about: Row  # fingerprints, counts and `min_side`, for the manifest


def select(dataset: Path, limit: int | None, min_side: int) -> Selection:
    everything, origin = read_dataset(dataset)
    samples = stratified(everything, limit)
    chosen = {sample.id for sample in samples}
    original, sent, problems = {}, {}, []
    images = tqdm(read_images(dataset), "fingerprint", len(everything), unit="image", disable=None, delay=1)
    for name, data in images:
        original[name] = hash_bytes(data)
        if name in chosen:
            try:
                prepared = prepare(data, min_side)
                sent[name] = original[name] if prepared is data else hash_bytes(prepared)
            except UserError as error:
                problems.append(f"{name}: {error}")
    refuse(dataset.stem, problems)
    whole = fingerprint(everything, list(original.values()))
    is_whole = len(samples) == len(everything)
    about = {
        "fingerprint": whole if is_whole else fingerprint(samples, [original[name] for name in sent]),
        "whole_fingerprint": whole,
        "samples": len(samples),
        "whole_samples": len(everything),
        "min_side": min_side,
        "converted_images": sum(sent[name] != original[name] for name in sent),
        **origin,
    }
    return Selection(samples, list(sent.values()), about)


def sent_images(dataset: Path, selection: Selection, wanted: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """The wanted samples' names, and the bytes that models are sent."""
    sent = {it.id: hashed for it, hashed in zip(selection.samples, selection.sent_hashes, strict=True)}
    for name, data in read_images(dataset, wanted):
        # Most go as they are, and the hash tells that sooner than opening them.
        yield name, data if hash_bytes(data) == sent[name] else prepare(data, selection.about["min_side"])


def write_selection(path: Path, selection: Selection) -> None:
    pairs = zip(selection.samples, selection.sent_hashes, strict=True)
    write_packed(
        path, _COLUMNS, (sample.to_row() | {"sent": sent} for sample, sent in pairs), selection.about
    )


def read_selection(path: Path) -> Selection:
    samples, about = read_dataset(path)
    return Selection(samples, [row["sent"] for row in read_packed(path, ["sent"])], about)
