"""This looks up the words of a page in strings.toml, in one language."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from ocrlab.notices import LANGUAGES
from ocrlab.records import Notice
from ocrlab.tasks import Task

# The table sets each blank off with spaces, which suit a Latin word there but not a Chinese one.
_SPACE_IN_CHINESE = re.compile("(?<=[一-鿿]) (?=[一-鿿])")


@cache
def string_table() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads((files("ocrlab.report") / "strings.toml").read_text(encoding="utf-8"))


class Strings:
    def __init__(self, language: str, tasks: Iterable[Task] = ()) -> None:
        self.language = language
        column = LANGUAGES.index(language)
        self.sections = {
            section: {key: row[column] for key, row in rows.items()}
            for section, rows in string_table().items()
        }
        for task in tasks:
            title = {task.name: task.view.title} if task.view.title else {}
            own = {"task": title, "metric": task.view.metric_titles, "meaning": task.view.metric_meanings}
            for section, wordings in own.items():
                self.sections[section] |= {name: self.choose(it) for name, it in wordings.items()}

    def choose(self, wording: tuple[str, str]) -> str:
        """Picks this language from a wording that a task gives."""
        return wording[LANGUAGES.index(self.language)]

    def __call__(self, key: str, **values: object) -> str:
        """Returns the sentence at `section.name`, with its blanks filled."""
        section, name = key.split(".")
        return _SPACE_IN_CHINESE.sub("", self.sections[section][name].format(**values))

    def term(self, section: str, name: str) -> str:
        """Translates a name from the data, such as a flag. One that the table lacks stands for itself."""
        return self.sections[section].get(name, name)

    def notice(self, notice: Notice) -> str:
        return _SPACE_IN_CHINESE.sub("", notice.text(self.language))
