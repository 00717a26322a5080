"""Where a benchmark's samples come from."""

import re
from typing import Self

from pydantic import field_validator, model_validator

from ocrlab.strict import Strict


class Source(Strict):
    path: str | None = None  # a label file, a folder or an archive; it beats `url`
    url: str | None = None  # an archive
    labels: str | None = None  # the label file inside the folder or archive
    name_pattern: str | None = None  # its named groups, matched on each file name, become attributes

    @field_validator("name_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from error
        return pattern

    @model_validator(mode="after")
    def _has_place(self) -> Self:
        if not (self.path or self.url):
            raise ValueError("give a `path` or a `url`")
        return self
