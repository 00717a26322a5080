"""Sends JSON to a model's server, tells whose fault each error is, and checks the entry's pins."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from ocrlab._util.http import Session, TooLargeError, is_loopback
from ocrlab.backends.base import (
    MAX_REPLY_BYTES,
    Busy,
    Failure,
    LiveModel,
    Outage,
    Question,
    Reply,
    RequestSettings,
    over_size_limit,
    timed_out,
)
from ocrlab.backends.options import Options
from ocrlab.errors import unknown
from ocrlab.records import Identity, Notice

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

QUERY_SECONDS = 10
_SHOWN_CHARACTERS = 2000
_NO_CREDIT = re.compile(r"quota|arrearage|billing", re.IGNORECASE)
_REPEAT_GUARD = re.compile(r"repeat limit", re.IGNORECASE)
# Ollama answers 500 to these, though they would fail the same way every time.
_LASTING_500 = re.compile(r"SameBatch|invalid format|unknown format|must be of type")


class NotFound(Outage):
    """The server has no such path, or no such model."""


class Api:
    """Talks to one server. No text leaves it with the API key in it."""

    def __init__(self, url: str, key: str | None = None) -> None:
        self.url = url.rstrip("/")
        headers = {"Content-Type": "application/json", "User-Agent": "ocrlab"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        self._key = ApiKey(key) if key else None
        self._session = Session(self.url, headers, MAX_REPLY_BYTES)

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
            return self._call(path, parse, body, timeout)
        except Failure as error:
            raise Outage(f"{self.url}{path}: {error}") from error

    def generate(self, path: str, parse: Callable[[Any], Reply], body: object, timeout: float) -> Reply:
        """Sends a request with an image, which may be the cause of a `Failure`."""
        try:
            return self._call(path, parse, body, timeout)
        except Failure as error:
            if _REPEAT_GUARD.search(str(error)):
                return Reply(flags=["repeat_guard"], raw=str(error))
            raise

    def _call(self, path: str, parse: Callable[[Any], T], body: object, timeout: float) -> T:
        with self._stream(path, body, timeout) as chunks:
            text = b"".join(chunks).decode(errors="replace")
        if self._key:
            text = self._key.hide_in_reply(text)
        try:
            return parse(json.loads(text, parse_constant=lambda not_a_number: None))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise Failure(f"a garbled reply: {self._shown(text)!r}", worth_retrying=True) from error

    @contextmanager
    def _stream(self, path: str, body: object, timeout: float) -> Iterator[Iterator[bytes]]:
        """Gives a successful reply's chunks as they come. Anything else is a `Failure` or an `Outage`."""
        import httpx

        content = None if body is None else json.dumps(body).encode()
        try:
            with self._session.stream(path, content, timeout) as (response, chunks):
                if response.is_success:
                    yield chunks
                    return
                text = b"".join(chunks).decode(errors="replace")
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Busy(f"nothing answers at {self.url} ({error}). Is the server running?") from error
        except httpx.TimeoutException as error:
            raise timed_out(timeout) from error
        except TooLargeError as error:
            raise over_size_limit() from error
        except httpx.InvalidURL as error:
            raise Outage(f"{self.url} is not an address: {error}") from error
        except httpx.HTTPError as error:
            raise Failure(f"the connection broke: {self._shown(str(error))}", worth_retrying=True) from None
        raise self._fault(response, self._shown(text))

    def _shown(self, error: str) -> str:
        return (self._key.hide_in_error(error) if self._key else error).strip()[:_SHOWN_CHARACTERS]

    def _fault(self, response: httpx.Response, text: str) -> Exception:
        status, wait = response.status_code, retry_after(response.headers)
        said = f"HTTP {status}: {text}"
        if status == 402 or (status in (400, 403, 429) and wait is None and _NO_CREDIT.search(text)):
            return Outage(f"the account at {self.url} has no quota or credit left ({said})")
        if status in (429, 502, 503):
            asked = f", and asks us to wait {wait:,.0f} s" if wait else ""
            return Busy(f"{self.url} is busy or down ({said}){asked}", wait)
        if status in (401, 403):
            return Outage(f"{self.url} refused the API key ({said})")
        if status in (400, 413, 415, 422):
            return Failure(said)
        if status == 408 or status >= 500:
            return Failure(said, worth_retrying=not _LASTING_500.search(text))
        return (NotFound if status in (404, 405) else Outage)(f"{response.url} answered {said}")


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


def retry_after(headers: httpx.Headers) -> float | None:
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

    @field_validator("omit")
    @classmethod
    def _check_options(cls, names: list[str]) -> list[str]:
        for name in names:
            if name not in Options.model_fields:
                raise ValueError(unknown("option", name, Options.model_fields))
        return names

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


def served_reply(
    text: object, thinking: object, ending: str | None, counts: tuple[object, object], raw: Any
) -> Reply:
    """Builds a reply. `ending` is the server's reason for stopping; Ollama's repeat guard gives none."""
    if not isinstance(text, str | None):
        raise TypeError("the answer is not text")
    if ending is None and not text and not thinking:
        # Ollama 0.30 and later answer so when their engine fails.
        raise Failure("the server stopped before any text. It may be out of memory", worth_retrying=True)
    flags = []
    if thinking:
        flags.append("thinking")
    if ending is None:
        flags.append("repeat_guard")
    error = None
    if ending in ("load", "content_filter", "abort", "error"):
        error = f"the server ended the answer with '{ending}'"
    elif text is None and not thinking and ending != "length":
        error = "the server's answer is null"
    # After the repeat guard, `/v1` gives zeros for counts that it does not have.
    prompt_tokens, output_tokens = (count if ending and isinstance(count, int) else None for count in counts)
    return Reply(
        text or "",
        truncated={"stop": False, "length": True}.get(ending or ""),
        flags=flags,
        error=error,
        prompt_tokens=prompt_tokens,
        output_tokens=output_tokens,
        raw=raw,
    )
