"""Sends JSON to a model's server, tells whose fault each error is, and checks the entry's pins."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, Self, TypeVar
from urllib.parse import urlsplit

import msgspec
from pydantic import Field, field_validator, model_validator

from ocrlab._util.http import (
    BrokenError,
    Session,
    TooLargeError,
    UnreachableError,
    UnusableError,
    is_loopback,
)
from ocrlab.backends.base import (
    MAX_REPLY_BYTES,
    Busy,
    Failure,
    LiveModel,
    Outage,
    Question,
    RateLimited,
    Reply,
    RequestSettings,
    over_size_limit,
    timed_out,
)
from ocrlab.backends.options import Options
from ocrlab.backends.stream import Draft, Event, events, parse_json
from ocrlab.errors import unknown
from ocrlab.records import Identity, Notice

T = TypeVar("T")

QUERY_SECONDS = 10
_MAX_STREAM_BYTES = 8 * MAX_REPLY_BYTES  # each token comes wrapped in some hundred bytes
_SHOWN_CHARACTERS = 2000
_NO_CREDIT = re.compile(r"quota|arrearage|billing", re.IGNORECASE)
_MODERATED = re.compile(r"flagged|moderation", re.IGNORECASE)
_REPEAT_GUARD = re.compile(r"repeat limit", re.IGNORECASE)
_RETRY_DELAY = re.compile(r'"retryDelay"\s*:\s*"([0-9]+(?:\.[0-9]+)?)s"')  # Gemini's
# Ollama answers 500 to these, though they would fail the same way every time.
_LASTING_500 = re.compile(r"SameBatch|invalid format|unknown format|must be of type")
# The statuses of errors in a stream that have a name and no number.
_STATUS_OF = {"overloaded_error": 529, "rate_limit_error": 429, "rate_limit_exceeded": 429}
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Refused(Outage):
    """The server is there, but does not give what was asked for."""


class NotFound(Refused):
    """The server has no such path, or no such model."""


class BadReply(Failure):
    """The server's reply is an error, or can't be read."""


class ConnectionBroke(Failure):
    """The connection ended before the reply did."""


class Api:
    """Talks to one server. No text leaves it with the API key in it."""

    def __init__(self, url: str, key: str | None = None) -> None:
        self.url = url.rstrip("/")
        headers = {"Content-Type": "application/json", "User-Agent": "ocrlab"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        self._key = ApiKey(key) if key else None
        self._session = Session(self.url, headers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._session.close()

    @property
    def on_this_machine(self) -> bool:
        return is_loopback(urlsplit(self.url).hostname or "")

    def query(
        self, path: str, parse: Callable[[Any], T], body: object = None, timeout: float = QUERY_SECONDS
    ) -> T:
        """Sends a request with no image, so every error is the server's."""
        try:
            try:
                text = self._whole_reply(path, body, timeout)
            except ConnectionBroke:  # a server may close a kept connection just as it is used
                text = self._whole_reply(path, body, timeout)
            try:
                return parse(parse_json(self._key.hide_in_reply(text) if self._key else text))
            except _UNREADABLE:
                raise self._garbled(text) from None
        except Failure as error:
            kind = Refused if isinstance(error, BadReply) else Outage
            raise kind(f"{self.url}{path}: {error}") from error

    def generate(self, path: str, draft: Draft, body: object, timeout: float) -> Reply:
        """Sends a request with an image, which may be the cause of a `Failure`, and reads its stream."""
        event: object = ""
        stopped_by = None
        try:
            try:
                with self._stream(path, body, timeout, _MAX_STREAM_BYTES) as chunks:
                    for event in events(chunks, draft.add_tokens):
                        if event.get("error"):
                            raise self._fault_in_stream(event)
                        draft.add(event)
                        if draft.loops:
                            stopped_by = "loop_cut"
                            break
            except BadReply as error:
                if not _REPEAT_GUARD.search(str(error)):
                    raise
                stopped_by, draft.body["error"] = "repeat_guard", str(error)
            if not stopped_by and draft.silent_guard and any(draft.texts.values()):
                stopped_by = "repeat_guard"
            whole = draft.whole()
            if self._key:  # only now, since the key may have come in pieces
                whole = parse_json(self._key.hide_in_reply(json.dumps(whole, ensure_ascii=False)))
            return draft.reply(whole, stopped_by)
        except _UNREADABLE as error:
            raise self._garbled(
                error.doc if isinstance(error, json.JSONDecodeError) else str(event)
            ) from None

    def _whole_reply(self, path: str, body: object, timeout: float) -> str:
        with self._stream(path, body, timeout, MAX_REPLY_BYTES) as chunks:
            return b"".join(chunks).decode(errors="replace")

    def _garbled(self, text: str) -> Failure:
        return BadReply(f"a garbled reply: {self._shown(text)!r}", worth_retrying=True)

    @contextmanager
    def _stream(self, path: str, body: object, timeout: float, max_bytes: int) -> Iterator[Iterator[bytes]]:
        """Gives a successful reply's chunks as they come. Anything else is a `Failure` or an `Outage`."""
        content = None if body is None else _encoded(body)
        try:
            with self._session.stream(path, content, timeout) as response:
                if response.is_success:
                    yield response.chunks(max_bytes)
                    return
                text = b"".join(response.chunks(MAX_REPLY_BYTES)).decode(errors="replace")
        except UnreachableError as error:
            raise Busy(f"nothing answers at {self.url} ({error}). Is the server running?") from error
        except TimeoutError as error:
            raise timed_out(timeout) from error
        except TooLargeError as error:
            raise over_size_limit() from error
        except UnusableError as error:
            raise Outage(str(error)) from error
        except BrokenError as error:
            raise ConnectionBroke(
                f"the connection broke: {self._shown(str(error))}", worth_retrying=True
            ) from None
        raise self._fault(response.status, text, retry_after(response.headers), path)

    def _shown(self, error: str) -> str:
        return (self._key.hide_in_error(error) if self._key else error).strip()[:_SHOWN_CHARACTERS]

    def _fault_in_stream(self, event: Event) -> Exception:
        """Treats an error that came after HTTP 200 as if it had come with its own status."""
        error = event["error"] if isinstance(event["error"], dict) else {}
        names = str(error.get("code")), str(error.get("type"))
        status = _STATUS_OF.get(names[0]) or _STATUS_OF.get(names[1]) or 500
        if re.fullmatch("[45][0-9][0-9]", names[0]):
            status = int(names[0])
        return self._fault(status, json.dumps({"error": event["error"]}, ensure_ascii=False))

    def _fault(self, status: int, text: str, wait: float | None = None, path: str = "") -> Exception:
        if wait is None and (delay := _RETRY_DELAY.search(text)):
            wait = float(delay[1])
        said = f"HTTP {status}: {self._shown(text)}"
        asked = f", and asks us to wait {wait:,.0f} s" if wait else ""
        if status == 429 or (status == 402 and wait is not None):
            # Services word a limit for each minute as they do an empty account, so only waiting tells.
            hint = ". If that lasts, the account may have no quota left" if _NO_CREDIT.search(text) else ""
            return RateLimited(f"{self.url} limits our requests ({said}){asked}{hint}", wait)
        if status in (502, 503, 529):
            return Busy(f"{self.url} is busy or down ({said}){asked}", wait)
        if status == 403 and _MODERATED.search(text):
            return BadReply(said)
        if status == 402 or (status in (400, 403) and _NO_CREDIT.search(text)):
            return Refused(f"the account at {self.url} has no quota or credit left ({said})")
        if status in (401, 403):
            return Refused(f"{self.url} refused the API key ({said})")
        if status in (400, 413, 415, 422):
            return BadReply(said)
        if status == 408 or status >= 500:
            return BadReply(said, worth_retrying=not _LASTING_500.search(text))
        return (NotFound if status in (404, 405) else Refused)(f"{self.url}{path} answered {said}")


