"""Defines the protocol that every backend follows."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, NonNegativeFloat

from ocrlab._util.validation import Strict
from ocrlab.backends.options import Options
from ocrlab.data.formats.base import LabelFormat
from ocrlab.errors import UserError
from ocrlab.records import Identity, Manifest, Notice, Sample

RequestSettings = dict[str, Any]  # all that determines an answer, beside the identity and the image

WARM_UP_TOKENS = 128  # a model that loops must not turn the warm-up into half an hour
MAX_REPLY_BYTES = 32 * 2**20  # of a reply's body, or of all that a program prints


class Outage(UserError):
    """The server is at fault, not the sample. The run stops, and nothing is scored as wrong."""


class Busy(Outage):
    """This outage may pass, so the request is tried again first."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(Busy):
    """The service works, and limits our requests. Such a limit may last a minute or more."""


class Failure(Exception):
    """A request failed, and its image may be the cause."""

    def __init__(self, message: str, worth_retrying: bool = False) -> None:
        super().__init__(message)
        self.worth_retrying = worth_retrying


@dataclass(frozen=True)
class Question:
    """Holds what params.yaml asks of a model on one benchmark. A backend takes the part that it can use."""

    layout: str
    prompt: str | None = None
    options: Options = field(default_factory=Options)
    json_schema: dict[str, Any] | None = None
    section: Options = field(default_factory=Options)  # the backend's own section of params.yaml
    own_options: Options = field(default_factory=Options)  # the model's; one that is set to null is not sent
    system: str | None = None  # an empty one is sent too, and replaces the model's default
    prompt_first: bool = False  # whether the prompt comes before the image
    cut_loops: bool = False

    @property
    def sent_options(self) -> dict[str, Any]:
        """Returns the options to send: the model's own, else the section's, else the benchmark's."""
        options = self.section.over(self.options) | self.own_options.model_dump(exclude_unset=True)
        return {name: value for name, value in options.items() if value is not None}

    @property
    def messages(self) -> RequestSettings:
        """Returns the settings that make up the messages. What is not used is left out, and so in no key."""
        settings: RequestSettings = {"prompt": required_prompt(self)}
        if self.system is not None:
            settings["system"] = self.system
        if self.prompt_first:
            settings["prompt_first"] = True
        return settings


@dataclass(frozen=True)
class Reply:
    """Holds what a model said of one image."""

    text: str = ""
    truncated: bool | None = None  # None: unknown
    flags: list[str] = field(default_factory=list)  # what only the backend can see
    error: str | None = None  # the sample's own failure
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    raw: Any = None  # the server's own words


@dataclass(frozen=True)
class Placement:
    """Says where and how a loaded model runs. None stands for what cannot be known."""

    gpu_share: float | None = None
    context_length: int | None = None
    other_models: list[str] = field(default_factory=list)
    on_this_machine: bool = False
    ignored_options: list[str] = field(default_factory=list)  # sent, but not applied by the model's engine
    reports_gpu: bool = False  # whether the server tells `gpu_share`, so that `require_gpu` can be checked
    unload_command: str = ""  # unloads one of `other_models`, whose name follows it
    kv_cache_type: str | None = None
    unsent_options: dict[str, str] = field(default_factory=dict)  # the server's own, which are in force


Reader = Callable[[bytes], Reply]  # called from many threads; raises Failure or Outage


@dataclass(frozen=True)
class Loaded:
    """Holds the functions of a model that is ready to be asked."""

    read: Reader
    read_briefly: Reader  # for the warm-up: the same request, cut to WARM_UP_TOKENS
    placement: Callable[[], Placement] = Placement
    token_limit: int | None = None  # of `read`
    against_thinking: str | None = None  # what to do if it only thinks; None if it was asked to think
    # Reads an image with a prompt of its own. A generating model needs this for the `questions` task.
    read_with_prompt: Callable[[bytes, str], Reply] | None = None


class Recipe(Strict):
    """Holds a model's own way of doing one task. It beats the benchmark and the backend's section."""

    prompt: str | None = None
    system: str | None = None
    prompt_first: bool = False
    options: Options = Options()  # one that is set to null is not sent
    postprocess: str | list[str] | None = None
    max_side: int | None = Field(default=None, ge=32)  # larger images are shrunk to it


