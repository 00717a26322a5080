"""These typed records are stored, or passed between stages.

A field's name is its name in the stored files, so renaming one changes their format.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from ocrlab import notices
from ocrlab._util.files import Row
from ocrlab._util.hashing import canonical_json, hash_bytes, hash_json
from ocrlab.errors import UserError
from ocrlab.scoring.metric import Metric, Rows

if TYPE_CHECKING:
    import pandas as pd

Record = TypeVar("Record")

_JSON_COLUMNS = ("by_group", "failed_tests", "tests", "fields")
_encode = json.JSONEncoder(ensure_ascii=False).encode
# Most samples share their attributes with many others.
_parse_attributes = lru_cache(maxsize=4096)(json.loads)
_dump_pairs = lru_cache(maxsize=4096)(lambda *pairs: _encode(dict(pairs)))


@dataclass(frozen=True, slots=True, eq=False)
class PackedAnnotation(Mapping[str, Any]):
    """Holds an annotation as JSON, and parses it on each use. That takes a third of the memory."""

    source: str

    @classmethod
    def of(cls, annotation: Mapping[str, Any]) -> Self:
        return cls(canonical_json(annotation))

    def unpack(self) -> dict[str, Any]:
        return dict(json.loads(self.source))

    def __getitem__(self, key: str) -> Any:
        return self.unpack()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.unpack())

    def __len__(self) -> int:
        return len(self.unpack())

    def __bool__(self) -> bool:
        return self.source != "{}"


@dataclass(frozen=True, slots=True)
class Sample:
    """A sample gets one prediction and one row of scores."""

    id: str  # the `image` column of stored files; the image's path, unless the labels give an `id`
    text: str
    attributes: dict[str, str] = field(default_factory=dict)  # to slice by; `group` marks one document
    annotation: Mapping[str, Any] = field(default_factory=dict)  # what a task needs beyond the text
    pages: tuple[str, ...] = ()  # its images' paths, with forward slashes; by default the id alone

    def __post_init__(self) -> None:
        if not self.pages:
            object.__setattr__(self, "pages", (self.id,))

    def by_page(self) -> list[Self]:
        """Splits the sample into one for each page, since a model is asked for one page at a time."""
        if len(self.pages) == 1:
            return [self]
        numbered = enumerate(self.pages, 1)
        return [replace(self, id=f"{self.id}, page {number}", pages=(page,)) for number, page in numbered]

    def annotation_hash(self) -> str:
        annotation = self.annotation
        if isinstance(annotation, PackedAnnotation):
            annotation = annotation.unpack()
        return hash_bytes(canonical_json(annotation).encode() if annotation else b"{}")

    def to_row(self) -> Row:
        return {
            "image": self.id,
            "text": self.text,
            "attributes": dump_attributes(self.attributes),
            "annotation": _dump_annotation(self.annotation),
        }

    @classmethod
    def from_row(cls, row: Mapping[str, str], pages: tuple[str, ...] = ()) -> Self:
        attributes = dict(_parse_attributes(row["attributes"]))
        annotation = {} if row["annotation"] == "{}" else PackedAnnotation(row["annotation"])
        return cls(row["image"], row["text"], attributes, annotation, pages)


def page_names(samples: Iterable[Sample]) -> list[str]:
    """Lists the samples' distinct pages, in the order of their first use."""
    return list(dict.fromkeys(page for sample in samples for page in sample.pages))


def _dump_annotation(annotation: Mapping[str, Any]) -> str:
    if isinstance(annotation, PackedAnnotation):
        return annotation.source
    return _encode(annotation) if annotation else "{}"


def dump_attributes(attributes: Mapping[str, str]) -> str:
    """Returns attributes as the JSON that a table's cell holds."""
    return _dump_pairs(*attributes.items())


def attributes_of(rows: Rows) -> list[dict[str, str]]:
    """Returns each row's attributes, which a table stores as JSON."""
    return [_parse_attributes(row.get("attributes") or "{}") for row in rows]


@dataclass(slots=True)
class Answer:
    """Holds one reply of a model to one image. It is not frozen, since that would slow every request."""

    text: str = ""
    truncated: bool | None = None  # None if the backend can't tell
    flags: list[str] = field(default_factory=list)  # what only the backend can see
    error: str | None = None  # the sample's own failure
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    raw: Any = None  # the server's own words
    latency: float | None = None  # in seconds; None for an answer that was recorded elsewhere
    time: float | None = None  # when it was asked for, in seconds since 1970
    setup: str | None = None  # a key of the manifest's `setups`
    withdrawn: str | None = None  # why it was set aside, and is now only an attempt
    attempts: list["Answer"] = field(default_factory=list)  # the earlier tries, which are stored apart

    @property
    def reply_flags(self) -> list[str]:
        """Lists the flags that the text alone does not show."""
        flags = list(self.flags)
        if self.truncated:
            flags.append("truncated")
        if self.error is not None:
            flags.append("failed")
        return flags

    @property
    def only_thinking(self) -> bool:
        return "thinking" in self.flags and not self.text.strip()

    def to_json(self) -> Row:
        """Returns the stored form, which lacks the attempts."""
        stored = {
            "text": self.text,
            "truncated": self.truncated,
            "flags": self.flags,
            "error": self.error,
            "prompt_tokens": self.prompt_tokens,
            "output_tokens": self.output_tokens,
            "raw": self.raw,
            "latency": self.latency,
        }
        for name, value in (("time", self.time), ("setup", self.setup), ("withdrawn", self.withdrawn)):
            if value is not None:
                stored[name] = value
        return stored

    @classmethod
    def from_json(cls, stored: Row) -> Self:
        try:
            answer = cls(**stored)
        except TypeError as error:
            raise UserError(f"a stored answer is damaged, or from a newer ocrlab: {error}") from error
        answer.attempts = [Answer.from_json(attempt) for attempt in stored.get("attempts", ())]
        return answer


