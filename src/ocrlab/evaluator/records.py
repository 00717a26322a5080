"""Defines what the official evaluator is given, what it gives back, and how that is stored."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from ocrlab.records import Manifest, from_json

FIGURES = ("text_edit", "teds", "teds_s", "cdm", "order_edit", "formula_edit", "table_edit")
PREFIX = "predictions_quick_match_"  # of each result file's name


@dataclass(frozen=True)
class AnsweredPage:
    """This is the evaluator's input for one page: its label and a model's answer."""

    record: dict[str, Any]  # in OmniDocBench's format
    answer: str

    @property
    def image(self) -> str:
        return str(self.record["page_info"]["image_path"])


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
class ContainerFiles:
    """These are the totals and versions that one container wrote."""

    pages: dict[str, str]  # the image behind each name in the files; a page that is absent no longer counts
    files: dict[str, Any]  # the content of each, by name


@dataclass(frozen=True)
class ResultFiles:
    """These are the evaluator's own files for one model."""

    containers: list[ContainerFiles]
    samples: dict[str, str]  # each list of samples, over all pages, as JSON in gzip and base64
    missing: list[str]  # the pages that have cached figures and no files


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
    result_files: ResultFiles | None = None  # format 1 has none

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "manifest": self.manifest.to_json(),
            "pages": list(map(asdict, self.pages)),
            "result_files": self.result_files and asdict(self.result_files),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        pages = [OfficialPage(**page) for page in stored["pages"]]
        fields: dict[str, Any] = stored | {"manifest": Manifest.from_json(stored["manifest"]), "pages": pages}
        if files := stored.get("result_files"):
            fields["result_files"] = from_json(ResultFiles, files)
        return cls(**fields)


class NoResultError(Exception):
    """A run gave nothing that can be trusted."""


class StalledError(NoResultError):
    """A run was stopped at its time limit."""


class StarvedError(NoResultError):
    """A run was killed, or ran out of memory or disk space, so the machine may be to blame."""
