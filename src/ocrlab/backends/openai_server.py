"""What can be learnt about the program and the weights behind an OpenAI-compatible address."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ocrlab._util.hashing import hash_json
from ocrlab.backends.api import Api, NotFound
from ocrlab.backends.base import Outage, Placement
from ocrlab.backends.ollama_server import OllamaServer
from ocrlab.errors import unknown
from ocrlab.records import Identity

_OWNERS = {"llamacpp": "llama-server", "vllm": "vllm"}


@dataclass(frozen=True)
class OpenAIServer:
    api: Api
    root: Api  # the same server, above `/v1`
    tag: str

    @property
    def ollama(self) -> OllamaServer:
        return OllamaServer(self.root, self.tag)

    def identify(self, revision: str | None, stated_server: str | None) -> Identity:
        listed = self._listed()
        owners = (_OWNERS.get(str(model.get("owned_by"))) for model in listed.values())
        server = stated_server or next(filter(None, owners), None)
        # Every name in Ollama's listing has a tag. Other services are not sent to paths they never offered.
        if not server and listed and all(":" in name for name in listed) and self._optional("/api/version"):
            return replace(self.ollama.identify(), server="ollama")
        entry = self._entry(listed)
        # llama-server answers to any name, with whatever it has loaded. Hosted listings may be partial.
        if server and listed and not entry:
            raise Outage(f"{self.api.url}: {unknown('tag', self.tag, listed)}")
        version = None
        if server == "llama-server":
            version = self._optional("/props").get("build_info")
        elif server == "vllm":
            version = self._optional("/version").get("version")
        meta = entry.get("meta") or {}
        known = [
            self.tag,
            revision or self.api.url,
            entry.get("root"),
            meta.get("n_params"),
            meta.get("size"),
        ]
        return Identity(hash_json(known), version, verified=False, server=server)

    def lacks_vision(self) -> bool:
        return (self._optional("/props").get("modalities") or {}).get("vision") is False

    def placement(self) -> Placement:
        entry = self._entry(self._listed())
        context = entry.get("max_model_len") or (entry.get("meta") or {}).get("n_ctx")
        return Placement(context_length=context, on_this_machine=self.api.on_this_machine)

    def _listed(self) -> dict[str, dict[str, Any]]:
        with suppress(NotFound):
            return self.api.query("/models", lambda body: {str(it["id"]): it for it in body["data"] or ()})
        return {}

    def _entry(self, listed: dict[str, dict[str, Any]]) -> dict[str, Any]:
        named = (it for name, it in listed.items() if self.tag in (name, *(it.get("aliases") or ())))
        return next(named, {})

    def _optional(self, path: str) -> dict[str, Any]:
        with suppress(NotFound):
            return self.root.query(path, dict)
        return {}
