"""The samples of a run, each with the hash of the image that models are sent for it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from tqdm import tqdm

from ocrlab._util.files import Row
from ocrlab._util.hashing import hash_bytes
from ocrlab.data.dataset import read_dataset, read_images, read_packed, write_packed
from ocrlab.data.images import prepare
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


def fingerprint(samples: Sequence[Sample], image_hashes: Sequence[str]) -> str:
    """SHA-256 of the lines `index, file name, image SHA-256, label`, and of any annotation."""
    digest = sha256()
    for index, (sample, image_hash) in enumerate(zip(samples, image_hashes, strict=True)):
        line = f"{index}\t{sample.id.rpartition('/')[2]}\t{image_hash}\t{sample.text}"
        if sample.annotation:
            line += f"\t{sample.annotation_hash()}"
        digest.update((f"\n{line}" if index else line).encode())
    return digest.hexdigest()


_MAX_VALUES = 12


def stratified(samples: Sequence[Sample], count: int | None) -> list[Sample]:
    """`count` samples in their own order, each stratum in proportion. A larger count contains a smaller.

    Labels play no part, so correcting one does not change the subset.
    """
    if count is None or count >= len(samples):
        return list(samples)
    key = _stratum_key(samples)
    strata = defaultdict(list)
    for sample in samples:
        strata[sample.attributes.get(key)].append((hash_bytes(sample.id.encode()), sample.id))
    # Spreading each shuffled stratum evenly over one line makes every prefix of the line proportional.
    line = sorted(
        ((rank + 0.5) / len(members), member)
        for members in strata.values()
        for rank, member in enumerate(sorted(members))
    )
    chosen = {image for _, (_, image) in line[:count]}
    return [sample for sample in samples if sample.id in chosen]


def _stratum_key(samples: Sequence[Sample]) -> str:
    """The first attribute with few values."""
    for key in dict.fromkeys(key for sample in samples for key in sample.attributes):
        if key != "group" and 1 < len({sample.attributes.get(key) for sample in samples}) <= _MAX_VALUES:
            return key
    return ""
