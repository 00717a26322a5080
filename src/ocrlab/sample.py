"""One labelled image."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

COLUMNS = ("image", "text", "attributes", "annotation")
_encode = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(frozen=True, slots=True)
class Sample:
    image: str  # the path in the label file, with forward slashes; it names the sample
    text: str
    attributes: dict[str, str] = field(default_factory=dict)  # to slice by; `group` marks one document
    annotation: dict[str, Any] = field(default_factory=dict)  # what a task needs beyond the text

    def to_row(self) -> dict[str, Any]:
        return {
            "image": self.image,
            "text": self.text,
            "attributes": _dump(self.attributes),
            "annotation": _dump(self.annotation),
        }

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        return cls(row["image"], row["text"], _load(row["attributes"]), _load(row["annotation"]))


def _dump(mapping: dict[str, Any]) -> str:
    return _encode(mapping) if mapping else "{}"


def _load(text: str) -> dict[str, Any]:
    return {} if text == "{}" else dict(json.loads(text))