@dataclass(frozen=True)
class Notice:
    """Names something that departs from a clean run, and so stands beside the score."""

    code: str  # a key of notices.toml
    values: dict[str, notices.Value] = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash(self.code)

    def text(self, language: str = "en") -> str:
        sentence = notices.word(self.code, self.values, language)
        if "run" in self.values:
            return notices.word("in_run", {"run": self.values["run"], "notice": sentence}, language)
        return sentence

    def in_run(self, name: str) -> Self:
        """Returns the same notice, said of one of several runs."""
        return replace(self, values=self.values | {"run": name})


@dataclass(frozen=True)
class Change:
    """Holds a condition that differs between two runs. None stands for one that is not set, or not sent."""

    name: str
    a: Any
    b: Any


class Conditions(dict[str, Any]):
    """Holds all that may move a score, by name. The names depend on the backend and the task."""

    @property
    def signature(self) -> str:
        """Scores are comparable if their signatures are equal."""
        return hash_json(self)[:8]

    def changes(self, other: Mapping[str, Any]) -> list[Change]:
        """Lists the conditions that `other` has otherwise."""
        pairs = (Change(name, self.get(name), other.get(name)) for name in {**self, **other})
        changes = {change.name: change for change in pairs if change.a != change.b}
        if "scorer" in changes:  # another scorer is one change, whatever its version
            changes.pop("scorer_version", None)
        return list(changes.values())


@dataclass(frozen=True)
class Identity:
    """Says which weights answer."""

    digest: str  # of the weights; where they cannot be proved, of all that is known about them
    server_version: str | None = None
    verified: bool = True
    quantisation: str | None = None
    server: str | None = None  # which program is behind an OpenAI-compatible address
    parameters: int | None = field(default=None, compare=False)  # how many the model has; it is in no key


@dataclass(frozen=True)
class LockedModel:
    """Records in probe.lock which weights a model had when it was last within reach."""

    entry: str  # the hash of its entry in params.yaml
    identity: Identity
    files: dict[str, str] = field(default_factory=dict)  # the hash of each of the user's files that it ran


@dataclass(frozen=True)
class Origin:
    """Says where a fetched data set came from. It never holds a machine's path."""

    hub: str | None = None
    revision: str | None = None  # the hub set's commit
    stamp: str | None = None  # of the source's entry and files, as probe.lock recorded them


@dataclass(frozen=True)
class DataFacts:
    """Describes the samples of a run, and the whole set that they were drawn from."""

    fingerprint: str
    whole_fingerprint: str
    samples: int
    whole_samples: int
    min_side: int | None = None
    pdf_side: int | None = None  # the size that PDFs' pages were drawn at; None if there is no PDF
    converted_images: int = 0  # converted or padded before they were sent
    hub: str | None = None
    revision: str | None = None  # the hub set's commit
    stamp: str | None = None  # of the source's entry and files, as probe.lock recorded them


@dataclass(frozen=True)
class Setup:
    """Records what answers were made with, beyond their request. It is in no key. None is unknown."""

    concurrency: int
    gpu_share: float | None = None
    context_length: int | None = None
    other_models: list[str] = field(default_factory=list)  # loaded on the same server
    ignored_options: list[str] = field(default_factory=list)  # sent, but not applied
    gpu: str | None = None
    driver: str | None = None
    kv_cache_type: str | None = None
    ocrlab: str | None = None
    lock_hash: str | None = None
    packages_hash: str | None = None
    node: str | None = None  # its name in a Ray cluster
    nodes: int = 1  # how many shared the work
    unsent_options: dict[str, str] = field(default_factory=dict)  # in force, as the server words them


@dataclass(frozen=True)
class Approval:
    """Records that a person let a run go on."""

    of: str  # "the smoke run" or "a streak of failures"
    by: str | None  # their login
    at: str  # an ISO 8601 time
    how: str


@dataclass(frozen=True)
class Engineering:
    """Sums up what the answers cost, and how many went wrong. Times are in seconds."""

    latency_mean: float | None = None
    latency_median: float | None = None
    latency_p95: float | None = None
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    retries: int = 0
    failures: int = 0
    empty: int = 0
    truncated: int = 0
    truncation_unknown: int = 0


