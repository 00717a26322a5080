"""The command line."""

import atexit
import gc
import pkgutil
import sys
from importlib import import_module

import click

from ocrlab import __version__
from ocrlab.cli import commands
from ocrlab.errors import UserError, unknown


class _Commands(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in (names := self.list_commands(ctx)):
            raise UserError(unknown("command", cmd_name, names))
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def ocrlab() -> None:
    """Benchmark OCR by vision-language models. In a workspace, `dvc repro` runs the pipeline."""


def main() -> None:
    # A quarter of a short stage went on collecting garbage: during the imports, and again at exit.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    try:
        ocrlab(prog_name="ocrlab")
    except UserError as error:
        sys.exit(f"ocrlab: {error}")
    except OSError as error:
        sys.exit(f"ocrlab: {error.filename}: {error.strerror}" if error.filename else f"ocrlab: {error}")
