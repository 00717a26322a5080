"""A data set's fingerprint, as the OCF study defines it."""

from collections.abc import Sequence
from hashlib import sha256

from ocrlab.records import Sample


def fingerprint(samples: Sequence[Sample], image_hashes: Sequence[str]) -> str:
    """SHA-256 of the lines `index, file name, image SHA-256, label`, and of any annotation."""
    digest = sha256()
    for index, (sample, image_hash) in enumerate(zip(samples, image_hashes, strict=True)):
        line = f"{index}\t{sample.id.rpartition('/')[2]}\t{image_hash}\t{sample.text}"
        if sample.annotation:
            line += f"\t{sample.annotation_hash()}"
        digest.update((f"\n{line}" if index else line).encode())
    return digest.hexdigest()
