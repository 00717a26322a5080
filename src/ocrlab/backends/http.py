"""JSON over HTTP, and whose fault each kind of error is."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from threading import local
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from pydantic import Field

from ocrlab._util.http import is_loopback, new_transport
from ocrlab.backends.base import Busy, Failure, LiveModel, Outage, Reply
from ocrlab.records import Identity

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

QUERY_SECONDS = 10
_SHOWN_CHARACTERS = 2000
_NO_CREDIT = re.compile(r"quota|arrearage|billing", re.IGNORECASE)
_REPEAT_GUARD = re.compile(r"repeat limit", re.IGNORECASE)
# Ollama answers 500 to these, though they would fail the same way every time.
_LASTING_500 = re.compile(r"SameBatch|invalid format|unknown format|must be of type")


@cache
def _parsed_url(url: str) -> httpx.URL:
    import httpx

    return httpx.URL(url)


class NotFound(Outage):
    pass


class Api:
    """One server. Each thread has its own connection: httpx's shared pool slows down as it grows."""

    def __init__(self, url: str, key: str | None = None) -> None:
        self.url = url.rstrip("/")
        self._key = key
        self._headers = {"Content-Type": "application/json", "User-Agent": "ocrlab"}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._thread = local()
        self._transports: list[httpx.HTTPTransport] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for transport in self._transports:
            transport.close()

    @property
    def on_this_machine(self) -> bool:
        return is_loopback(_parsed_url(self.url).host)

    def query(
        self, path: str, parse: Callable[[Any], T], body: object = None, timeout: float = QUERY_SECONDS
    ) -> T:
        """A request with no image, so every error is the server's."""
        try:
            return self._call(path, parse, body, timeout)
        except Failure as error:
            raise Outage(f"{self.url}{path}: {error}") from error

    def generate(self, path: str, parse: Callable[[Any], Reply], body: object, timeout: float) -> Reply:
        try:
            return self._call(path, parse, body, timeout)
        except Failure as error:
            if _REPEAT_GUARD.search(str(error)):
                return Reply(flags=["repeat_guard"], raw=str(error))
            raise

    def _call(self, path: str, parse: Callable[[Any], T], body: object, timeout: float) -> T:
        response, text = self._send(path, body, timeout)
        if not response.is_success:
            raise self._fault(response, self._shown(text))
        try:
            return parse(json.loads(text, parse_constant=lambda not_a_number: None))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Failure(f"a garbled reply: {self._shown(text)!r}", worth_retrying=True) from error

    def _send(self, path: str, body: object, timeout: float) -> tuple[httpx.Response, str]:
        import httpx

        deadline = time.monotonic() + timeout
        limits = {"connect": QUERY_SECONDS, "read": timeout, "write": timeout, "pool": timeout}
        try:
            request = httpx.Request(
                "GET" if body is None else "POST",
                _parsed_url(self.url + path),
                headers=self._headers,
                content=None if body is None else json.dumps(body).encode(),
                extensions={"timeout": limits},
            )
            response = self._transport().handle_request(request)
            response.request = request
            return response, _read_by(deadline, response).decode(errors="replace")
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Busy(f"nothing answers at {self.url} ({error}). Is the server running?") from error
        except httpx.TimeoutException as error:
            raise Failure(f"no answer within {timeout:g} s", worth_retrying=True) from error
        except httpx.InvalidURL as error:
            raise Outage(f"{self.url} is not an address: {error}") from error
        except httpx.HTTPError as error:
            raise Failure(f"the connection broke: {self._shown(str(error))}", worth_retrying=True) from error

    def _transport(self) -> httpx.HTTPTransport:
        transport: httpx.HTTPTransport | None = getattr(self._thread, "transport", None)
        if transport is None:
            transport = self._thread.transport = new_transport(_parsed_url(self.url))
            self._transports.append(transport)
        return transport

    def _shown(self, text: str) -> str:
        """Some services quote the key in their errors."""
        return (text.replace(self._key, "[key]") if self._key else text).strip()[:_SHOWN_CHARACTERS]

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


def _read_by(deadline: float, response: httpx.Response) -> bytes:
    """httpx limits only silence, and gateways send blank lines for as long as the model is stuck."""
    import httpx

    chunks = []
    with closing(response):
        for chunk in response.iter_bytes():
            if time.monotonic() > deadline and not chunk.strip():
                raise httpx.ReadTimeout("only blank lines")
            chunks.append(chunk)
    return b"".join(chunks)


def retry_after(headers: httpx.Headers) -> float | None:
    """The seconds that the server asks us to wait."""
    from email.utils import parsedate_to_datetime

    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


class ServedModel(LiveModel):
    needs_approval: ClassVar[bool] = True
    generative: ClassVar[bool] = True
    remarks: ClassVar[set[str]] = {"source", "digest", "quantisation", "allow_remote", "api_key_env"}

    tag: str = Field(min_length=1)
    digest: str | None = Field(default=None, pattern=r"^(sha256:)?[0-9a-f]{8,64}$")
    quantisation: str | None = None
    allow_remote: bool = False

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


def served_reply(
    text: object, thinking: object, ending: str | None, counts: tuple[object, object], raw: Any
) -> Reply:
    """`ending` is the server's reason for stopping; there is none after Ollama's repeat guard."""
    if not isinstance(text, str | None):
        raise TypeError("the answer is not text")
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
        flags=["thinking"] * bool(thinking) + ["repeat_guard"] * (ending is None and error is None),
        error=error,
        prompt_tokens=prompt_tokens,
        output_tokens=output_tokens,
        raw=raw,
    )
