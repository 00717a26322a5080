"""params.yaml, validated."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ocrlab import workspace
from ocrlab.errors import UserError
from ocrlab.params.schema import Benchmark, Params
from ocrlab.strict import refusing

__all__ = ["Benchmark", "Params", "load_params", "parse_params", "read_yaml"]


def read_yaml(path: Path) -> Any:
    """Reads YAML 1.2, as DVC does: `no` is a word and `1e-5` a number."""
    try:
        return YAML(typ="safe").load(path.read_bytes())
    except YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def parse_params(document: object) -> Params:
    with refusing(workspace.PARAMS):
        return Params.model_validate(document)


def load_params() -> Params:
    if not workspace.PARAMS.exists():
        raise UserError("no params.yaml here. Run this in a workspace; `ocrlab init DIR` makes one.")
    return parse_params(read_yaml(workspace.PARAMS))
