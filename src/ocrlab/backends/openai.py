"""Asks OpenAI-compatible servers, such as vLLM, llama-server, Ollama's `/v1` and hosted services."""

import os
import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit

import msgspec
from pydantic import field_validator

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
from ocrlab.backends.http import Api, BadReply, ServedModel, system_messages
from ocrlab.backends.ollama import has_silent_guard, known_faults
from ocrlab.backends.openai_server import OpenAIServer
from ocrlab.backends.stream import Draft, Event, served_reply
from ocrlab.errors import UserError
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
_AGAINST_THINKING = {
    None: "Set `reasoning_effort: none` on the model",
    "none": "It ignores `reasoning_effort: none`, so use an instruct model",
}
_HOSTS = {"api.anthropic.com": "anthropic"}
_NAMES_TOKEN_LIMIT = re.compile(
    r"max_(completion_|new_)?tokens|[0-9] (tokens for the completion|output tokens)"
)


class OpenAIModel(ServedModel):
    remarks: ClassVar[set[str]] = ServedModel.remarks | {"reasoning_effort"}

    base_url: str
    api_key_env: str | None = None
    revision: str | None = None
    # This names the server where a gateway hides it.
    server: Literal["vllm", "sglang", "llama-server", "lm-studio", "anthropic"] | None = None
    reasoning_effort: str | None = None  # services differ in the values that they take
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
            stated = self.server or _HOSTS.get(urlsplit(self.base_url).hostname or "")
            # An address on this machine that needs a key is a gateway, whose listing may be partial.
            return server.identify(self.revision, stated, self.on_each_node and not self.api_key_env)

    def options(self, question: Question) -> dict[str, Any]:
        options = super().options(question)
        if self.reasoning_effort and "reasoning_effort" not in question.own_options.model_fields_set:
            options["reasoning_effort"] = self.reasoning_effort
        return options

    def settings(self, question: Question, identity: Identity) -> RequestSettings:
        names = {name: name for name in _STANDARD} | _EXTENSIONS.get(identity.server or "", {})
        if identity.server != "ollama" or self.max_tokens_field == "max_tokens":
            names["num_predict"] = self.max_tokens_field
        options = self.options(question)
        if identity.server == "anthropic":
            names = {ours: theirs for ours, theirs in names.items() if ours not in _PENALTIES}
            if question.json_schema is not None:
                raise UserError("Anthropic would silently drop `json_schema`. Ask for JSON in the prompt.")
        if dropped := [name for name in options if name not in names]:
            raise UserError(
                f"{identity.server or 'this server'} would silently drop {', '.join(dropped)} "
                "on its OpenAI API. Leave that empty in `openai` and in the benchmark's `options`, "
                "or list it in the model's `omit`.\n"
                "If an ablation plan sets it, choose the other models with --model."
            )
        return {
            "endpoint": "chat/completions",
            **self.shared_settings(question),
            "options": {names[name]: value for name, value in options.items()},
            "format": question.json_schema,
            **({"strict": True} if _is_strict(question, identity) else {}),
        }

    def notices(self, question: Question, identity: Identity) -> list[Notice]:
        found = super().notices(question, identity)
        if identity.server == "ollama":
            found += [Notice("ollama_v1"), *known_faults(self.tag, identity)]
        if not identity.server and question.json_schema is not None and not _is_strict(question, identity):
            found.append(Notice("schema_not_enforced"))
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
        common = {"stream_options": {"include_usage": True}} | options.pop("extra_body", {}) | options
        common |= {"model": self.tag, "stream": True}
        if common["stream_options"] is None:  # `extra_body` has taken it out
            del common["stream_options"]
        if (schema := settings["format"]) is not None:
            named = {"name": "answer", "schema": schema} | ({"strict": True} if "strict" in settings else {})
            common["response_format"] = {"type": "json_schema", "json_schema": named}
        limit = options.get(self.max_tokens_field)
        brief = common | {self.max_tokens_field: min(limit or WARM_UP_TOKENS, WARM_UP_TOKENS)}
        silent_guard = identity.server == "ollama" and has_silent_guard(identity)
        with self._connect() as server, ExitStack() as stack:

            def read(body: dict[str, Any], image: bytes, prompt: str = settings["prompt"]) -> Reply:
                messages = [*system_messages(settings), _message(settings | {"prompt": prompt}, image)]
                draft = OpenAIDraft(silent_guard, "cut_loops" in settings)
                try:
                    reply = server.api.generate(
                        "/chat/completions", draft, body | {"messages": messages}, timeout
                    )
                except BadReply as error:
                    if advice := self._setting_at_fault(error, options if body is brief else {}):
                        raise Outage(f"the server refuses a setting ({error}). {advice}") from error
                    raise
                if identity.server == "lm-studio":
                    self._require_own_model(reply)
                return reply

            placement: Callable[[], Placement] = partial(server.placement, options, identity)
            if identity.server == "ollama":
                # Its `/v1` sets `temperature` and `top_p` itself where they are not sent.
                in_force = (
                    {"temperature": 1, "top_p": 1} | options | ({"num_predict": limit} if limit else {})
                )
                placement = partial(server.ollama.placement, in_force, identity)
                stack.enter_context(server.ollama.loaded({"model": self.tag, "stream": False}))
            elif limit and identity.server in ("vllm", "sglang"):
                _require_room(limit, placement().context_length)
            advice = _AGAINST_THINKING.get(options.get("reasoning_effort"))
            whole = partial(read, common)
            yield Loaded(whole, partial(read, brief), placement, limit, advice, whole)

    def _setting_at_fault(self, error: BadReply, suspects: dict[str, Any]) -> str | None:
        """Says what to change if a refusal names the token limit, or one of these options."""
        if error.worth_retrying:
            return None
        said = str(error)
        if self.max_tokens_field == "max_tokens" and re.search(
            "(?i)(un|not )supported.*max_completion", said
        ):
            return "Set `max_tokens_field: max_completion_tokens` on the model."
        if _NAMES_TOKEN_LIMIT.search(said):
            return "Lower `num_predict`, or give the server a longer context."
        if named := [name for name in suspects if re.search(rf"\b{name}\b", said)]:
            return f"To leave an option out for this model, set `omit: [{named[-1]}]` on it."
        return None

    def _require_own_model(self, reply: Reply) -> None:
        """LM Studio falls back to whatever it has loaded, and names that in the reply."""
        if (name := str(reply.raw.get("model") or self.tag)).partition(":")[0] != self.tag.partition(":")[0]:
            raise Outage(f"{name} answered in place of {self.tag}. Load {self.tag} in LM Studio.")

    @contextmanager
    def _connect(self) -> Iterator[OpenAIServer]:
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


