"""OpenAI-compatible servers: vLLM, llama-server, Ollama's `/v1` and hosted services."""

import os
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from pydantic import field_validator

from ocrlab.backends.base import (
    WARM_UP_TOKENS,
    Loaded,
    Outage,
    Placement,
    Question,
    Reply,
    Settings,
    image_format,
    required_prompt,
)
from ocrlab.backends.served import ServedModel, served_reply
from ocrlab.errors import UserError
from ocrlab.records import Identity

if TYPE_CHECKING:
    from ocrlab.backends.openai_server import OpenAIServer

_STANDARD = ("temperature", "top_p", "seed", "stop", "presence_penalty", "frequency_penalty")
# The further options that a server applies: our name, and its own.
_EXTENSIONS = {
    "llama-server": {
        name: name for name in ("top_k", "min_p", "typical_p", "repeat_penalty", "repeat_last_n")
    },
    "vllm": {"top_k": "top_k", "min_p": "min_p", "repeat_penalty": "repetition_penalty"},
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
        from ocrlab._util.http import is_loopback

        return is_loopback(urlsplit(self.base_url).hostname or "")

    def identify(self) -> Identity:
        with self._connect() as server:
            return server.identify(self.revision, self.server)

    def settings(self, question: Question, identity: Identity) -> Settings:
        names = {name: name for name in _STANDARD} | _EXTENSIONS.get(identity.server or "", {})
        if identity.server != "ollama" or self.max_tokens_field == "max_tokens":
            names["num_predict"] = self.max_tokens_field
        options = question.openai.over(question.options)
        if dropped := [name for name in options if name not in names]:
            raise UserError(
                f"{identity.server or 'this server'} would silently drop {', '.join(dropped)} "
                "on its OpenAI API. Leave that empty in `openai` and in the benchmark's `options`.\n"
                "If an ablation plan sets it, choose the other models with --model."
            )
        return {
            "endpoint": "chat/completions",
            "prompt": required_prompt(question),
            "options": {names[name]: value for name, value in options.items()},
            "format": question.json_schema,
        }

    def problems(self, identity: Identity) -> list[str]:
        with self._connect() as server:
            if identity.server == "ollama":
                return server.ollama.problems(self.allow_remote)
            if identity.server == "llama-server" and server.lacks_vision():
                return ["llama-server has no vision capability. Start it with `--mmproj`."]
            return []

    @contextmanager
    def load(self, settings: Settings, identity: Identity, timeout: float) -> Iterator[Loaded]:
        common = {"model": self.tag, "stream": False, **settings["options"]}
        if (schema := settings["format"]) is not None:
            named = {"name": "answer", "schema": schema}
            common["response_format"] = {"type": "json_schema", "json_schema": named}
        limit = min(common.get(self.max_tokens_field, WARM_UP_TOKENS), WARM_UP_TOKENS)
        with self._connect() as server, ExitStack() as stack:

            def read(body: dict[str, Any], image: bytes) -> Reply:
                body = body | {"messages": [_message(settings["prompt"], image)]}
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
        from ocrlab.backends.api import Api
        from ocrlab.backends.openai_server import OpenAIServer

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


def _message(prompt: str, image: bytes) -> dict[str, Any]:
    url = f"data:image/{image_format(image)};base64,{b64encode(image).decode()}"
    parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": prompt}]
    return {"role": "user", "content": parts}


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
