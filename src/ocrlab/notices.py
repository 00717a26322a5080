"""Words notices from notices.toml. A notice is stored as a code and values, and worded last."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

LANGUAGES = ("en", "zh-TW")  # the order of the table's columns

Value = str | int | float


def word(code: str, values: Mapping[str, Value], language: str = "en") -> str:
    """Returns a notice's sentence. A code from a later ocrlab is shown as it is, with its values."""
    if wordings := _table()["notice"].get(code):
        return str(wordings[LANGUAGES.index(language)]).format(**values)
    return f"{code}: {', '.join(f'{name} {value}' for name, value in values.items())}"


def add_wordings(wordings: Mapping[str, tuple[str, str]]) -> None:
    """Takes in the wording of a task's own notices. A code that is known already keeps its own."""
    for code, wording in wordings.items():
        _table()["notice"].setdefault(code, wording)


def migrate_sentence(sentence: str) -> tuple[str, dict[str, Value]]:
    """Returns the code and values of a notice that ocrlab 0.1 stored as an English sentence."""
    for code, pattern in _table()["released_0_1"].items():
        if found := re.fullmatch(pattern, sentence):
            texts = found.groupdict()
            return code, {
                name: text if name in ("name", "names", "metric") else int(text.replace(",", ""))
                for name, text in texts.items()
            }
    return "text", {"text": sentence}


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
