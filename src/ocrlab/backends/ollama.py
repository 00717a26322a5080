"""Asks Ollama through its native API, `/api/generate` and `/api/chat`."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from ipaddress import ip_address
from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit

import msgspec

from ocrlab.backends.base import (
    Busy,
    Loaded,
    Outage,
    Placement,
    Question,
    Reply,
    RequestSettings,
    warm_up_options,
)
from ocrlab.backends.http import Api, ServedModel, system_messages
from ocrlab.backends.options import OPENAI_ONLY, OllamaSettings
from ocrlab.backends.stream import Draft, Event, served_reply
from ocrlab.errors import UserError
from ocrlab.records import Identity, Notice

_INSTRUCT = "an instruct build, such as qwen3-vl:4b-instruct"
_AGAINST_THINKING = {
    False: f"It ignores `think: false`, so pull {_INSTRUCT}",
    None: f"Set `ollama.think: false`, or pull {_INSTRUCT}",
}


class OllamaModel(ServedModel):
    recheck_seconds: ClassVar[float] = 1

    @property
    def on_each_node(self) -> bool:
        return True

    def identify(self) -> Identity:
        with self._connect() as server:
            return server.identify()

    def settings(self, question: Question, identity: Identity) -> RequestSettings:
        section = OllamaSettings.model_validate(question.section.model_dump())
        options = self.options(question)
        if dropped := [name for name in OPENAI_ONLY if name in options]:
            raise UserError(f"Ollama would silently drop {', '.join(dropped)}. Leave that empty for it.")
        if question.prompt_first:
            raise UserError("Ollama's template says where the image goes, so `prompt_first` can't be used.")
        return {
            "endpoint": section.endpoint,
            **self.shared_settings(question),
            "options": options,
            "think": section.think,
            "format": question.json_schema,
        }

    def notices(self, question: Question, identity: Identity) -> list[Notice]:
        return super().notices(question, identity) + known_faults(self.tag, identity)

    def problems(self, identity: Identity) -> list[str]:
        with self._connect() as server:
            return server.problems(self.allow_remote)

    @contextmanager
    def load(self, settings: RequestSettings, identity: Identity, timeout: float) -> Iterator[Loaded]:
        # Left to itself, Ollama cuts a long prompt and drops early tokens, and still answers 200.
        common = {"model": self.tag, "truncate": False, "shift": False, "keep_alive": "10m"}
        common |= {key: settings[key] for key in ("think", "format") if settings[key] is not None}
        options = settings["options"]
        brief = warm_up_options(options)
        silent_guard = has_silent_guard(identity)
        with self._connect() as server, server.loaded(common | {"options": options, "stream": False}):

            def read(options: dict[str, Any], image: bytes, prompt: str = settings["prompt"]) -> Reply:
                content = _content(settings | {"prompt": prompt}, image)
                body = common | {"options": options, "stream": True} | content
                draft = OllamaDraft(silent_guard, "cut_loops" in settings)
                return server.api.generate(f"/api/{settings['endpoint']}", draft, body, timeout)

            placement = partial(server.placement, options, identity)
            advice = None if settings["think"] else _AGAINST_THINKING[settings["think"]]
            yield Loaded(
                partial(read, options),
                partial(read, brief),
                placement,
                options.get("num_predict"),
                advice,
                partial(read, options),
            )

    @contextmanager
    def _connect(self) -> Iterator["OllamaServer"]:
        with Api(server_url()) as api:
            yield OllamaServer(api, self.tag)


def _content(settings: RequestSettings, image: bytes) -> dict[str, Any]:
    if settings["endpoint"] == "chat":
        asked = {"role": "user", "content": settings["prompt"], "images": [image]}
        return {"messages": [*system_messages(settings), asked]}
    return {key: settings[key] for key in ("system", "prompt") if key in settings} | {"images": [image]}


class _ChatToken(msgspec.Struct, gc=False):
    content: str
    thinking: None = None


class _Token(msgspec.Struct, gc=False):
    """Describes a line with a piece of the answer, and with none of the other fields that `add` reads."""

    done: Literal[False]
    response: str | None = None
    message: _ChatToken | None = None
    thinking: None = None
    error: None = None


_read_tokens = msgspec.json.Decoder(_Token).decode_lines


class OllamaDraft(Draft):
    """Reads lines of JSON, of which the last has the ending and the counts."""

    def tokens(self, lines: bytes) -> dict[str, list[str]]:
        tokens = _read_tokens(lines)
        return {
            "response": [it.response for it in tokens if it.response is not None],
            "content": [it.message.content for it in tokens if it.message],
        }

    def add(self, event: Event) -> None:
        self.body = event
        self.gather(event.get("message") or event, ("response", "content", "thinking"))

    def whole(self) -> Event:
        self.body.pop("context", None)  # the prompt and the answer once more, as thousands of token ids
        (self.body.get("message") or self.body).update(self.texts)
        return self.body

    def reply(self, body: Event, stopped_by: str | None) -> Reply:
        message = body.get("message") or body
        return served_reply(
            message.get("content", body.get("response")),
            bool(message.get("thinking")),
            body.get("done_reason", "unknown") if body.get("done") else stopped_by,
            (body.get("prompt_eval_count"), body.get("eval_count")),
            body,
        )


_LOAD_SECONDS, _UNLOAD_SECONDS = 600, 10
_NEUTRAL_PENALTIES = {"repeat_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}
_GO_ENGINE = re.compile(r"qwen25vl|qwen3vl|qwen35|glmocr|deepseekocr|gemma[34]")
_parameter_counts: dict[tuple[str, str], int] = {}


@dataclass(frozen=True)
class OllamaServer:
    """Asks an Ollama server about one of its models. The native API and `/v1` share this."""

    api: Api
    tag: str

    def identify(self) -> Identity:
        version = self.api.query("/api/version", lambda body: str(body["version"]))
        listed = self._listed()
        quantisation = (listed.get("details") or {}).get("quantization_level") or None
        parameters = self._parameter_count(listed["digest"])
        return Identity(listed["digest"], version, quantisation=quantisation, parameters=parameters)

    def _parameter_count(self, digest: str) -> int | None:
        """Counts the model's and its projector's. A run confirms the identity often, so it is asked once."""
        if (key := (self.api.url, digest)) not in _parameter_counts:
            shown = self._shown()
            parts = (shown.get(part) or {} for part in ("model_info", "projector_info"))
            _parameter_counts[key] = sum(part.get("general.parameter_count") or 0 for part in parts)
        return _parameter_counts[key] or None

    def problems(self, allow_remote: bool) -> list[str]:
        shown = self._shown()
        problems = []
        if not allow_remote and (remote := self._listed().get("remote_host") or shown.get("remote_host")):
            problems.append(
                f"Ollama would forward the images to {remote}. "
                "Set `allow_remote: true` on the model if they may go there."
            )
        if "vision" not in (shown.get("capabilities") or ()):
            problems.append(
                f"{self.tag} has no vision capability: it would drop the image and invent a text."
            )
        return problems

    def placement(self, options: dict[str, Any], identity: Identity) -> Placement:
        loaded = self._models("/api/ps")
        ours = loaded.pop(self._name, {})
        share = ours.get("size_vram", 0) / ours["size"] if ours.get("size") else None
        others = sorted(model["name"] for model in loaded.values())
        ignored = [name for name, off in _NEUTRAL_PENALTIES.items() if options.get(name, off) != off]
        shown = self._shown()
        if not _ignores_penalties(_version(identity), shown):
            ignored = []
        local = self.api.on_this_machine
        return Placement(
            share,
            ours.get("context_length"),
            others,
            local,
            ignored,
            reports_gpu=True,
            unload_command="ollama stop",
            # No API tells; a server on this machine tends to have been started with the same variables.
            kv_cache_type=os.environ.get("OLLAMA_KV_CACHE_TYPE") if local else None,
            unsent_options={name: value for name, value in _modelfile(shown).items() if name not in options},
        )

    @contextmanager
    def loaded(self, request: dict[str, Any]) -> Iterator[None]:
        """Loads the model with a request that has no prompt, since that may take longer than an answer."""
        try:
            with suppress(Busy):  # the warm-up has the patience for this
                self.api.query("/api/generate", dict, request, _LOAD_SECONDS)
            yield
        except BaseException:
            self._unload(wait=0)  # a request may still be running, and the user wants to stop
            raise
        self._unload(wait=_UNLOAD_SECONDS)

    def _unload(self, wait: float) -> None:
        """Unloads the model and waits. Ollama answers before the memory is free for the next one."""
        with suppress(Outage):
            self.api.query("/api/generate", dict, {"model": self.tag, "keep_alive": 0, "stream": False})
            deadline = time.monotonic() + wait
            while time.monotonic() < deadline and self._name in self._models("/api/ps"):
                time.sleep(0.05)

    @property
    def _name(self) -> str:
        return listed_name(self.tag)

    def _shown(self) -> dict[str, Any]:
        return self.api.query("/api/show", dict, {"model": self.tag})

    def _listed(self) -> dict[str, Any]:
        if not (listed := self._models("/api/tags").get(self._name, {})).get("digest"):
            raise Outage(f"Ollama has no {self.tag}. Run `ollama pull {self.tag}`.")
        return listed

    def _models(self, path: str) -> dict[str, dict[str, Any]]:
        return self.api.query(path, lambda body: {listed_name(it["name"]): it for it in body["models"] or ()})


def listed_name(tag: str) -> str:
    """Returns a tag as Ollama lists it: in lower case, with a version, and without the default registry."""
    name = tag.lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"


def has_silent_guard(identity: Identity) -> bool:
    """Says whether its repeat guard just ends a reply. From 0.34.1 it gives an error instead."""
    return _version(identity) < (0, 34, 1)


def known_faults(tag: str, identity: Identity) -> list[Notice]:
    runs_on = listed_name(tag).startswith("glm-ocr:") and _version(identity) >= (0, 30)
    return [Notice("glm_ocr_runs_on")] if runs_on else []


def _version(identity: Identity) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", identity.server_version or "")[:3]))


def _modelfile(shown: dict[str, Any]) -> dict[str, str]:
    """Returns the Modelfile's options. It has a line for each value, and `stop` may have several."""
    values: dict[str, list[str]] = {}
    for name, value in re.findall(r"^(\w+) +(.*)$", shown.get("parameters") or "", re.MULTILINE):
        values.setdefault(name, []).append(value)
    return {name: ", ".join(listed) for name, listed in values.items()}


