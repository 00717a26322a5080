"""Reads olmOCR-Bench's folders: files of tests beside `pdfs/`, and a candidate's Markdown files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ocrlab.data.formats.base import (
    InputRow,
    Location,
    Matched,
    OwnFormat,
    ReadContext,
    WrongEncodingError,
    clean_name,
    codec,
)
from ocrlab.data.formats.folder import list_files, stem
from ocrlab.data.formats.json_files import first_item, json_items
from ocrlab.errors import UserError
from ocrlab.records import PackedAnnotation, Sample
from ocrlab.scoring.attempts import pack

BASELINE = "baseline"  # the group of the automatic tests
_PDFS = "pdfs"
_ANSWER_FILE = re.compile(r"(.*)_pg\d+_repeat\d+\.md")
_WITHOUT_EFFECT = ("checked", "url")

Groups = dict[str, list[dict[str, Any]]]  # a PDF's tests as they were written, by their files


class OlmocrBench(OwnFormat):
    image_folder = _PDFS

    def recognises(self, path: Path, encoding: str | None) -> bool:
        return any(_is_test(first_item(file, encoding)) for file in _test_files(path))

    def read(self, path: Path, context: ReadContext) -> Iterator[InputRow]:
        folder = (path if path.is_dir() else path.parent) / _PDFS
        by_pdf: dict[str, Groups] = defaultdict(lambda: defaultdict(list))
        found_at: dict[str, Location] = {}
        seen: dict[tuple[str | Path, str], Location] = {}
        for file in _test_files(path):
            group = file.name if file.stem == BASELINE else file.stem
            for place, given in json_items(file, context):
                location = Location(name=f"{file.name}, {place}") if path.is_dir() else place
                try:
                    pdf = _checked(given, folder)
                    for key in ((file, given["id"]), (pdf, given["id"])):
                        if key in seen:
                            raise UserError(f"the id {given['id']!r} is used twice, first at {seen[key]}")
                        seen[key] = location
                except UserError as error:
                    context.report(location, str(error))
                    continue
                found_at.setdefault(pdf, location)
                by_pdf[pdf][group].append({key: given[key] for key in given if key not in _WITHOUT_EFFECT})
        if path.is_dir() and folder.is_dir():
            for name in list_files(folder):
                if name.endswith(".pdf"):
                    found_at.setdefault(clean_name(name), Location(name=f"{_PDFS}/{name}"))
        for pdf, location in sorted(found_at.items()):
            groups = by_pdf[pdf]
            if not any(test["type"] == "baseline" for tests in groups.values() for test in tests):
                groups[BASELINE].append({"pdf": pdf, "page": 1, "id": f"{pdf}_baseline", "type": "baseline"})
            attributes = {"folder": pdf.rpartition("/")[0]} if "/" in pdf else {}
            yield InputRow(location, pdf, "", attributes, PackedAnnotation.of({"tests": groups}))

    def read_answers(self, path: Path, samples: Sequence[Sample], context: ReadContext) -> Matched | None:
        files: dict[str, list[str]] = defaultdict(list)
        for name in list_files(path) if path.is_dir() else ():
            if found := _ANSWER_FILE.fullmatch(normalize("NFC", name)):
                files[found[1]].append(name)
        if not files:
            return None
        if not any(stem(sample.id) in files for sample in samples):
            raise UserError(
                f"{path}: no file is for one of the PDFs, as {stem(samples[0].id)}_pg1_repeat1.md would be; "
                f"its first is {next(iter(files.values()))[0]}. Name one candidate's folder."
            )
        answers: list[str | None] = []
        for sample in samples:
            texts = {name: _read(path / name, context) for name in files.pop(stem(sample.id), [])}
            # As in the official scorer, `_pg2_` anywhere in a file's name makes it an attempt at page 2.
            pages = (
                [text for name, text in texts.items() if f"_pg{page}_" in name.rpartition("/")[2]]
                for page in range(1, last_page(sample) + 1)
            )
            answers.append(pack(pages) if texts else None)
        return Matched(answers, sum(map(len, files.values())))


def last_page(sample: Sample) -> int:
    """Returns the last page that has a test."""
    return int(max(test["page"] for tests in sample.annotation["tests"].values() for test in tests))


def _test_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.glob("*.jsonl") if not file.name.startswith("."))


def _is_test(item: dict[str, Any]) -> bool:
    """Three of the four keys do, so that a test that lacks one gets a test's error."""
    return "image" not in item and len(item.keys() & {"pdf", "page", "id", "type"}) >= 3


def _checked(given: Any, folder: Path) -> str:
    """Checks a test, and returns the name of its PDF."""
    from ocrlab.scoring.olmocr.kinds import parse_test

    test = parse_test(given)
    pdf = clean_name(test.pdf)
    if "#page=" in pdf:
        raise UserError("`pdf` names a file. The page's number goes in `page`")
    if test.page > 1 and test.page > (count := _count_pages(folder, pdf) or test.page):
        raise UserError(f"it is for page {test.page}, but {pdf} ends at page {count}")
    return pdf


def _count_pages(folder: Path, pdf: str) -> int | None:
    """Returns None if the PDF is not at hand. Scoring does not need it, and `fetch` says what is wrong."""
    for file in (folder.parent / pdf, folder / pdf):
        with suppress(OSError, UserError):
            return _pages_in(file, file.stat().st_mtime_ns)
    return None


@lru_cache(maxsize=64)
def _pages_in(file: Path, modified: int) -> int:
    from ocrlab.data.documents import count_pages

    return count_pages(file.read_bytes())


def _read(file: Path, context: ReadContext) -> str:
    """Reads an answer as the official scorer does, which keeps a byte order mark."""
    try:
        return file.read_text(encoding=codec(context.encoding).removesuffix("-sig"))
    except UnicodeError:
        context.report(Location(), str(WrongEncodingError(file, context.encoding)))
        return ""
