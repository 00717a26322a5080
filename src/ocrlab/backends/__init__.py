"""Lists the backends. To add one, write a `Model` subclass in this folder and list it here."""

from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from ocrlab.backends.base import Model
from ocrlab.backends.command import CommandModel
from ocrlab.backends.files import FilesModel
from ocrlab.backends.ollama import OllamaModel
from ocrlab.backends.openai import OpenAIModel
from ocrlab.backends.python import PythonModel
from ocrlab.backends.rapidocr import RapidOCRModel
from ocrlab.errors import unknown

BACKENDS: dict[str, type[Model]] = {
    "ollama": OllamaModel,
    "openai": OpenAIModel,
    "rapidocr": RapidOCRModel,
    "command": CommandModel,
    "python": PythonModel,
    "files": FilesModel,
}


def _by_backend(entry: object) -> Model:
    if not isinstance(entry, dict) or "backend" not in entry:
        raise ValueError(f"needs a `backend`: one of {', '.join(BACKENDS)}")
    if (name := str(entry["backend"])) not in BACKENDS:
        raise ValueError(unknown("backend", name, BACKENDS))
    return BACKENDS[name].model_validate(entry)


AnyModel = Annotated[SerializeAsAny[Model], BeforeValidator(_by_backend)]