def _encoded(body: object) -> bytes:
    """Returns a request as JSON, with its images in base64."""
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError:  # YAML reads an emoji that JSON has escaped as two halves
        return json.dumps(msgspec.to_builtins(body)).encode()


class ApiKey:
    """Takes a key out of what a server says, also where JSON or a URL has escaped its characters.

    Local servers are often given a placeholder, such as `ollama`, `x` or `1234`, which a document may hold
    too. So an answer loses such a key only after `Bearer`, and an error only where it is a whole word.
    """

    def __init__(self, key: str) -> None:
        spelt = "".join(map(_any_spelling, key))
        is_mixed = any(map(str.isalpha, key)) and not key.isalpha()
        if len(key) >= 12 or (len(key) >= 7 and is_mixed):
            self._in_reply = self._in_error = re.compile(spelt)
        else:
            self._in_reply = re.compile(rf"(?<=Bearer ){spelt}(?!\w)")
            self._in_error = re.compile(rf"(?<!\w){spelt}(?!\w)")

    def hide_in_reply(self, text: str) -> str:
        return self._in_reply.sub("[key]", text)

    def hide_in_error(self, text: str) -> str:
        return self._in_error.sub("[key]", text)


def _any_spelling(character: str) -> str:
    # JSON that is quoted in JSON doubles the backslashes.
    plain = character if character.isalnum() else rf"\\{{0,7}}{re.escape(character)}"
    return rf"(?:{plain}|(?:\\{{1,4}}u00|%)(?i:{ord(character):02x}))"


