"""Describes where a benchmark's samples come from."""

import re
from typing import Self

from pydantic import PositiveInt, field_validator, model_validator

from ocrlab._util.validation import Strict

PDF_SIDE = 2048  # pixels on the longer side of a PDF's page, which is 175 dpi for A4


class Columns(Strict):
    image: str | None = None
    text: str | None = None


class Source(Strict):
    path: str | None = None  # a label file, a folder or an archive; it beats `url` and `hub`
    url: str | None = None  # an archive
    hub: str | None = None  # a Hugging Face data set, as `owner/name`
    revision: str | None = None  # its commit, tag or branch
    config: str | None = None  # its subset
    split: str | None = None
    labels: str | None = None  # the label file inside the folder, archive or hub set
    labels_sha256: str | None = None  # what the label file must hash to
    count: PositiveInt | None = None  # how many samples it must hold
    images: str | None = None  # the folder that image paths start from, relative to the label file
    columns: Columns = Columns()
    fields: dict[str, str] | None = None  # the columns that are fields, and their kinds
    encoding: str | None = None
    name_pattern: str | None = None  # its named groups, matched on each file name, become attributes

    @field_validator("name_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from error
        return pattern

    @field_validator("hub")
    @classmethod
    def _is_name(cls, name: str | None) -> str | None:
        if name and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
            raise ValueError("write it as owner/name. A set that is on your disk goes in `path`")
        return name

    @model_validator(mode="after")
    def _has_place(self) -> Self:
        if not (self.path or self.url or self.hub):
            raise ValueError("give a `path`, a `url` or a `hub` name")
        if self.url and self.hub:
            raise ValueError("give a `url` or a `hub` name, not both")
        if (self.revision or self.config) and not self.hub:
            raise ValueError("`revision` and `config` need a `hub` name")
        return self

    @property
    def place(self) -> str:
        return str(self.path or self.url or self.hub)
