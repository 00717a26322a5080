"""Finds out which program and which weights are behind an OpenAI-compatible address."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ocrlab._util.hashing import hash_json
from ocrlab.backends.base import (
    Outage,
    Placement,
)
from ocrlab.backends.http import Api, NotFound, Refused
from ocrlab.backends.ollama import OllamaServer
from ocrlab.errors import unknown
from ocrlab.records import Identity

_OWNERS = {"llamacpp": "llama-server", "vllm": "vllm", "sglang": "sglang", "organization_owner": "lm-studio"}
_VERSIONS = {
    "llama-server": ("/props", "build_info"),
    "vllm": ("/version", "version"),
    "sglang": ("/server_info", "version"),
}
_SAMPLING = (
    "temperature",
    "top_k",
    "top_p",
    "min_p",
    "typical_p",
    "repeat_penalty",
    "presence_penalty",
    "frequency_penalty",
)


@dataclass(frozen=True)
class OpenAIServer:
    """Finds out what it can about the program and the weights behind an address."""

    api: Api
    root: Api  # the same server, above `/v1`
    tag: str

    @property
    def ollama(self) -> OllamaServer:
        return OllamaServer(self.root, self.tag)

    def identify(self, revision: str | None, stated_server: str | None, lists_all: bool) -> Identity:
        listed = self._listed(required=stated_server in _OWNERS.values())
        owners = (_OWNERS.get(str(model.get("owned_by"))) for model in listed.values())
        server = stated_server or next(filter(None, owners), None)
        # Every name in Ollama's listing has a tag. Other services are not sent to paths they never offered.
        if not server and listed and all(":" in name for name in listed) and self._optional("/api/version"):
            return replace(self.ollama.identify(), server="ollama")
        entry = self._entry(listed)
        # Most local servers answer to any name, with what they have loaded. Hosted listings may be partial.
        if (lists_all or server in _OWNERS.values()) and listed and not entry:
            raise Outage(f"{self.api.url}: {unknown('tag', self.tag, listed)}")
        version = None
        if server in _VERSIONS:
            path, name = _VERSIONS[server]
            version = self._optional(path).get(name)
        meta = entry.get("meta") or {}
        known = [
            self.tag,
            revision or self.api.url,
            entry.get("root"),
            meta.get("n_params"),
            meta.get("size"),
        ]
        return Identity(
            hash_json(known), version, verified=False, server=server, parameters=meta.get("n_params")
        )

    def lacks_vision(self) -> bool:
        return (self._optional("/props").get("modalities") or {}).get("vision") is False

    def placement(self, options: dict[str, Any], identity: Identity) -> Placement:
        entry = self._entry(self._listed())
        context = entry.get("max_model_len") or (entry.get("meta") or {}).get("n_ctx")
        own: dict[str, Any] = {}
        if identity.server == "llama-server":
            own = (self._optional("/props").get("default_generation_settings") or {}).get("params") or {}
        unsent = {name: f"{own[name]:g}" for name in _SAMPLING if name in own and name not in options}
        return Placement(
            context_length=context, on_this_machine=self.api.on_this_machine, unsent_options=unsent
        )

    def _listed(self, required: bool = False) -> dict[str, dict[str, Any]]:
        """Returns the models by name. Some services refuse a good key here, so the warm-up judges it."""

        def by_name(body: Any) -> dict[str, dict[str, Any]]:
            return {str(it["id"]): it for it in (body if isinstance(body, list) else body["data"] or ())}

        with suppress(NotFound if required else Refused):
            return self.api.query("/models", by_name)
        return {}

    def _entry(self, listed: dict[str, dict[str, Any]]) -> dict[str, Any]:
        named = (
            it
            for name, it in listed.items()
            if self.tag in (name, name.removeprefix("models/"), *(it.get("aliases") or ()))
        )
        return next(named, {})

    def _optional(self, path: str) -> dict[str, Any]:
        with suppress(NotFound):
            return self.root.query(path, dict)
        return {}
