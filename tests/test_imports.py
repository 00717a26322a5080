"""Imports point one way, as docs/architecture.md says."""

import ast
from pathlib import Path

import ocrlab

PACKAGE = Path(ocrlab.__file__).parent
# Each imports only from the rows below its own.
ROWS = [
    "__main__",
    "cli",
    "stages api",
    "report",
    "analysis",
    "pipeline",
    "evaluator guards",
    "inference",
    "params",
    "backends",
    "tasks",
    "data",
    "records",
    "scoring notices",
    "_util",
    "errors workspace",
    "__init__ __version__",
]
DEPTH = {name: depth for depth, row in enumerate(ROWS) for name in row.split()}


def imported(file):
    """Full names, from inside functions too."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_each_package_imports_only_from_those_below_it():
    upward = set()
    for file in PACKAGE.rglob("*.py"):
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        used = {name.split(".")[1] for name in imported(file) if name.startswith("ocrlab.")} - {own}
        upward |= {(file.relative_to(PACKAGE).as_posix(), it) for it in used if DEPTH[it] <= DEPTH[own]}
    assert not upward


def test_scoring_knows_nothing_of_dvc_http_or_the_workspace():
    names = {name for file in (PACKAGE / "scoring").rglob("*.py") for name in imported(file)}
    foreign = ("dvc", "httpx", "ocrlab._util.http", "ocrlab.workspace")
    assert names and not [name for name in names if name.startswith(foreign)]
