"""Asks OpenAI-compatible servers: vLLM, llama-server, Ollama's `/v1` and hosted services."""

import os
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import field_validator

from ocrlab._util.hashing import hash_json
from ocrlab._util.http import is_loopback
from ocrlab.backends.base import (
    WARM_UP_TOKENS,
    Loaded,
    Outage,
    Placement,
    Question,
    Reply,
    RequestSettings,
    image_format,
)
from ocrlab.backends.http import Api, NotFound, ServedModel, served_reply, system_messages
from ocrlab.backends.ollama import OllamaServer
from ocrlab.errors import UserError, unknown
from ocrlab.records import Identity, Notice

_PENALTIES = ("presence_penalty", "frequency_penalty")
_STANDARD = ("temperature", "top_p", "seed", "stop", *_PENALTIES, "reasoning_effort", "extra_body")
_LIKE_VLLM = {name: name for name in ("top_k", "min_p", "skip_special_tokens")} | {
    "repeat_penalty": "repetition_penalty"
}
# The further options that a server applies: our name, and its own.
_EXTENSIONS = {
    "llama-server": {
        name: name for name in ("top_k", "min_p", "typical_p", "repeat_penalty", "repeat_last_n")
    },
    "vllm": _LIKE_VLLM,
    "sglang": _LIKE_VLLM,
    "lm-studio": {"top_k": "top_k", "repeat_penalty": "repeat_penalty"},
}


class OpenAIModel(ServedModel):
    base_url: str
    api_key_env: str | None = None
    revision: str | None = None
    server: Literal["vllm", "llama-server"] | None = None  # where a gateway hides it
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"

    @field_validator("base_url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("must be an address such as http://127.0.0.1:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("may hold no password or query. Name the key's variable in `api_key_env`")
        return url.rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _check_variable(cls, name: str | None) -> str | None:
        if name is not None and not name.isidentifier():
            raise ValueError("must be the name of an environment variable, not the key itself")
        return name

    @property
    def on_each_node(self) -> bool:
        return is_loopback(urlsplit(self.base_url).hostname or "")

    def identify(self) -> Identity:
        with self._connect() as server:
            return server.identify(self.revision, self.server)

    def settings(self, question: Question, identity: Identity) -> RequestSettings:
        names = {name: name for name in _STANDARD} | _EXTENSIONS.get(identity.server or "", {})
        if identity.server != "ollama" or self.max_tokens_field == "max_tokens":
            names["num_predict"] = self.max_tokens_field
        options = self.options(question)
        if dropped := [name for name in options if name not in names]:
            raise UserError(
                f"{identity.server or 'this server'} would silently drop {', '.join(dropped)} "
                "on its OpenAI API. Leave that empty in `openai` and in the benchmark's `options`.\n"
                "If an ablation plan sets it, choose the other models with --model."
            )
        return {
            "endpoint": "chat/completions",
            **question.messages,
            "options": {names[name]: value for name, value in options.items()},
            "format": question.json_schema,
        }

    def notices(self, question: Question, identity: Identity) -> list[Notice]:
        found = super().notices(question, identity)
        if identity.server == "ollama":
            found.append(Notice("ollama_v1"))
        return found

    def problems(self, identity: Identity) -> list[str]:
        with self._connect() as server:
            if identity.server == "ollama":
                return server.ollama.problems(self.allow_remote)
            if identity.server == "llama-server" and server.lacks_vision():
                return ["llama-server has no vision capability. Start it with `--mmproj`."]
            return []

    @contextmanager
    def load(self, settings: RequestSettings, identity: Identity, timeout: float) -> Iterator[Loaded]:
        options = dict(settings["options"])
        common = options.pop("extra_body", {}) | options | {"model": self.tag, "stream": False}
        if (schema := settings["format"]) is not None:
            named = {"name": "answer", "schema": schema}
            common["response_format"] = {"type": "json_schema", "json_schema": named}
        limit = min(common.get(self.max_tokens_field, WARM_UP_TOKENS), WARM_UP_TOKENS)
        with self._connect() as server, ExitStack() as stack:

            def read(body: dict[str, Any], image: bytes) -> Reply:
                body = body | {"messages": [*system_messages(settings), _message(settings, image)]}
                return server.api.generate("/chat/completions", parse_reply, body, timeout)

            placement: Callable[[], Placement] = server.placement
            if identity.server == "ollama":
                placement = partial(server.ollama.placement, settings["options"], identity)
                stack.enter_context(server.ollama.loaded({"model": self.tag}))
            yield Loaded(
                partial(read, common), partial(read, common | {self.max_tokens_field: limit}), placement
            )

    @contextmanager
    def _connect(self) -> Iterator["OpenAIServer"]:

        key = self._key()
        with Api(self.base_url, key) as api, Api(self.base_url.removesuffix("/v1"), key) as root:
            yield OpenAIServer(api, root, self.tag)

    def _key(self) -> str | None:
        if self.api_key_env is None:
            return None
        key = os.environ.get(self.api_key_env, "").strip()
        if not key:
            raise Outage(f"the variable {self.api_key_env} is not set. Export the API key in it.")
        if not (key.isascii() and key.isprintable()):
            raise Outage(f"the variable {self.api_key_env} holds characters that no API key has.")
        return key


def _message(settings: RequestSettings, image: bytes) -> dict[str, Any]:
    url = f"data:image/{image_format(image)};base64,{b64encode(image).decode()}"
    parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": settings["prompt"]}]
    return {"role": "user", "content": parts[::-1] if settings.get("prompt_first") else parts}


def parse_reply(body: dict[str, Any]) -> Reply:
    choice, usage = body["choices"][0], body.get("usage") or {}
    message = choice["message"]
    ending = choice.get("finish_reason", "unknown")
    if ending is None and usage.get("completion_tokens"):  # Ollama's repeat guard also zeroes the counts
        ending = "unknown"
    return served_reply(
        message.get("content"),
        message.get("reasoning") or message.get("reasoning_content"),
        ending,
        (usage.get("prompt_tokens"), usage.get("completion_tokens")),
        body,
    )


_OWNERS = {"llamacpp": "llama-server", "vllm": "vllm"}


@dataclass(frozen=True)
class OpenAIServer:
    """Finds out what it can about the program and the weights behind an address."""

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
