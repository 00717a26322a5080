"""What the backends with a model server have in common."""

from typing import Any, ClassVar

from pydantic import Field

from ocrlab.backends.base import LiveModel, Reply
from ocrlab.records import Identity


class ServedModel(LiveModel):
    served: ClassVar[bool] = True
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