def _require_room(limit: int, context: int | None) -> None:
    if context and limit >= context:
        raise Outage(
            f"num_predict is {limit:,}, and the server's context of {context:,} tokens must hold more. "
            "Lower `num_predict`, or give the server a longer context."
        )


def _is_strict(question: Question, identity: Identity) -> bool:
    """Says whether to mark the schema `strict`. Hosted services need that, and refuse it on an open one."""
    schema = question.json_schema
    return (
        not identity.server and schema is not None and schema.get("type") == "object" and _is_closed(schema)
    )


def _is_closed(schema: object) -> bool:
    """Tells whether each object in a schema requires all its properties, and allows no others."""
    if isinstance(schema, list):
        return all(map(_is_closed, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") in ("object", ["object", "null"], ["null", "object"]):
        optional = set(schema.get("properties", ())) - set(schema.get("required", ()))
        if optional or schema.get("additionalProperties") is not False:
            return False
    return all(map(_is_closed, schema.values()))


class _Delta(msgspec.Struct, gc=False):
    content: str
    reasoning: None = None
    reasoning_content: None = None
    refusal: None = None


class _Choice(msgspec.Struct, gc=False):
    delta: _Delta
    finish_reason: None = None


class _Token(msgspec.Struct, gc=False):
    """Describes a chunk with a piece of the answer, and with none of the other fields that `add` reads."""

    choices: tuple[_Choice]
    usage: None = None
    error: None = None


_read_tokens = msgspec.json.Decoder(_Token).decode_lines


class OpenAIDraft(Draft):
    """Reads the chunks of a chat completion, or a whole one."""

    ending_lines = 6  # the ending, the usage and `[DONE]`, each with a blank line
    _ending: str | None = None

    def tokens(self, lines: bytes) -> dict[str, list[str]]:
        tokens = _read_tokens((b"\n" + lines).replace(b"\ndata:", b"\n"))
        return {"content": [it.choices[0].delta.content for it in tokens]}

    def add(self, event: Event) -> None:
        self.body |= {name: value for name, value in event.items() if value}
        if not event.get("choices"):  # such as the chunk with the usage
            return
        choice = event["choices"][0]
        message = choice.get("delta") or choice.get("message") or {}
        if isinstance(parts := message.get("content"), list):
            message = message | {
                "content": _parts_text(parts, "text"),
                "reasoning": _parts_text(parts, "thinking"),
            }
        self.gather(message, ("content", "reasoning", "reasoning_content", "refusal"))
        self._ending = choice.get("finish_reason") or self._ending
        # A whole reply needs no ending. Ollama's repeat guard gives none, and zeroes the counts.
        counted = (event.get("usage") or {}).get("completion_tokens")
        if "message" in choice and "delta" not in choice and (counted or not self.silent_guard):
            self._ending = self._ending or "unknown"

    def whole(self) -> Event:
        message = {"role": "assistant", "content": None} | self.texts
        return self.body | {"choices": [{"index": 0, "message": message, "finish_reason": self._ending}]}

    def reply(self, body: Event, stopped_by: str | None) -> Reply:
        (choice,), usage = body["choices"], body.get("usage") or {}
        message, details = choice["message"], usage.get("completion_tokens_details") or {}
        thinking = message.get("reasoning") or message.get("reasoning_content")
        reply = served_reply(
            message["content"],
            bool(thinking or details.get("reasoning_tokens") or usage.get("reasoning_tokens")),
            choice["finish_reason"] or stopped_by,
            (usage.get("prompt_tokens"), usage.get("completion_tokens")),
            body,
        )
        return (
            replace(reply, error=f"the model refused: {message['refusal']}")
            if message.get("refusal")
            else reply
        )


def _parts_text(parts: list[Event], kind: str) -> str:
    """Joins the parts of one kind, in content that is a list. Thinking may be a list itself."""
    found = (part[kind] for part in parts if part.get("type") == kind)
    return "".join(_parts_text(it, "text") if isinstance(it, list) else it for it in found)
