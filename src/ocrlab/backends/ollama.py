"""Ollama's native API: `/api/generate` and `/api/chat`."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from ocrlab.backends.base import WARM_UP_TOKENS, Loaded, Question, Reply, Settings, required_prompt
from ocrlab.backends.ollama_host import server_url
from ocrlab.backends.served import ServedModel, served_reply
from ocrlab.records import Identity

if TYPE_CHECKING:
    from ocrlab.backends.ollama_server import OllamaServer


class OllamaModel(ServedModel):
    recheck_seconds: ClassVar[float] = 1

    @property
    def on_each_node(self) -> bool:
        return True

    def identify(self) -> Identity:
        with self._connect() as server:
            return server.identify()

    def settings(self, question: Question, identity: Identity) -> Settings:
        return {
            "endpoint": question.ollama.endpoint,
            "prompt": required_prompt(question),
            "options": question.ollama.over(question.options),
            "think": question.ollama.think,
            "format": question.json_schema,
        }

    def problems(self, identity: Identity) -> list[str]:
        with self._connect() as server:
            return server.problems(self.allow_remote)

    @contextmanager
    def load(self, settings: Settings, identity: Identity, timeout: float) -> Iterator[Loaded]:
        # Left to itself, Ollama cuts a long prompt and drops early tokens, and still answers 200.
        common = {"model": self.tag, "stream": False, "truncate": False, "shift": False, "keep_alive": "10m"}
        common |= {key: settings[key] for key in ("think", "format") if settings[key] is not None}
        options = settings["options"]
        brief = options | {"num_predict": min(options.get("num_predict", WARM_UP_TOKENS), WARM_UP_TOKENS)}
        with self._connect() as server, server.loaded(common | {"options": options}):

            def read(options: dict[str, Any], image: bytes) -> Reply:
                body = common | {"options": options} | _content(settings, image)
                return server.api.generate(f"/api/{settings['endpoint']}", parse_reply, body, timeout)

            placement = partial(server.placement, options, identity)
            yield Loaded(partial(read, options), partial(read, brief), placement)

    @contextmanager
    def _connect(self) -> Iterator["OllamaServer"]:
        from ocrlab.backends.api import Api
        from ocrlab.backends.ollama_server import OllamaServer

        with Api(server_url()) as api:
            yield OllamaServer(api, self.tag)


def _content(settings: Settings, image: bytes) -> dict[str, Any]:
    images = [b64encode(image).decode()]
    if settings["endpoint"] == "chat":
        return {"messages": [{"role": "user", "content": settings["prompt"], "images": images}]}
    return {"prompt": settings["prompt"], "images": images}


def parse_reply(body: dict[str, Any]) -> Reply:
    body.pop("context", None)  # the prompt and the answer once more, as thousands of token ids
    message = body.get("message") or body
    return served_reply(
        message.get("content", body.get("response")),
        message.get("thinking"),
        body.get("done_reason", "unknown") if body["done"] else None,
        (body.get("prompt_eval_count"), body.get("eval_count")),
        body,
    )
