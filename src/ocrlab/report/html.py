"""This writes the report and the page of comparisons. Each is one file that can load nothing else."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from hashlib import sha256
from importlib.resources import files
from itertools import combinations
from pathlib import Path
from statistics import fmean

from jinja2 import Environment, PackageLoader, StrictUndefined

from ocrlab import __version__, workspace
from ocrlab._util.files import create, read_json
from ocrlab.analysis.compare import Comparison, NamedResult, compare
from ocrlab.analysis.history import History, Ranking
from ocrlab.analysis.stats.significance import Difference
from ocrlab.params import Benchmark, Params
from ocrlab.pipeline.git import checked_out
from ocrlab.records import Grade, Result, from_json
from ocrlab.report import figures, numbers
from ocrlab.report.board import Board
from ocrlab.report.browser import Browser, build_browser
from ocrlab.report.charts import Estimate, error_bars
from ocrlab.report.conditions import ManifestLine, condition_entries, record_entries
from ocrlab.report.diff import excerpt
from ocrlab.report.doubted_fields import FieldList, doubted_fields
from ocrlab.report.figures import Figure
from ocrlab.report.heat_maps import HeatMap, by_slice
from ocrlab.report.history import advice, notes_of, settings_of, shown_entries
from ocrlab.report.strings import Strings
from ocrlab.report.summary import redact_comparison, redact_history, setting_text
from ocrlab.report.verdict import Acceptance, acceptance
from ocrlab.report.views import charts, error_maps, view_of
from ocrlab.report.why import cost_columns, cost_text, gap_sentence, slice_sentence
from ocrlab.scoring.metric import Metric
from ocrlab.tasks import View, get_task

INDEX = workspace.REPORT / "index.html"
_MOST_PAIRED = 12  # models; their pairs grow with the square


@dataclass(frozen=True)
class Section:
    board: Board
    view: View
    figures: list[Figure]
    defences: list[Figure]
    pairs: list[Comparison]  # the top two first
    rankings: list[Ranking]
    error_maps: list[HeatMap]
    slice_maps: list[HeatMap]
    conditions: list[ManifestLine]
    record: list[ManifestLine]
    browser: Browser | None
    acceptance: Acceptance | None
    doubted: list[FieldList]


def write_report(
    path: Path,
    params: Params,
    results: dict[str, list[Result]],
    language: str,
    summary_only: bool,
    public: bool = False,
    history: History | None = None,
) -> None:
    """Writes the report. A `public` one is a summary that keeps its prompts, sources and slices."""
    summary_only, history = summary_only or public, history or History([], [])
    if summary_only:
        history = redact_history(history, public)
    tasks = {name: get_task(runs[0].manifest.conditions["task"]) for name, runs in results.items()}
    t = Strings(language, tasks.values())
    sections = []
    for name, runs in results.items():
        guards = workspace.guards_file(name)
        own_words = Strings(language, [tasks[name]])  # two tasks may mean different things by one name
        grades = from_json(dict[str, list[Grade]], read_json(guards)) if guards.exists() else {}
        board = Board(name, runs, own_words, summary_only, grades, public)
        sections.append(_section(board, params.benchmarks[name], history))
    sections.sort(key=lambda section: not section.acceptance)  # the report opens with a verdict
    scripts = ["page.js"] if summary_only else ["page.js", "markup.js", "cards.js", "samples.js"]
    boards = [section.board for section in sections]
    commit, changes = checked_out()
    write_page(
        path,
        "report.html",
        t,
        scripts,
        title=params.report.title or t("page.title", benchmarks=t("page.comma").join(results)),
        date=date.today(),
        commit=commit and t("page.changed" if changes else "page.commit", commit=commit[:7]),
        sections=sections,
        boards=boards,
        models=_by_mean_place(boards),
        history=history,
        summary_only=summary_only,
        public=public,
    )


def _by_mean_place(boards: list[Board]) -> list[str]:
    places: dict[str, list[float]] = {}
    for board in boards:
        for place, result in enumerate(board.results):
            places.setdefault(result.model, []).append((place + 0.5) / len(board.results))
    return sorted(places, key=lambda model: fmean(places[model]))


def _pairs(board: Board) -> list[Comparison]:
    runs = [NamedResult(result.model, result) for result in board.results[:_MOST_PAIRED]]
    compared = compare([*combinations(runs, 2)], counted=[*board.tallied.values()])
    pairs = [pair for pair in compared if pair.differences]
    if not board.summary_only:
        return pairs
    return [redact_comparison(pair, board.public) for pair in pairs]


def _section(board: Board, entry: Benchmark, history: History) -> Section:
    view, dataset = view_of(board), workspace.dataset_file(board.name)
    sliced = [board.ranked_by.name, *view.stressed] if board.ranked_by else []
    return Section(
        board,
        view,
        figures=list(charts(board)),
        defences=list(figures.defences(board)),
        pairs=_pairs(board),
        rankings=[ranking for ranking in history.rankings if ranking.benchmark == board.name],
        error_maps=list(error_maps(board)),
        slice_maps=list(by_slice(board, sliced)),
        conditions=condition_entries(board),
        record=record_entries(board),
        browser=None if board.summary_only else build_browser(board, view, dataset, entry.layout),
        acceptance=acceptance(board, entry.thresholds or {}),
        doubted=[] if board.summary_only else doubted_fields(board, dataset),
    )


def write_effects_page(
    path: Path,
    title: str,
    comparisons: Sequence[Comparison],
    language: str = "en",
    summary_only: bool = False,
) -> None:
    t = Strings(language)
    by_benchmark: dict[str, list[Comparison]] = {}
    for comparison in map(redact_comparison, comparisons) if summary_only else comparisons:
        by_benchmark.setdefault(comparison.benchmark, []).append(comparison)
    sections = [(name, group, list(_forests(group, t))) for name, group in by_benchmark.items()]
    values = {"title": title, "sections": sections, "summary_only": summary_only}
    write_page(path, "effects.html", t, ["page.js"], public=False, **values)


def _forests(comparisons: list[Comparison], t: Strings) -> Iterator[Figure]:
    """Draws one forest plot of all metrics for one pair, or a plot for each metric for several pairs."""
    first = comparisons[0]
    if len(comparisons) == 1:
        rows = [_estimate(_name(found.metric, t), found, first) for found in first.differences]
        if rows:
            chart = error_bars(rows, t("effects.axis"))
            yield Figure(t("effects.pair", a=first.a, b=first.b), "", chart)
        return
    one_baseline = all(comparison.a == first.a for comparison in comparisons)
    by_metric: dict[str, list[Estimate]] = {}
    for comparison in comparisons:
        label = comparison.b if one_baseline else f"{comparison.b} − {comparison.a}"
        for found in comparison.differences:
            by_metric.setdefault(_name(found.metric, t), []).append(
                _estimate(f"{label} †" if comparison.warnings else label, found, comparison)
            )
    caption = t("effects.against", a=first.a) if one_baseline else ""
    for name, rows in by_metric.items():
        yield Figure(name, caption, error_bars(rows, t("effects.axis")))


def _name(metric: Metric, t: Strings) -> str:
    return f"{t.term('metric', metric.name)} {'↑' if metric.higher_is_better else '↓'}"


def _estimate(label: str, found: Difference, comparison: Comparison) -> Estimate:
    value, low, high = (end * found.metric.scale for end in (found.delta, *found.interval))
    return Estimate(
        label, value, low, high, found.verdict if found is comparison.differences[0] else "unjudged"
    )


def write_page(path: Path, template: str, t: Strings, scripts: Sequence[str], **values: object) -> None:
    script = _assets(scripts)
    page = _environment().get_template(template)
    pieces = page.generate(
        t=t,
        version=__version__,
        style=_assets(["page.css", "charts.css", "samples.css", "verdict.css", "why.css"]),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        **values,
    )
    with create(path) as file:
        file.writelines(pieces)


def _assets(names: Sequence[str]) -> str:
    folder = files("ocrlab.report") / "assets"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("ocrlab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # a template is rendered once, so folding its constants only costs time
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    wording = (
        advice,
        cost_columns,
        cost_text,
        gap_sentence,
        notes_of,
        settings_of,
        shown_entries,
        slice_sentence,
    )
    environment.globals |= {function.__name__: function for function in (*wording, excerpt, setting_text)}
    environment.filters |= {
        "points": numbers.points,
        "signed": lambda value, metric: numbers.signed(value, metric).replace("-", "−"),
        "count": numbers.count,
        "seconds": numbers.seconds,
        "code_point": lambda character: f"U+{ord(character):04X}",
        "p_value": numbers.p_value,
    }
    return environment
