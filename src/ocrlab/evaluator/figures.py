"""Gets a model's official figures, in cached batches, and sets them beside our scorer's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from tqdm import tqdm

from ocrlab import workspace
from ocrlab._util.cache import CacheEntry
from ocrlab._util.files import Row, read_table
from ocrlab.data.selection import read_selection
from ocrlab.errors import UserError
from ocrlab.evaluator.records import (
    FIGURES,
    AnsweredPage,
    NoResultError,
    OfficialFigures,
    OfficialPage,
    ResultFiles,
    StalledError,
    StarvedError,
)
from ocrlab.evaluator.result_files import gather_files
from ocrlab.evaluator.run import Evaluator
from ocrlab.records import Manifest, Notice, scoring_hash
from ocrlab.scoring.pages.cdm.tokens import lacks_glyphs
from ocrlab.scoring.pages.truth import read_truth
from ocrlab.scoring.prediction import loops
from ocrlab.tasks.pages import OVERALL, TASK

_NOTICES = {
    "stalled": Notice("official_stalled"),
    "crashed": Notice("official_crashed"),
    "fallback_matcher": Notice("official_fallback"),
    "teds_timeout": Notice("official_timeout", {"metric": "TEDS"}),
    "teds_error": Notice("official_error", {"metric": "TEDS"}),
    "cdm_timeout": Notice("official_timeout", {"metric": "CDM"}),
    "cdm_error": Notice("official_error", {"metric": "CDM"}),
    "cdm_font": Notice("official_font"),
    "left_out": Notice("official_left_out"),
}

BATCH_SIZE = 50
BATCH_FORMULAS = 200  # about five minutes of CDM


def official_figures(evaluator: Evaluator, benchmark: str, models: list[str]) -> dict[str, OfficialFigures]:
    """Evaluate each model's scored answers, and print what went wrong on the way."""
    samples = read_selection(workspace.samples_file(benchmark)).samples
    figures = {}
    for model in models:
        ours, about = read_table(workspace.scores_file(benchmark, model), ["image", "prediction", *FIGURES])
        pages = [
            AnsweredPage(sample.annotation["page"], row["prediction"])
            for sample, row in zip(samples, ours, strict=True)
        ]
        theirs = evaluate_pages(evaluator, pages, f"evaluate {model}")
        files = gather_files({row["image"]: it.get("files") for row, it in zip(ours, theirs, strict=True)})
        official = list(map(partial(_official_page, evaluator.cdm), pages, theirs, ours))
        figures[model] = _beside_ours(evaluator.image, official, files, about)
        for notice in _notices(figures[model].pages):
            print(f"{model} on {benchmark}: {notice.text()}")
    return figures


def _official_page(has_cdm: bool, page: AnsweredPage, theirs: Row, ours: Row) -> OfficialPage:
    notes = list(theirs["notes"])
    if any(theirs[name] is None and ours[name] is not None for name in FIGURES):
        notes.append("left_out")
    if has_cdm and any(lacks_glyphs(formula.content) for formula in read_truth(page.record).formulas):
        notes.append("cdm_font")
    figures = {name: theirs[name] for name in FIGURES}
    return OfficialPage(ours["image"], OVERALL.value([theirs]), **figures, notes=notes)


def _beside_ours(image: str, pages: list[OfficialPage], files: ResultFiles, about: Row) -> OfficialFigures:
    """Sum up the pages, and compare them with the summary in `about`, our score file's metadata."""
    metrics = [metric for metric in TASK.headline + TASK.other if metric.name in ("overall", *FIGURES)]
    rows = list(map(vars, pages))
    summary = {metric.name: metric.value(rows) for metric in metrics}
    ours = {name: about["summary"][name] for name in summary}
    manifest = Manifest.from_json(about["manifest"])
    return OfficialFigures(
        image,
        summary,
        ours,
        difference={
            name: None if value is None or ours[name] is None else ours[name] - value
            for name, value in summary.items()
        },
        manifest=manifest.with_conditions(evaluator=image).with_notices(_notices(pages)),
        scoring=scoring_hash(manifest, about["summary"]),
        pages=pages,
        result_files=files,
    )


