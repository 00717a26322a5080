"""Formulas are model output, so TeX sees only commands that draw.

Any other command becomes an undefined one, which draws nothing. Thus no formula can define a macro, loop,
open a file or change a setting for the next formula.
"""

import re
from functools import lru_cache

from ocrlab.scoring.pages.cdm.vocabulary import COMMANDS, ENVIRONMENTS

_COMMAND = re.compile(r"\\(begin|end)\s*\{([^{}]*)\}|\\([A-Za-z]+|[^ -~])|\\.", re.DOTALL)
# TeX reads `^^5c` as a backslash.
_ESCAPE = re.compile(r"\^(?=\^)")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")


@lru_cache(maxsize=4096)
def make_safe(token: str) -> str:
    return _COMMAND.sub(_checked, _ESCAPE.sub("^ ", _CONTROL.sub(" ", token)))


def _checked(found: re.Match[str]) -> str:
    side, environment, command = found.groups()
    if side:
        return found[0] if environment in ENVIRONMENTS else rf"\{side}{{undefined}}"
    if command == "\n":
        return "\\ "
    return found[0] if command is None or command in COMMANDS else r"\undefined "