@dataclass(frozen=True)
class StoreKeys:
    """Holds what a store needs to take an export in."""

    request: str  # the request's signature
    job: str  # the job's signature
    entry: str  # the hash of the model's entry in params.yaml
    retry_round: int  # how often `ocrlab retry` had reopened the request


@dataclass(frozen=True)
class Manifest:
    """Says how one model's answers on one benchmark were made and scored. Each stage adds its conditions."""

    benchmark: str
    model: str
    conditions: Conditions
    data: DataFacts
    identity: Identity
    catalogue: dict[str, str] = field(default_factory=dict)  # the entry's backend, tag and revision
    source: str | None = None  # where the weights came from
    prompt_hash: str | None = None
    ocrlab: str | None = None  # our version
    lock_hash: str | None = None  # of the dependency lock that ocrlab came with
    packages_hash: str | None = None  # of the installed packages' versions
    setups: dict[str, Setup] = field(default_factory=dict)  # by the names that answers carry
    approvals: list[Approval] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    engineering: Engineering = Engineering()
    store: StoreKeys | None = None  # None for answers that were never in a store
    answered_by: list[str] = field(default_factory=list)  # the models and providers that replies name

    @property
    def signature(self) -> str:
        return self.conditions.signature

    def with_conditions(self, **more: object) -> Self:
        return replace(self, conditions=Conditions(self.conditions, **more))

    def with_notices(self, more: list[Notice]) -> Self:
        return replace(self, notices=self.notices + more)

    def to_json(self) -> Row:
        """Returns the stored form. It spells out what other programs cannot derive without ocrlab."""
        return asdict(self) | {
            "weights": "verified" if self.identity.verified else "unverified",
            "exceptions": [notice.text() for notice in self.notices],
            "signature": self.signature,
        }

    @classmethod
    def from_json(cls, stored: Row) -> Self:
        if "notices" not in stored:
            migrated = map(notices.migrate_sentence, stored.get("exceptions", []))
            stored = stored | {"notices": [{"code": code, "values": values} for code, values in migrated]}
        return from_json(cls, stored)


@dataclass(frozen=True)
class Grade:
    """Says how well one defence against replaced names did on one model's answers."""

    defence: str
    wrong_let_through: float | None  # the share of `documents`; with no defence it is NRR
    good_to_review: float | None  # the share of `good_documents`
    extra_requests: int
    documents: int  # those that have a name
    wrong_documents: int
    let_through_documents: int
    good_documents: int
    reviewed_good_documents: int
    unsure_let_through_documents: int = 0  # those more that would be let through if unsure names were wrong
    inputs: str | None = None  # the hash of the scores, settings and files that it was graded on


@dataclass(frozen=True)
class Official:
    """Marks a result whose figures are the official evaluator's. Each row keeps ours as `ours_<metric>`."""

    image: str
    ours: dict[str, float | None]  # our scorer's value of each metric that the evaluator gave
    difference: dict[str, float | None]  # ours less the official one
    notes: dict[str, list[str]]  # by page: what went wrong there, such as `stalled`


class HasMetrics(Protocol):
    """This is the part of a task that its results need."""

    @property
    def headline(self) -> tuple[Metric, ...]: ...

    @property
    def other(self) -> tuple[Metric, ...]: ...


@dataclass(frozen=True)
class Result:
    """Holds the scores of one model on one benchmark."""

    manifest: Manifest
    task: HasMetrics
    metrics: dict[str, Any]  # every figure by name: the metrics, and counts
    rows: list[Row] = field(repr=False)  # one for each sample; the task decides most of the columns
    official: Official | None = None
    money_per_1000: float | None = None  # samples, if the model's entry has a price

    @property
    def benchmark(self) -> str:
        return self.manifest.benchmark

    @property
    def model(self) -> str:
        return self.manifest.model

    @property
    def signature(self) -> str:
        return self.manifest.signature

    @property
    def samples(self) -> "pd.DataFrame":
        """Returns a table with a row for each sample."""
        import pandas as pd

        return pd.DataFrame(self.decoded_rows())

    def decoded_rows(self) -> Iterator[Row]:
        """Yields the rows, with lists and dicts in place of the JSON that a table stores."""
        for row in self.rows:
            decoded = {name: json.loads(row[name]) for name in _JSON_COLUMNS if row.get(name)}
            if attributes := row.get("attributes"):
                decoded["attributes"] = dict(_parse_attributes(attributes))
            yield row | decoded

    @property
    def headline(self) -> dict[str, float]:
        """Returns the headline metrics that were computed."""
        values = {metric.name: self.metrics.get(metric.name) for metric in self.task.headline}
        return {name: value for name, value in values.items() if value is not None}


def scoring_hash(manifest: Manifest, metrics: Row) -> str:
    """Ties official figures to the scores that they stand beside."""
    return hash_json([manifest.signature, metrics])


def from_json(kind: type[Record], stored: object) -> Record:
    """Builds a record from its stored form, and checks the type of each field."""
    import msgspec

    try:
        return msgspec.convert(stored, kind, dec_hook=lambda custom, value: custom(value))
    except msgspec.ValidationError as error:
        raise UserError(f"a stored {kind.__name__} is damaged, or from a newer ocrlab: {error}") from error