def retry_after(headers: dict[str, str]) -> float | None:
    """Returns the seconds that the server asks us to wait."""
    from email.utils import parsedate_to_datetime

    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


class ServedModel(LiveModel):
    """This is the entry of a generative model behind a server."""

    needs_approval: ClassVar[bool] = True
    generative: ClassVar[bool] = True
    remarks: ClassVar[set[str]] = {"source", "digest", "quantisation", "allow_remote", "api_key_env", "omit"}

    tag: str = Field(min_length=1)
    digest: str | None = Field(default=None, pattern=r"^(sha256:)?[0-9a-f]{8,64}$")
    quantisation: str | None = None
    allow_remote: bool = False
    omit: list[str] = Field(default_factory=list)  # options that the service refuses

    @model_validator(mode="before")
    @classmethod
    def _point_to_recipe(cls, given: Any) -> Any:
        if isinstance(given, dict) and "prompt" in given:
            raise ValueError("unknown key 'prompt'; a model's own prompt goes in its `recipe`")
        return given

    @field_validator("omit")
    @classmethod
    def _check_options(cls, names: list[str]) -> list[str]:
        for name in names:
            if name not in Options.model_fields:
                raise ValueError(unknown("option", name, Options.model_fields))
        return names

    def shared_settings(self, question: Question) -> RequestSettings:
        """Returns the settings that every server takes alike."""
        return question.messages | ({"cut_loops": True} if question.cut_loops else {})

    def options(self, question: Question) -> dict[str, Any]:
        """Returns the options that this model is sent."""
        return {name: value for name, value in question.sent_options.items() if name not in self.omit}

    def notices(self, question: Question, identity: Identity) -> list[Notice]:
        found = [it for it in super().notices(question, identity) if it.values.get("name") not in self.omit]
        if omitted := [name for name in question.sent_options if name in self.omit]:
            found.append(Notice("options_omitted", {"names": ", ".join(omitted)}))
        return found

    def broken_pins(self, identity: Identity) -> list[str]:
        broken = []
        if self.digest and not identity.verified:
            broken.append("this server cannot prove a `digest`. State a `revision` instead.")
        elif self.digest and not identity.digest.startswith(self.digest.removeprefix("sha256:")):
            broken.append(f"its digest is {identity.digest}, not the pinned {self.digest}.")
        if self.quantisation and self.quantisation.lower() != (identity.quantisation or "").lower():
            found = identity.quantisation or "unknown"
            broken.append(f"its quantisation is {found}, not the pinned {self.quantisation}.")
        return broken


def system_messages(settings: RequestSettings) -> list[dict[str, Any]]:
    return [{"role": "system", "content": settings["system"]}] if "system" in settings else []
