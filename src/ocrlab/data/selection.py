"""Selects the samples of a run, fingerprints them, and hashes the images that models are sent."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from tqdm import tqdm

from ocrlab._util.files import read_table
from ocrlab._util.hashing import hash_bytes
from ocrlab.data.dataset import (
    read_dataset,
    read_files,
    read_page_hashes,
    read_pages,
    read_samples,
    users_by_page,
    write_samples,
)
from ocrlab.data.documents import is_pdf, page_images
from ocrlab.data.formats.base import file_of, is_named_pdf, pages_by_file
from ocrlab.data.images import prepare
from ocrlab.data.source import PDF_SIDE
from ocrlab.errors import UserError, refuse
from ocrlab.records import DataFacts, Sample, from_json, page_names

_MAX_VALUES = 12  # of an attribute that a subset is stratified by


@dataclass(frozen=True)
class Selection:
    samples: list[Sample]
    sent_hashes: dict[str, str]  # by page, in the order of `page_names`
    facts: DataFacts

    @cached_property
    def by_page(self) -> list[Sample]:
        """Lists what a model is asked for: each page of each sample."""
        return [part for sample in self.samples for part in sample.by_page()]

    def sent_images(self, dataset: Path, wanted: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Yields the wanted ids of `by_page`, each with the bytes that models are sent."""
        ids = set(wanted)
        users = users_by_page({part.id: part.pages[0] for part in self.by_page if part.id in ids})
        for page, data in read_pages(dataset, users, self.facts.pdf_side or PDF_SIDE):
            # Most go as they are, and the hash tells that sooner than opening them.
            if hash_bytes(sent := data) != self.sent_hashes[page]:
                sent = prepare(data, self.facts.min_side or 0)
                # The answer would be stored under another picture's key.
                if is_named_pdf(page) and hash_bytes(sent) != self.sent_hashes[page]:
                    raise UserError(
                        f"{page} was drawn otherwise when it was hashed, with other fonts or libraries.\n"
                        f"Run `dvc repro --force --single-item fingerprint@{dataset.stem}`, then `dvc repro`."
                    )
            yield from ((user, sent) for user in users[page])


def select(dataset: Path, limit: int | None, min_side: int, pdf_side: int = PDF_SIDE) -> Selection:
    everything, origin = read_dataset(dataset)
    samples = stratified(everything, limit)
    sent = dict.fromkeys(page_names(samples), "")
    wanted = pages_by_file(sent)
    original, problems, rendered = {}, [], set()
    with tqdm(desc="fingerprint", total=len(sent), unit="image", disable=None, delay=1) as progress:
        for file, data in read_files(dataset):
            original[file] = hash_bytes(data)
            if file not in wanted:
                continue
            if is_pdf(data):
                rendered.update(wanted[file])
            try:
                for page, image in page_images(data, wanted[file], pdf_side):
                    prepared = prepare(image, min_side)
                    sent[page] = original[file] if prepared is data else hash_bytes(prepared)
                    progress.update()
            except UserError as error:
                problems.append(f"{file}: {error}")
    refuse(dataset.stem, problems)
    whole = fingerprint(everything, original)
    facts = DataFacts(
        fingerprint=whole if len(samples) == len(everything) else fingerprint(samples, original),
        whole_fingerprint=whole,
        samples=len(samples),
        whole_samples=len(everything),
        min_side=min_side,
        pdf_side=pdf_side if rendered else None,
        converted_images=sum(sent[page] != original[file_of(page)] for page in sent.keys() - rendered),
        **asdict(origin),
    )
    return Selection(samples, sent, facts)


def write_selection(path: Path, selection: Selection) -> None:
    write_samples(path, selection.samples, "sent", selection.sent_hashes.values(), asdict(selection.facts))


def read_selection(path: Path) -> Selection:
    facts = from_json(DataFacts, read_table(path, [])[1])
    return Selection(read_samples(path), read_page_hashes(path, "sent"), facts)


def fingerprint(samples: Sequence[Sample], file_hashes: Mapping[str, str]) -> str:
    """Hashes the lines `index, file name, image SHA-256, label` as the OCF study does, and any annotation."""
    digest = sha256()
    for index, sample in enumerate(samples):
        # A document's page is its file's hash and `#page=N`, so the renderer plays no part.
        images = ",".join(file_hashes[file := file_of(page)] + page[len(file) :] for page in sample.pages)
        line = f"{index}\t{sample.id.rpartition('/')[2]}\t{images}\t{sample.text}"
        if sample.annotation:
            line += f"\t{sample.annotation_hash()}"
        digest.update((f"\n{line}" if index else line).encode())
    return digest.hexdigest()


def stratified(samples: Sequence[Sample], count: int | None) -> list[Sample]:
    """Draws `count` samples in their order, each stratum in proportion. A larger draw contains a smaller.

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
    """Returns the first attribute with few values."""
    for key in dict.fromkeys(key for sample in samples for key in sample.attributes):
        if key != "group" and 1 < len({sample.attributes.get(key) for sample in samples}) <= _MAX_VALUES:
            return key
    return ""
