"""Fills a template, and packs its styles and scripts into one file that can load nothing else."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ocrlab import __version__
from ocrlab._util.files import create
from ocrlab.report import numbers
from ocrlab.report.strings import Strings


def write_page(path: Path, template: str, t: Strings, scripts: Sequence[str], **values: object) -> None:
    script = _assets(scripts)
    page = _environment().get_template(template)
    pieces = page.generate(
        t=t,
        version=__version__,
        style=_assets(["page.css", "charts.css", "samples.css"]),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        **values,
    )
    with create(path) as file:
        file.writelines(pieces)


def _assets(names: Sequence[str]) -> str:
    folder = files("ocrlab.report") / "assets"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("ocrlab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "points": numbers.points,
        "signed": numbers.signed,
        "count": numbers.count,
        "seconds": numbers.seconds,
        "code_point": lambda character: f"U+{ord(character):04X}",
        "p_value": numbers.p_value,
    }
    return environment
