"""One labelled image."""

import json
from dataclasses import dataclass, field
from typing import Any, Self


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
            "attributes": json.dumps(self.attributes, ensure_ascii=False),
            "annotation": json.dumps(self.annotation, ensure_ascii=False),
        }

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        return cls(row["image"], row["text"], json.loads(row["attributes"]), json.loads(row["annotation"]))
