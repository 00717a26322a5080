"""What the evaluator is given for a page, and what it gives back."""

from dataclasses import dataclass
from typing import Any

from ocrlab.data.omnidocbench import prediction_names

FIGURES = ("text_edit", "teds", "teds_s", "cdm", "order_edit", "formula_edit", "table_edit")


@dataclass(frozen=True)
class Page:
    record: dict[str, Any]  # in OmniDocBench's format
    answer: str

    @property
    def image(self) -> str:
        return str(self.record["page_info"]["image_path"])

    @property
    def answer_file(self) -> str:
        return prediction_names(self.image)[0]


class NoResultError(Exception):
    """A run gave nothing that can be trusted."""


class StalledError(NoResultError):
    """It was stopped at its time limit."""