def _ignores_penalties(number: tuple[int, ...], shown: dict[str, Any]) -> bool:
    """Says whether the Go engine runs it, as for these families unless the projector is a separate file."""
    architecture = (shown.get("model_info") or {}).get("general.architecture", "")
    on_go_engine = (0, 0, 0) < number < (0, 30) and "projector_info" not in shown
    return on_go_engine and bool(_GO_ENGINE.match(architecture)) and not (0, 17, 5) <= number < (0, 18)


_PORTS = {"": 11434, "http": 80, "https": 443}
_LISTENING = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def server_url() -> str:
    """Reads `OLLAMA_HOST` as Ollama's own client does."""
    given = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'").strip()
    scheme, _, rest = given.rpartition("://")
    address, slash, path = rest.partition("/")
    try:
        if address.count(":") > 1 and "[" not in address and "@" not in address:
            address = f"[{ip_address(address)}]"
        parts = urlsplit(f"//{address}")
        default_port = _PORTS[scheme.lower()]
        host, port = parts.hostname or "", parts.port or default_port
        if " " in host or parts.username:
            raise ValueError(host)
    except (ValueError, KeyError) as error:
        # The value is not shown: it may hold a password.
        raise Outage("OLLAMA_HOST is not an address such as `box`, `box:8000` or `https://box`.") from error
    host = _LISTENING.get(host, host)
    host = f"[{host}]" if ":" in host else host
    return f"{scheme.lower() or 'http'}://{host}:{port}{slash}{path}".rstrip("/")
