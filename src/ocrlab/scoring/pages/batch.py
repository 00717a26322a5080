"""Scores for many pages: on all cores, with CDM in large batches, and with kept results."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from ocrlab.code_hash import code_hash
from ocrlab.scoring.pages.kept import keeping
from ocrlab.scoring.pages.page import PageScores, score_page
from ocrlab.scoring.pages.parallel import map_pages
from ocrlab.scoring.pages.truth import Page

Result = TypeVar("Result")
Annotation = Mapping[str, Page]  # has the record under "page", and may parse it only when asked
Formulas = Sequence[tuple[str, str]]

_LIBRARIES = ("lxml", "numpy", "pylatexenc", "rapidfuzz", "scipy")
_PAGES_PER_CDM_BATCH = 100


def score_pages(
    annotations: Sequence[Annotation],
    answers: Sequence[str],
    tex: str | None = None,
    cache: Path | None = None,
) -> list[dict[str, Any]]:
    """A row of scores for each page. CDM is worked out if `tex` is given, from `cdm.tex_version()`."""
    file, code = (cache / "pages.sqlite", _code()) if cache else (None, None)
    jobs = list(zip(annotations, answers, strict=True))
    results = keeping(file, jobs, _score_each, key=lambda job: [code, job[0]["page"], job[1]])
    scored = [PageScores(*result) for result in results]
    rows = [page.row | {"cdm": None} for page in scored]
    if tex:
        formulas = {number: page.formulas for number, page in enumerate(scored) if page.formulas is not None}
        means = keeping(
            file, list(formulas.values()), _mean_cdm_of_each, key=lambda pairs: [code, tex, pairs]
        )
        for number, mean in zip(formulas, means, strict=True):
            rows[number]["cdm"] = mean
    return rows


def _code() -> list[str]:
    from importlib.metadata import version

    return [code_hash("scoring.pages.batch"), sys.version, *map(version, _LIBRARIES)]


def _score_each(jobs: Sequence[tuple[Annotation, str]]) -> Iterable[PageScores]:
    return _with_progress(map_pages(_score, jobs), len(jobs), "Scoring pages")


def _score(job: tuple[Annotation, str]) -> PageScores:
    annotation, answer = job
    return score_page(annotation["page"], answer)


def _mean_cdm_of_each(pages: Sequence[Formulas]) -> Iterable[float]:
    from ocrlab.scoring.pages.cdm import score_formulas

    def means() -> Iterator[float]:
        for start in range(0, len(pages), _PAGES_PER_CDM_BATCH):
            batch = pages[start : start + _PAGES_PER_CDM_BATCH]
            scores = iter(score_formulas([(truth, predicted) for page in batch for truth, predicted in page]))
            yield from (fmean(islice(scores, len(page))) if page else 0.0 for page in batch)

    return _with_progress(means(), len(pages), "Typesetting formulas")


def _with_progress(results: Iterable[Result], total: int, label: str) -> Iterable[Result]:
    if not sys.stderr.isatty():
        return results
    from tqdm import tqdm

    return tqdm(results, label, total, leave=False, unit="page", delay=1)