def _notices(pages: list[OfficialPage]) -> list[Notice]:
    counts = Counter(_NOTICES[note] for page in pages for note in page.notes)
    return [Notice(notice.code, notice.values | {"count": count}) for notice, count in counts.items()]


def evaluate_pages(evaluator: Evaluator, pages: Sequence[AnsweredPage], title: str) -> list[Row]:
    """Return a row for every page. Docker is needed only if some page has no cached result."""
    folder = workspace.cache_dir("official")
    # These results take hours to make, so a change of this key or of the entry needs a migration.
    settings = [evaluator.image, evaluator.config]
    entries = {page.image: CacheEntry(folder, [settings, page.record, page.answer]) for page in pages}
    if pending := [page for page in pages if not _is_done(evaluator, page, entries[page.image])]:
        evaluator.check()
        done = len(pages) - len(pending)
        with tqdm(desc=title, total=len(pages), initial=done, unit="page", disable=None) as bar:
            for batch in _batches(evaluator, pending):
                for page, row in _score(evaluator, batch):
                    entries[page.image].write({"row": row, "timeout": evaluator.time_limit([page])})
                    bar.update()
    return [entries[page.image].read()["row"] for page in pages]


def _is_done(evaluator: Evaluator, page: AnsweredPage, entry: CacheEntry) -> bool:
    """Tell whether a result stands. A crash never does, and a stall only until there is more time."""
    if (result := entry.read()) is None or "crashed" in result["row"]["notes"]:
        return False
    return "stalled" not in result["row"]["notes"] or evaluator.time_limit([page]) <= result["timeout"]


def _batches(evaluator: Evaluator, pages: Sequence[AnsweredPage]) -> list[list[AnsweredPage]]:
    """Split the pages into batches. A looping answer may stall, so it goes alone and holds up no other."""
    batches: list[list[AnsweredPage]] = []
    alone, formulas = [], 0
    for page in pages:
        if loops(page.answer):
            alone.append([page])
            continue
        own = evaluator.formulas(page)
        if not batches or len(batches[-1]) == BATCH_SIZE or formulas + own > BATCH_FORMULAS:
            batches.append([])
            formulas = 0
        batches[-1].append(page)
        formulas += own
    return batches + alone


def _score(evaluator: Evaluator, batch: list[AnsweredPage]) -> Iterator[tuple[AnsweredPage, Row]]:
    """Yield each page's row. If the batch fails, its pages are tried one by one."""
    if len(batch) > 1:
        try:
            yield from zip(batch, evaluator.score(batch), strict=True)
            return
        except NoResultError as error:
            tqdm.write(f"The evaluator failed on {len(batch)} pages: {error}. Trying them one by one.")
    # Bisecting would be slower: each half that holds the page would wait out the time limit again.
    for page in batch:
        yield page, _score_alone(evaluator, page)


def _score_alone(evaluator: Evaluator, page: AnsweredPage, may_retry: bool = True) -> Row:
    """Score one page. Its answer is blamed only for a failure that repeats and is not the machine's."""
    try:
        return evaluator.score([page])[0]
    except NoResultError as error:
        if may_retry and not isinstance(error, StalledError):
            return _score_alone(evaluator, page, may_retry=False)
        # A loop may use up any amount of memory, and must not keep the other pages from being scored.
        if isinstance(error, StarvedError) and not loops(page.answer):
            raise UserError(
                f"the official evaluator failed twice on {page.image}: {error}. Give Docker more memory or "
                "disk space. Finished pages are kept; run again to resume."
            ) from error
        return _set_apart(evaluator, page, error)


def _set_apart(evaluator: Evaluator, page: AnsweredPage, cause: NoResultError) -> Row:
    """Score a page that breaks the evaluator as unanswered, so that it stays in every denominator."""
    try:
        [row] = evaluator.score([replace(page, answer="")])
    except NoResultError as error:
        raise UserError(
            f"the official evaluator fails on {page.image} even with an empty answer: {error}. "
            "Finished pages are kept; run again to resume."
        ) from error
    tqdm.write(f"The evaluator failed on {page.image}: {cause}. The page counts as unanswered.")
    return row | {"notes": [*row["notes"], "stalled" if isinstance(cause, StalledError) else "crashed"]}
