"""Gathers the commands. A command imports heavy libraries only when it runs."""

import atexit
import gc
import os
import sys
from importlib import import_module
from io import TextIOWrapper

import click

from ocrlab import __version__
from ocrlab.errors import UserError, unknown

# Each module of this package, and its commands.
_MODULES = {
    "workspaces": ["init", "synth"],
    "runs": ["stage", "status", "approve", "retry", "guard"],
    "score": ["score"],
    "analyse": ["compare", "check", "sensitivity"],
    "ablate": ["ablate"],
    "results": ["leaderboard", "report", "export"],
}
_MAY_ASK_MODELS = {"smoke", "infer", "guard", "ablate"}  # commands and stages
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}


class _Commands(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in (names := self.list_commands(ctx)):
            raise UserError(unknown("command", cmd_name, names))
        command: click.Command = getattr(
            import_module(f"{__name__}.{_MODULE_OF[cmd_name]}"), f"{cmd_name}_command"
        )
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def ocrlab() -> None:
    """Benchmark OCR by vision-language models. In a workspace, `dvc repro` runs the pipeline."""


def main() -> None:
    # Imports and tables make much that stays. Only where a model is asked may garbage hold large things.
    gc.set_threshold(10_000 if _MAY_ASK_MODELS.intersection(sys.argv[1:3]) else 250_000)
    atexit.register(gc.freeze)  # collecting garbage at exit is a good part of a short command
    # Else numpy's and SciPy's idle threads spin for a while, at half the cost of the import itself.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # a Windows code page lacks most of what models write
            stream.reconfigure(errors="backslashreplace")
    try:
        ocrlab(prog_name="ocrlab")
    except UserError as error:
        sys.exit(f"ocrlab: {error}")
    except OSError as error:
        sys.exit(f"ocrlab: {error.filename}: {error.strerror}" if error.filename else f"ocrlab: {error}")
