"""Scores for many pages: on all cores, with CDM in large batches, and with kept results."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from ocrlab.code_hash import code_hash
from ocrlab.scoring.pages.page import PageScores, score_page
from ocrlab.scoring.pages.parallel import map_pages
from ocrlab.scoring.pages.truth import Page

Job = TypeVar("Job")
Formulas = Sequence[tuple[str, str]]

_LIBRARIES = ("lxml", "numpy", "pylatexenc", "rapidfuzz", "scipy")
_PAGES_PER_CDM_BATCH = 100


def score_pages(
    pages: Sequence[Page], answers: Sequence[str], *, tex: str | None = None, cache: Path | None = None
) -> list[dict[str, Any]]:
    """A row of scores for each page. CDM is worked out if `tex` is given, from `cdm.tex_version()`."""
    jobs = list(zip(pages, answers, strict=True))
    scored = [PageScores(*scores) for scores in _run(_score_each, jobs, cache)]
    rows = [scores.row | {"cdm": None} for scores in scored]
    if tex:
        formulas = {number: page.formulas for number, page in enumerate(scored) if page.formulas is not None}
        means = _run(_mean_cdm_of_each, list(formulas.values()), cache, tex)
        for number, mean in zip(formulas, means, strict=True):
            rows[number]["cdm"] = mean
    return rows


def _run(
    work: Callable[[Sequence[Job]], Iterable[Any]], jobs: Sequence[Job], cache: Path | None, tex: str = ""
) -> list[Any]:
    if cache is None:
        return list(work(jobs))
    from importlib.metadata import version

    from ocrlab.scoring.pages.kept import keeping

    conditions = [code_hash("scoring.pages.batch"), tex, sys.version, *map(version, _LIBRARIES)]
    return keeping(cache / "pages.sqlite", conditions, jobs, work)


def _score_each(jobs: Sequence[tuple[Page, str]]) -> Iterable[PageScores]:
    return _with_progress(map_pages(_score, jobs), len(jobs), "Scoring pages")


def _score(job: tuple[Page, str]) -> PageScores:
    return score_page(*job)


def _mean_cdm_of_each(pages: Sequence[Formulas]) -> Iterable[float]:
    from ocrlab.scoring.pages.cdm import score_formulas

    def means() -> Iterator[float]:
        for start in range(0, len(pages), _PAGES_PER_CDM_BATCH):
            batch = pages[start : start + _PAGES_PER_CDM_BATCH]
            scores = iter(score_formulas([(truth, guess) for page in batch for truth, guess in page]))
            yield from (fmean(islice(scores, len(page))) if page else 0.0 for page in batch)

    return _with_progress(means(), len(pages), "Typesetting formulas")


def _with_progress(results: Iterable[Job], total: int, label: str) -> Iterable[Job]:
    if not sys.stderr.isatty():
        return results
    from tqdm import tqdm

    return tqdm(results, label, total, leave=False, unit="page", delay=1)
