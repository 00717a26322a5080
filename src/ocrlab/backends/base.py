"""The protocol that every backend follows."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ocrlab.backends.options import OllamaSettings, OpenAISettings, Options
from ocrlab.errors import UserError
from ocrlab.strict import Strict


class Outage(UserError):
    """The server is at fault, not the sample. The run stops, and nothing is scored as wrong."""


@dataclass(frozen=True)
class Identity:
    digest: str  # of the weights
    server_version: str | None = None


@dataclass(frozen=True)
class Question:
    """All that a benchmark and params.yaml ask of models. Each backend takes the part it can use."""

    layout: str
    prompt: str | None = None
    options: Options = field(default_factory=Options)
    json_schema: dict[str, Any] | None = None
    ollama: OllamaSettings = field(default_factory=OllamaSettings)
    openai: OpenAISettings = field(default_factory=OpenAISettings)


@dataclass(frozen=True)
class Reply:
    text: str = ""
    truncated: bool | None = None  # None: unknown
    flags: list[str] = field(default_factory=list)  # what only the backend can see
    error: str | None = None  # the sample's own failure
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    raw: Any = None  # the server's own words


Reader = Callable[[bytes], Reply]


class Model(Strict):
    """An entry of the catalogue in params.yaml, and the way to ask it."""

    served: ClassVar[bool] = False  # a generating model behind a server

    backend: str
    source: str | None = None  # where the weights came from

    @abstractmethod
    def identify(self) -> Identity:
        """Which weights would answer now. Raises `Outage` if they are out of reach."""

    @abstractmethod
    def settings(self, question: Question) -> dict[str, Any]:
        """All that determines an answer, beside the identity and the image."""

    @abstractmethod
    def open(self, settings: dict[str, Any], timeout: float) -> AbstractContextManager[Reader]:
        """Load the model, give a function that reads one image, and unload it afterwards."""
