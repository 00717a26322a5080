"""Errors that the user can mend. The command line shows their message and no traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

SHOWN_PROBLEMS = 30


class UserError(Exception):
    """Its message gives the cause, the place and the way out."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Returns a message that names a misspelt word and the nearest right one."""
    nearest = get_close_matches(name, list(known), n=1, cutoff=0)
    return f"unknown {kind} '{name}'" + (f"; did you mean '{nearest[0]}'?" if nearest else "")


def refuse(place: object, problems: Sequence[str]) -> None:
    """Raise one error for all of a place's problems, if it has any."""
    if len(problems) == 1:
        raise UserError(f"{place}: {problems[0]}")
    if problems:
        lines = [f"{place}: {len(problems)} problems", *problems[:SHOWN_PROBLEMS]]
        if len(problems) > SHOWN_PROBLEMS:
            lines.append(f"and {len(problems) - SHOWN_PROBLEMS} more")
        raise UserError("\n  ".join(lines))
