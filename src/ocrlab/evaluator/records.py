"""Defines what the official evaluator is given, what it gives back, and how that is stored."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from ocrlab.records import Manifest
from ocrlab.tasks.omnidocbench import prediction_names

FIGURES = ("text_edit", "teds", "teds_s", "cdm", "order_edit", "formula_edit", "table_edit")


@dataclass(frozen=True)
class AnsweredPage:
    """This is the evaluator's input for one page: its label and a model's answer."""

    record: dict[str, Any]  # in OmniDocBench's format
    answer: str

    @property
    def image(self) -> str:
        return str(self.record["page_info"]["image_path"])

    @property
    def answer_file(self) -> str:
        return prediction_names(self.image)[0]


@dataclass(frozen=True)
class OfficialPage:
    """These are the evaluator's figures for one page. Each is None if the page has no such element."""

    image: str
    overall: float | None
    text_edit: float | None
    teds: float | None
    teds_s: float | None
    cdm: float | None
    order_edit: float | None
    formula_edit: float | None
    table_edit: float | None
    notes: list[str]  # what went wrong on this page, such as `stalled`


@dataclass(frozen=True)
class OfficialFigures:
    """This is one model's entry in `data/official/<benchmark>.json`, whose keys are the fields' names."""

    image: str  # the evaluator's Docker image
    summary: dict[str, float | None]  # the official value of each metric
    ours: dict[str, float | None]  # our scorer's value of the same metrics
    difference: dict[str, float | None]  # ours less the official value
    manifest: Manifest  # the scores' manifest, with the evaluator's condition and notices
    scoring: str  # the hash of the scores that these figures belong to, which tells when they are stale
    pages: list[OfficialPage]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"manifest": self.manifest.to_json(), "pages": list(map(asdict, self.pages))}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        pages = [OfficialPage(**page) for page in stored["pages"]]
        fields: dict[str, Any] = stored | {"manifest": Manifest.from_json(stored["manifest"]), "pages": pages}
        return cls(**fields)


class NoResultError(Exception):
    """A run gave nothing that can be trusted."""


class StalledError(NoResultError):
    """A run was stopped at its time limit."""
