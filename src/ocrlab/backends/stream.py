"""Reads a streamed reply: its events, the text that they add up to, and how it ended."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import msgspec

from ocrlab.backends.base import MAX_REPLY_BYTES, Failure, Reply, over_size_limit
from ocrlab.scoring.loops import LOOK_BACK, STEP, loops_at

Event = dict[str, Any]

_OTHER_FIELDS = (":", "event:", "id:", "retry:")  # of server-sent events; a colon starts a keep-alive
parse_json = json.JSONDecoder(parse_constant=lambda not_a_number: None).decode


def events(chunks: Iterator[bytes], add_tokens: Callable[[bytes], bytes]) -> Iterator[Event]:
    """Yields server-sent events or lines of JSON. A server that ignores `stream` gives a single one.

    `add_tokens` sees the lines first, and returns those that it leaves.
    """
    blocks = map(add_tokens, _whole_lines(chunks))
    lines = (line for block in blocks for line in block.decode(errors="replace").split("\n"))
    for line in lines:
        if line.startswith("data:"):
            if (data := line[5:].strip()) not in ("", "[DONE]"):
                yield parse_json(data)
        elif line.strip() and not line.startswith(_OTHER_FIELDS):
            try:
                event = parse_json(line)
            except ValueError:
                event = parse_json(_with_rest(line, lines))
            yield event


def _whole_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        if len(pending) > MAX_REPLY_BYTES:
            raise over_size_limit()
        if b"\n" in chunk:
            whole, _, pending = pending.rpartition(b"\n")
            yield bytes(whole)
    yield bytes(pending)


def _with_rest(first: str, lines: Iterator[str]) -> str:
    """Joins the lines of a reply that is indented JSON."""
    rest = Text()
    for line in lines:
        rest.add(f"\n{line}")
    return first + str(rest)


class Text:
    """Gathers pieces of text, up to the size limit, and can watch them for a loop."""

    def __init__(self, watched: bool = False) -> None:
        self.loops = False
        self._pieces: list[str] = []
        self._length = self._bytes = 0
        self._next_look = STEP if watched else None
        self._recent = ""  # as much of the text as a look needs

    def add(self, piece: object) -> None:
        if not isinstance(piece, str):
            raise TypeError("the answer is not text")
        self._pieces.append(piece)
        self._length += len(piece)
        self._bytes += len(piece.encode(errors="replace"))
        if self._bytes > MAX_REPLY_BYTES:
            raise over_size_limit()
        if self._next_look:
            self._recent += piece
            while self._next_look <= self._length and not self.loops:
                self.loops = loops_at(self._recent, len(self._recent) - (self._length - self._next_look))
                self._next_look += STEP
            if len(self._recent) > 2 * LOOK_BACK:
                self._recent = self._recent[-LOOK_BACK:]

    def __str__(self) -> str:
        return "".join(self._pieces)


class Draft(ABC):
    """Adds up one reply's events to the body that the server would have sent whole."""

    ending_lines: ClassVar[int] = 1  # so many lines at the end of a stream hold more than a token

    def __init__(self, silent_guard: bool = False, cut_loops: bool = False) -> None:
        self.silent_guard = silent_guard  # the server's repeat guard ends a reply without a word
        self.loops = False
        self.body: Event = {}
        self._cut_loops = cut_loops
        self._texts: dict[str, Text] = {}

    @abstractmethod
    def add(self, event: Event) -> None: ...

    @abstractmethod
    def whole(self) -> Event: ...

    @abstractmethod
    def reply(self, body: Event, stopped_by: str | None) -> Reply:
        """Reads the whole body. `stopped_by` is the flag of what stopped it, should it have no ending."""

    def tokens(self, lines: bytes) -> dict[str, list[str]]:
        """Returns the pieces of the answer by their field. A line with more for `add` is a `DecodeError`."""
        return {}

    def add_tokens(self, lines: bytes) -> bytes:
        """Adds the plain tokens that these lines start with, far quicker than `add`, and returns the rest."""
        tokens, *last = lines.rsplit(b"\n", self.ending_lines)
        # The body takes its fields from the first tokens, and a loop is cut at the token that shows it.
        if len(last) < self.ending_lines or not self.body or self._cut_loops:
            return lines
        try:
            found = self.tokens(tokens)
        except (msgspec.DecodeError, UnicodeError):
            return lines
        self.gather({name: "".join(pieces) for name, pieces in found.items() if pieces}, tuple(found))
        return b"\n".join(last) if found else lines

    def gather(self, message: Event, names: tuple[str, ...]) -> None:
        """Appends these fields of an event to those of the earlier ones."""
        for name in names:
            if (piece := message.get(name)) is not None:
                if (text := self._texts.get(name)) is None:
                    text = self._texts[name] = Text(self._cut_loops)
                text.add(piece)
                self.loops |= text.loops

    @property
    def texts(self) -> dict[str, str]:
        return {name: str(text) for name, text in self._texts.items()}


def served_reply(
    text: str | None, thought: bool, ending: str | None, counts: tuple[object, object], raw: Event
) -> Reply:
    """Builds a reply. `ending` is the server's reason for stopping, or the flag of what stopped it."""
    if ending is None:  # Ollama 0.30 and later end so when their engine fails
        where = "in mid-answer" if text or thought else "before any text"
        raise Failure(f"the server stopped {where}. It may be out of memory", worth_retrying=True)
    if ending in ("abort", "error"):
        raise Failure(f"the server ended the answer with '{ending}'", worth_retrying=True)
    flags = []
    if thought:
        flags.append("thinking")
    if ending in ("repeat_guard", "loop_cut"):
        flags.append(ending)
        counts = None, None  # `/v1` gives zeros for counts that it does not have
    truncated = {"stop": False, "length": True, "model_length": True}.get(ending)
    error = None
    if ending in ("load", "content_filter"):
        error = f"the server ended the answer with '{ending}'"
    elif text is None and not flags and not truncated:
        error = "the server's answer is null"
    prompt_tokens, output_tokens = (count if isinstance(count, int) else None for count in counts)
    return Reply(text or "", truncated, flags, error, prompt_tokens, output_tokens, raw)
