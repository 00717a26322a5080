"""Benchmarks OCR by vision-language models so that every score can be trusted, traced and rerun."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ocrlab.api import compare, load, score
    from ocrlab.errors import UserError
    from ocrlab.records import Result

__version__ = "0.2.0"
__all__ = ["Result", "UserError", "compare", "load", "score"]

# Every stage imports this package, so its public names are loaded when they are first used.
_MODULES = {"compare": "api", "load": "api", "score": "api", "Result": "records", "UserError": "errors"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
