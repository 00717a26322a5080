"""`--benchmark` and `--model`, as filters on what params.yaml lists."""

from collections.abc import Sequence

from ocrlab.errors import UserError, unknown


def chosen(kind: str, asked: Sequence[str], listed: Sequence[str]) -> list[str]:
    if missing := [name for name in asked if name not in listed]:
        raise UserError(f"run.{kind}s: {unknown(kind, missing[0], listed)}")
    return [name for name in listed if name in asked or not asked]
