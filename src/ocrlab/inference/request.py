"""What determines an answer, beside the image."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

from ocrlab._util.hashing import hash_bytes, hash_json
from ocrlab.backends.base import Question
from ocrlab.errors import UserError
from ocrlab.params import Params
from ocrlab.records import Identity, Notice

# Raise this by hand when a change to our code would change a model's answer. Everything is then asked again.
PROTOCOL = 1


@dataclass(frozen=True)
class Request:
    backend: str
    identity: Identity
    settings: dict[str, Any]
    notices: list[Notice] = field(default_factory=list, compare=False)  # the backend's; they are in no key

    @cached_property
    def signature(self) -> str:
        identity = self.identity
        return hash_json([PROTOCOL, self.backend, identity.digest, identity.server_version, self.settings])

    @property
    def conditions(self) -> dict[str, Any]:
        """The same, flat, for people to compare."""
        settings = dict(self.settings)
        options = {f"options.{name}": value for name, value in settings.pop("options", {}).items()}
        identity = {"digest": self.identity.digest, "server_version": self.identity.server_version}
        return {"backend": self.backend, **identity, **settings, **options}

    def key(self, image_hash: str) -> str:
        """The answer's key in the store."""
        return hash_bytes(f"{self.signature}{image_hash}".encode())

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        notices = [Notice(**notice) for notice in value["notices"]]
        return cls(value["backend"], Identity(**value["identity"]), value["settings"], notices)


def plan_request(params: Params, benchmark: str, model: str, identity: Identity) -> Request:
    entry, asked = params.benchmarks[benchmark], params.models[model]
    question = Question(
        entry.layout, entry.prompt, entry.options, entry.json_schema, params.section(asked.backend)
    )
    try:
        return Request(
            asked.backend, identity, asked.settings(question, identity), asked.notices(question, identity)
        )
    except UserError as error:
        raise UserError(f"params.yaml: {benchmark} with {model}: {error}") from error
