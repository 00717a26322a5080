"""Gets a model's official figures, in cached batches, and sets them beside our scorer's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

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
    StalledError,
)
from ocrlab.evaluator.run import Evaluator
from ocrlab.records import Manifest, Notice, scoring_hash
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
    "left_out": Notice("official_left_out"),
}

BATCH_SIZE = 50
# A page with one of these notes has the figures of an empty answer.
SET_APART = ("stalled", "crashed")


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
        figures[model] = _beside_ours(evaluator.image, list(map(_official_page, theirs, ours)), about)
        for notice in _notices(figures[model].pages):
            print(f"{model} on {benchmark}: {notice.text()}")
    return figures


def _official_page(theirs: Row, ours: Row) -> OfficialPage:
    notes = list(theirs["notes"])
    if any(theirs[name] is None and ours[name] is not None for name in FIGURES):
        notes.append("left_out")
    figures = {name: theirs[name] for name in FIGURES}
    return OfficialPage(ours["image"], OVERALL.value([theirs]), **figures, notes=notes)


def _beside_ours(image: str, pages: list[OfficialPage], about: Row) -> OfficialFigures:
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
    if pending := [page for page in pages if not _is_done(entries[page.image], evaluator.timeout)]:
        evaluator.check()
        done = len(pages) - len(pending)
        with tqdm(desc=title, total=len(pages), initial=done, unit="page", disable=None) as bar:
            for batch in _batches(pending):
                for page, row in _score(evaluator, batch):
                    entries[page.image].write({"row": row, "timeout": evaluator.timeout})
                    bar.update()
    return [entries[page.image].read()["row"] for page in pages]


def _is_done(entry: CacheEntry, timeout: float) -> bool:
    """Tell whether a result is cached. A page that was set apart is tried again with a longer time limit."""
    if (result := entry.read()) is None:
        return False
    return timeout <= result["timeout"] or set(result["row"]["notes"]).isdisjoint(SET_APART)


def _batches(pages: Sequence[AnsweredPage]) -> Iterator[list[AnsweredPage]]:
    """Split the pages into batches. A looping answer may stall, so it goes alone and holds up no other."""
    together: dict[str, AnsweredPage] = {}
    alone = []
    for page in pages:
        # a.jpg and a.png would both be read from a.md.
        if loops(page.answer) or together.setdefault(page.answer_file.casefold(), page) is not page:
            alone.append([page])
    rest = list(together.values())
    yield from (rest[start : start + BATCH_SIZE] for start in range(0, len(rest), BATCH_SIZE))
    yield from alone


def _score(evaluator: Evaluator, batch: list[AnsweredPage]) -> Iterator[tuple[AnsweredPage, Row]]:
    """Yield each page's row. If the batch fails, its pages are tried one by one."""
    try:
        yield from zip(batch, evaluator.score(batch), strict=True)
    except NoResultError as error:
        if len(batch) == 1:
            yield batch[0], _set_apart(evaluator, batch[0], error)
            return
        tqdm.write(f"The evaluator failed on {len(batch)} pages: {error}. Trying them one by one.")
        # Bisecting would be slower: each half that holds the page would wait out the time limit again.
        for page in batch:
            yield from _score(evaluator, [page])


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
