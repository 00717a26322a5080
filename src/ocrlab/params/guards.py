"""A benchmark's `guards` in params.yaml."""

from typing import Self

from pydantic import Field, model_validator

from ocrlab.strict import Strict


class GuardSettings(Strict):
    template: str | None = None
    known_names: str | None = None
    encoding: str | None = None  # of the known-name list
    hybrid: str | None = None  # the model that reads the fields again
    stability: int = Field(default=0, ge=0, le=12)  # extra readings of each document

    @property
    def active(self) -> bool:
        return bool(self.known_names or self.hybrid or self.stability)

    @model_validator(mode="after")
    def _has_template(self) -> Self:
        if self.active and not self.template:
            raise ValueError("the defences need a `template` that names the fields to guard")
        return self
