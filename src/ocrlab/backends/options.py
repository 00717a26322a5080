"""Checks decoding options, which go by Ollama's names, since servers ignore a misspelt one."""

from typing import Any, Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from ocrlab._util.validation import Strict

OPENAI_ONLY = ("reasoning_effort", "skip_special_tokens", "extra_body")


class Options(Strict):
    temperature: NonNegativeFloat | None = None
    num_predict: PositiveInt | None = None
    num_ctx: PositiveInt | None = None
    seed: int | None = None
    top_k: NonNegativeInt | None = None
    top_p: NonNegativeFloat | None = None
    min_p: NonNegativeFloat | None = None
    typical_p: NonNegativeFloat | None = None
    repeat_penalty: NonNegativeFloat | None = None
    repeat_last_n: int | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    stop: list[str] | None = None
    num_keep: int | None = None
    num_batch: PositiveInt | None = None
    num_gpu: int | None = None
    num_thread: PositiveInt | None = None
    reasoning_effort: str | None = None
    skip_special_tokens: bool | None = None
    extra_body: dict[str, Any] | None = None  # further fields of the request, which are sent unchecked

    def over(self, others: "Options") -> dict[str, Any]:
        """Returns these values, else the others'. An option that is null in both is left out."""
        names = set(Options.model_fields)
        return others.model_dump(include=names, exclude_none=True) | self.model_dump(
            include=names, exclude_none=True
        )


class OllamaSettings(Options):
    endpoint: Literal["generate", "chat"] = "generate"
    think: bool | None = False


class OpenAISettings(Options):
    pass
