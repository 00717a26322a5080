"""Errors that the user can mend. The command line shows their message and no traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

SHOWN_PROBLEMS = 30
_LISTED_CHOICES = 25


class UserError(Exception):
    """Its message gives the cause, the place and the way out."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Words a message that names a wrong word and the nearest right one or, if none is near, all of them."""
    choices = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), choices, n=1):
        return f"unknown {kind} '{name}'; did you mean '{choices[nearest[0]]}'?"
    if 0 < len(choices) <= _LISTED_CHOICES:
        return f"unknown {kind} '{name}'; the choices are {', '.join(sorted(choices.values()))}."
    return f"unknown {kind} '{name}'."


def refuse(place: object, problems: Sequence[str]) -> None:
    """Raise one error for all of a place's problems, if it has any."""
    if len(problems) == 1:
        raise UserError(f"{place}: {problems[0]}")
    if problems:
        lines = [f"{place}: {len(problems)} problems", *problems[:SHOWN_PROBLEMS]]
        if len(problems) > SHOWN_PROBLEMS:
            lines.append(f"and {len(problems) - SHOWN_PROBLEMS} more")
        raise UserError("\n  ".join(lines))
