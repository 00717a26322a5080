"""The words of a page in one language, from strings.toml."""

import re
import tomllib
from functools import cache
from importlib.resources import files

LANGUAGES = ("en", "zh-TW")  # the order of the table's columns
# The table sets each blank off with spaces, which suit a Latin word there but not a Chinese one.
_SPACE_IN_CHINESE = re.compile("(?<=[一-鿿]) (?=[一-鿿])")


@cache
def string_table() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads((files("ocrlab.report") / "strings.toml").read_text(encoding="utf-8"))


class Strings:
    def __init__(self, language: str) -> None:
        self.language = language
        column = LANGUAGES.index(language)
        self.sections = {
            section: {key: row[column] for key, row in rows.items()}
            for section, rows in string_table().items()
        }

    def __call__(self, key: str, **values: object) -> str:
        """The sentence at `section.name`, with its blanks filled."""
        section, name = key.split(".")
        return _SPACE_IN_CHINESE.sub("", self.sections[section][name].format(**values))

    def term(self, section: str, name: str) -> str:
        """The word for a name from the data, such as a flag. One that the table lacks stands for itself."""
        return self.sections[section].get(name, name)

    def caveat(self, english: str) -> str | None:
        """A manifest's exception or a comparison's warning, translated; None if the table lacks any of it."""
        if about := re.fullmatch(r"In (.+?): (.+)", english):
            inner = self.caveat(about[2])
            return inner and self("effects.in_run", run=about[1], caveat=inner)
        sentences = [self._sentence(sentence) for sentence in re.split(r"(?<=\.) (?=[A-Z])", english)]
        return self("page.space").join(sentences) if all(sentences) else None

    def _sentence(self, english: str) -> str:
        for name, (template, *_) in string_table()["sentence"].items():
            pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+?)", re.escape(template))
            if found := re.fullmatch(pattern, english):
                return self(f"sentence.{name}", **found.groupdict())
        return ""
