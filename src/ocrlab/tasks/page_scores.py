"""Scores many pages for the `pages` task: on all cores, with CDM in large batches, and with a cache."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from ocrlab._util.cache import cached_map
from ocrlab._util.code_hash import hash_code
from ocrlab._util.parallel import map_batches, map_pages
from ocrlab.errors import UserError
from ocrlab.scoring.pages.attributes import score_attributes
from ocrlab.scoring.pages.page import PageScores, score_page
from ocrlab.scoring.pages.truth import PageRecord

Out = TypeVar("Out")
Annotation = Mapping[str, PageRecord]  # has the record under "page", and may parse it only when asked
Formulas = Sequence[tuple[str, str]]

_LIBRARIES = ("lxml", "numpy", "pylatexenc", "rapidfuzz", "scipy")
_PAGES_PER_CDM_BATCH = 100


def score_pages(
    annotations: Sequence[Annotation],
    answers: Sequence[str],
    tex: str | None = None,
    cache: Path | None = None,
) -> list[dict[str, Any]]:
    """Return a row of scores for each page. CDM is computed if `tex`, which is TeX's version, is given."""
    folder, code = (cache / "pages", _scorer_identity()) if cache else (None, None)
    jobs = list(zip(annotations, answers, strict=True))
    results = cached_map(folder, jobs, _score_each, key=lambda job: [code, job[0]["page"], job[1]])
    scored = [PageScores(*result) for result in results]
    rows: list[dict[str, Any]] = [page.row | {"cdm": None} for page in scored]
    if tex:
        formulas = {number: page.formulas for number, page in enumerate(scored) if page.formulas is not None}
        work = partial(_cdms_of_each, tex)
        cdms = cached_map(folder, list(formulas.values()), work, key=lambda pairs: [code, tex, pairs])
        for number, scores in zip(formulas, cdms, strict=True):
            by_attribute = score_attributes("cdm", scored[number].formula_attributes, scores)
            rows[number]["cdm"] = fmean(scores or [0])
            rows[number]["by_attribute"] = rows[number]["by_attribute"] + by_attribute
    return rows


def _scorer_identity() -> list[str]:
    """List the code and the versions on which a cached score depends."""
    from importlib.metadata import version

    return [hash_code("scoring", "tasks.page_scores"), sys.version, *map(version, _LIBRARIES)]


def _score_each(jobs: Sequence[tuple[Annotation, str]]) -> Iterable[PageScores]:
    return _with_progress(map_pages(_score, jobs), len(jobs), "Scoring pages")


def _score(job: tuple[Annotation, str]) -> PageScores:
    annotation, answer = job
    return score_page(annotation["page"], answer)


def _cdms_of_each(tex: str, pages: Sequence[Formulas]) -> Iterable[list[float]]:
    starts = range(0, len(pages), _PAGES_PER_CDM_BATCH)
    batches = [pages[start : start + _PAGES_PER_CDM_BATCH] for start in starts]
    scores = chain.from_iterable(map_batches(partial(_cdms, tex), batches))
    return _with_progress(scores, len(pages), "Typesetting formulas")


def _cdms(tex: str, pages: Sequence[Formulas]) -> list[list[float]]:
    from ocrlab.scoring.pages.cdm import score_formulas, tex_version

    if (here := tex_version()) != tex:  # This may be a node of a cluster.
        raise UserError(f"CDM needs {tex} on every node, and here TeX is {here or 'missing'}.")
    scores = iter(score_formulas([(truth, predicted) for page in pages for truth, predicted in page]))
    return [list(islice(scores, len(page))) for page in pages]


def _with_progress(results: Iterable[Out], total: int, label: str) -> Iterable[Out]:
    if not sys.stderr.isatty():
        return results
    from tqdm import tqdm

    return tqdm(results, label, total, leave=False, unit="page", delay=1)