class Price(Strict):
    """Says what a model's answers cost, in any one currency."""

    input: NonNegativeFloat = 0  # for a million tokens
    output: NonNegativeFloat = 0
    sample: NonNegativeFloat = 0  # for each sample, as from a service that charges by the document

    def per_1000(self, manifest: Manifest) -> float | None:
        """Returns the price of 1,000 samples of a run, or None if tokens that count were not counted."""
        used = manifest.engineering
        total = 0.0
        for rate, tokens in ((self.input, used.prompt_tokens), (self.output, used.output_tokens)):
            if rate and tokens is None:
                return None
            total += rate * (tokens or 0) / 1e6
        return 1000 * (total / manifest.data.samples + self.sample)


class Model(Strict):
    """Each entry of `models` in params.yaml is one of these. Its fields are the entry's keys."""

    # Its answers cost much time or money, so a long run waits for a person's approval.
    needs_approval: ClassVar[bool] = False
    # It takes a prompt and options, and concurrency and placement may move its answers.
    generative: ClassVar[bool] = False
    # The keys that do not say which weights answer.
    remarks: ClassVar[set[str]] = {"source"}

    backend: str
    source: str | None = None  # where the weights came from
    price: Price | None = Field(default=None, exclude=True)  # no dump holds it, and so no key or hash
    recipe: dict[str, Recipe] = Field(default_factory=dict)  # by task; it is no part of the identity

    @abstractmethod
    def identify(self) -> Identity:
        """Says which weights would answer now. Raises `Outage` if they are out of reach."""

    @abstractmethod
    def settings(self, question: Question, identity: Identity) -> RequestSettings:
        """Returns all else that determines an answer. It goes into the store's key.

        Raises `UserError` for a part of the question that would be dropped silently.
        """

    def inputs(self) -> list[Path]:
        """Lists the user's files and folders that the entry names. No command may write onto them."""
        return []

    def notices(self, question: Question, identity: Identity) -> list[Notice]:
        """Lists what must stand beside its scores, as far as that is known before it is asked."""
        if not self.generative:
            return []
        wanted = question.options.model_dump(exclude_none=True)
        return [
            Notice(
                "option_overridden",
                {"name": name, "wanted": str(wanted[name]), "section": self.backend, "sent": str(sent)},
            )
            for name, sent in question.sent_options.items()
            if wanted.get(name, sent) != sent and name not in question.own_options.model_fields_set
        ]

    def broken_pins(self, identity: Identity) -> list[str]:
        """Lists how the identity differs from what params.yaml demands."""
        return []


class LiveModel(Model):
    """This kind of model is sent images."""

    tried_in_preflight: ClassVar[bool] = True
    recheck_seconds: ClassVar[float] = 10  # how often a run confirms the identity

    @property
    def on_each_node(self) -> bool:
        """Says whether each node of a cluster has one of its own. If not, the driver asks it."""
        return False

    def problems(self, identity: Identity) -> list[str]:
        """Lists why it must not be asked, as far as that shows without loading it."""
        return []

    @abstractmethod
    def load(
        self, settings: RequestSettings, identity: Identity, timeout: float
    ) -> AbstractContextManager[Loaded]:
        """Loads the model, and unloads it afterwards."""


class RecordedModel(Model):
    """This kind of model has answers that were made elsewhere, and finds them by the samples' names."""

    @abstractmethod
    def look_up(self, samples: Sequence[Sample], label_format: LabelFormat) -> list[Reply]: ...


def warm_up_options(options: dict[str, Any]) -> dict[str, Any]:
    """Returns the same options with the answer cut to WARM_UP_TOKENS."""
    return options | {"num_predict": min(options.get("num_predict", WARM_UP_TOKENS), WARM_UP_TOKENS)}


def timed_out(timeout: float) -> Failure:
    return Failure(f"no answer within {timeout:g} s", worth_retrying=True)


def over_size_limit() -> Failure:
    return Failure(f"the answer is over the limit of {MAX_REPLY_BYTES // 2**20} MiB")


def required_prompt(question: Question) -> str:
    if not question.prompt or not question.prompt.strip():
        raise UserError("needs a `prompt`: without one, the model does not read the image")
    return question.prompt


def image_format(image: bytes) -> str:
    """Returns `png` or `jpeg`, since the image policy sends no other format."""
    return "png" if image.startswith(b"\x89PNG") else "jpeg"
