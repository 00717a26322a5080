"""One labelled image."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ocrlab._util.hashing import hash_bytes
from ocrlab.scoring.metric import Rows

COLUMNS = ("image", "text", "attributes", "annotation")
_encode = json.JSONEncoder(ensure_ascii=False).encode
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


@dataclass(frozen=True, slots=True, eq=False)
class PackedPage(Mapping[str, Any]):
    """A page's annotation as JSON, parsed on each use: a third of the memory, and few stages use it."""

    source: str

    @classmethod
    def of(cls, page: object) -> Self:
        return cls(_canonical({"page": page}))

    def __getitem__(self, key: str) -> Any:
        return json.loads(self.source)[key]

    def __contains__(self, key: object) -> bool:
        return key == "page"

    def __iter__(self) -> Iterator[str]:
        yield "page"

    def __len__(self) -> int:
        return 1


@dataclass(frozen=True, slots=True)
class Sample:
    id: str  # the path in the label file, with forward slashes; it names the sample
    text: str
    attributes: dict[str, str] = field(default_factory=dict)  # to slice by; `group` marks one document
    annotation: Mapping[str, Any] = field(default_factory=dict)  # what a task needs beyond the text

    def annotation_hash(self) -> str:
        annotation = self.annotation
        text = annotation.source if isinstance(annotation, PackedPage) else _canonical(annotation)
        return hash_bytes(text.encode())

    def to_row(self) -> dict[str, Any]:
        return {
            "image": self.id,
            "text": self.text,
            "attributes": _dump(self.attributes),
            "annotation": _dump(self.annotation),
        }

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        text = row["annotation"]
        annotation = PackedPage(text) if text.startswith('{"page":{') else _load(text)
        return cls(row["image"], row["text"], _load(row["attributes"]), annotation)


def _dump(mapping: Mapping[str, Any]) -> str:
    if isinstance(mapping, PackedPage):
        return mapping.source
    return _encode(mapping) if mapping else "{}"


def _load(text: str) -> dict[str, Any]:
    return {} if text == "{}" else dict(json.loads(text))


def attributes_of(rows: Rows) -> list[dict[str, str]]:
    """Returns each row's attributes, which a table stores as JSON."""
    cells = [row.get("attributes") or "{}" for row in rows]
    parsed = {cell: json.loads(cell) for cell in set(cells)}
    return [parsed[cell] for cell in cells]
