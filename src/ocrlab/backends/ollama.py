"""Ollama's native API: `/api/generate` and `/api/chat`."""

import os
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, ClassVar

from ocrlab.backends.base import Identity, Model, Outage, Question, Reader, Reply
from ocrlab.errors import UserError

if TYPE_CHECKING:
    import httpx

_PROBE_TIMEOUT = 10


def server_url() -> str:
    host = os.environ.get("OLLAMA_HOST") or "127.0.0.1:11434"
    return host.rstrip("/") if "://" in host else f"http://{host}"


class OllamaModel(Model):
    served: ClassVar[bool] = True

    tag: str

    def identify(self) -> Identity:
        with _connect(_PROBE_TIMEOUT) as client:
            version = _call(client, "version")["version"]
            digests = {model["name"]: model["digest"] for model in _call(client, "tags")["models"]}
        if not (digest := digests.get(self.tag) or digests.get(f"{self.tag}:latest")):
            raise Outage(f"Ollama has no {self.tag}. Run `ollama pull {self.tag}`.")
        return Identity(digest, version)

    def settings(self, question: Question) -> dict[str, Any]:
        if not (question.prompt or "").strip():
            raise UserError("needs a `prompt`: without one, Ollama does not read the image")
        return {
            "endpoint": question.ollama.endpoint,
            "prompt": question.prompt,
            "options": question.ollama.over(question.options),
            "think": question.ollama.think,
            "format": question.json_schema,
        }

    @contextmanager
    def open(self, settings: dict[str, Any], timeout: float) -> Iterator[Reader]:
        with _connect(timeout) as client:
            try:
                yield lambda image: _reply(_call(client, settings["endpoint"], self._body(settings, image)))
            finally:
                with suppress(Outage):
                    _call(client, "generate", {"model": self.tag, "keep_alive": 0})

    def _body(self, settings: dict[str, Any], image: bytes) -> dict[str, Any]:
        body = {"model": self.tag, "stream": False, "truncate": False, "shift": False}
        body |= {key: settings[key] for key in ("options", "think", "format") if settings[key] is not None}
        images = [b64encode(image).decode()]
        if settings["endpoint"] == "chat":
            return body | {"messages": [{"role": "user", "content": settings["prompt"], "images": images}]}
        return body | {"prompt": settings["prompt"], "images": images}


def _connect(timeout: float) -> "httpx.Client":
    from ocrlab.web import new_client

    return new_client(server_url(), timeout)


def _call(client: "httpx.Client", endpoint: str, body: dict[str, Any] | None = None) -> Any:
    import httpx

    try:
        response = client.request("POST" if body else "GET", f"{server_url()}/api/{endpoint}", json=body)
        return response.raise_for_status().json()
    except (httpx.HTTPError, ValueError) as error:
        raise Outage(f"Ollama at {server_url()} did not answer: {error}") from error


def _reply(body: dict[str, Any]) -> Reply:
    message = body.get("message", body)
    return Reply(
        text=message.get("content", body.get("response")) or "",
        truncated=body.get("done_reason") == "length" if body["done"] else None,
        flags=["thinking"] * bool(message.get("thinking")) + ["repeat_guard"] * (not body["done"]),
        prompt_tokens=body.get("prompt_eval_count"),
        output_tokens=body.get("eval_count"),
        raw=body,
    )
