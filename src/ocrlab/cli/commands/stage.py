import pkgutil
from importlib import import_module

import click

from ocrlab import stages


@click.command("stage", hidden=True)
@click.argument("name", type=click.Choice([module.name for module in pkgutil.iter_modules(stages.__path__)]))
@click.argument("arguments", nargs=-1)
def command(name: str, arguments: tuple[str, ...]) -> None:
    """Run one stage of dvc.yaml. DVC calls this."""
    import_module(f"{stages.__name__}.{name}").run(*arguments)
