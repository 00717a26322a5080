"""Lays a ranking of commits and experiments out, for the terminal, Markdown, JSON and the report."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from ocrlab.analysis.compare import MODEL_CONDITIONS
from ocrlab.analysis.history import Entry, History, Ranking
from ocrlab.report.numbers import counted, points, signed
from ocrlab.report.strings import Strings
from ocrlab.report.summary import setting_text
from ocrlab.report.terminal import Heading, Passage, Quoted, TextTable, excerpts
from ocrlab.report.why import cost_columns, cost_text

_HEADS = {"latency": "s", "output_tokens": "tokens", "money_per_1000": "price"}
_SHARES = ("cut_off", "looping", "refused")


def settings_of(entry: Entry) -> list[str]:
    """Words each setting that differs from the baseline's. Another model's name stands for its weights."""
    words = []
    for change in entry.changes:
        if entry.model == entry.against or change.name not in {*MODEL_CONDITIONS, "tag"}:
            before, after = (setting_text(change.name, it) or "unset" for it in (change.a, change.b))
            shown = excerpts(before, after, width=20)[1] if len(after) > 20 else after
            words.append(f"{change.name.removeprefix('options.')}={shown}")
    return words


def advice(ranking: Ranking, t: Strings) -> str:
    """Says which run to keep: the best one, if it is the baseline's or is shown to beat it."""
    metric = ranking.metric
    base = next(entry for entry in ranking.entries if entry.is_baseline)
    top = next(it for it in ranking.entries if it.verdict != "other_data" and not it.other_rules)
    about = {"baseline": ranking.baseline, "metric": t.term("metric", metric.name)}
    if len(ranking.entries) == 1 or not base.interval or top.verdict == "untested":
        return ""
    if any(it.changes and all(_is_seed(one.name) for one in it.changes) for it in ranking.entries):
        return t("history.seeds")
    if top.value == base.value:
        is_passed = ranking.entries[0].value != base.value
        return t("history.keep_by_same_rules" if is_passed else "history.keep_baseline", **about)
    if not _has_one_model(ranking):
        about["baseline"] += f":{top.against}"
    run = top.name if _has_one_model(ranking) else f"{top.name}:{top.model}"
    about |= {"run": run, "delta": points(abs(top.delta or 0), metric)}
    if top.verdict != "better":
        return t("history.unclear", **about)
    settings = t("page.comma").join(settings_of(top)) or t("history.no_change")
    if top.against == base.model:
        return t("history.keep", **about, settings=settings)
    best, lead = f"{ranking.baseline}:{base.model}", points(abs(top.value - base.value), metric)
    return t("history.keep", **about, settings=settings) + t("history.over_best", best=best, lead=lead)


def _is_seed(name: str) -> bool:
    return name.rpartition(".")[2] == "seed"


def _has_one_model(ranking: Ranking) -> bool:
    return len({entry.model for entry in ranking.entries}) == 1


def shown_entries(ranking: Ranking) -> list[Entry]:
    """Drops the models that an experiment left as they were. Each experiment keeps at least one row."""
    seen = {entry.name for entry in ranking.entries if entry.verdict != "identical"}
    shown = []
    for entry in ranking.entries:
        if entry.verdict != "identical" or entry.name not in seen or entry.notices:
            shown.append(entry)
            seen.add(entry.name)
    return shown


def notes_of(ranking: Ranking, t: Strings) -> dict[str, list[Entry]]:
    """Maps each notice to the runs that it is about."""
    found = defaultdict(list)
    for entry in ranking.entries:
        for note in dict.fromkeys(map(t.notice, entry.notices)):
            found[note].append(entry)
    return found


def history_blocks(history: History) -> Iterator[Passage]:
    t = Strings("en")
    for ranking in history.rankings:
        title = ranking.benchmark + (f", {ranking.entries[0].model}" if _has_one_model(ranking) else "")
        size = f"{counted(ranking.samples, 'sample')}, " if ranking.samples else ""
        yield Heading(f"{title}: {size}out of 100, against {ranking.baseline}")
        if sentence := advice(ranking, t):
            yield sentence
        notes = notes_of(ranking, t)
        yield _table(ranking, [*notes.values()], t)
        if folded := len(ranking.entries) - len(shown_entries(ranking)):
            yield t("history.folded", count=folded)
        yield from (f"†{number} {note}" for number, note in enumerate(notes, 1))
    entries = [entry for ranking in history.rankings for entry in ranking.entries]
    if any(entry.cost for entry in entries):
        yield "s: a sample's median seconds. tokens: its mean output. price: of 1,000 samples."
        yield "c/l/r %: the answers that were cut off, looping or refused. Verdicts allow for all tests."
    if not all(entry.cost for entry in entries):
        yield t("history.from_git")
        yield t("history.fetch")
    if history.left_out:
        yield t("history.left_out", names=", ".join(history.left_out))


def _table(ranking: Ranking, noted: list[list[Entry]], t: Strings) -> TextTable:
    metric, known = ranking.metric, cost_columns([entry.cost for entry in ranking.entries])
    costs = [name for name in _HEADS if name in known]
    rows = []
    for place, entry in enumerate(shown_entries(ranking), 1):
        name = entry.name if _has_one_model(ranking) else f"{entry.name} {entry.model}"
        marks = [f"†{number}" for number, about in enumerate(noted, 1) if entry in about]
        score = points(entry.value, metric)
        if entry.interval:
            score += " [{:.1f}, {:.1f}]".format(*(end * metric.scale for end in entry.interval))
        shares = (
            "/".join(cost_text(entry.cost, it).removesuffix("%") for it in _SHARES) if entry.cost else "—"
        )
        rows.append(
            [
                place,
                " ".join([name, *marks]),
                score,
                "" if entry.delta is None else signed(entry.delta, metric),
                t.term("effects", entry.verdict),
                *(cost_text(entry.cost, name) for name in costs),
                *([shares] if known else []),
                Quoted(" ".join(settings_of(entry))),
            ]
        )
    heads = ["#", "run", metric.name, "Δ", "verdict", *map(_HEADS.__getitem__, costs)]
    heads += ["c/l/r %", "settings"] if known else ["settings"]
    return TextTable(heads, rows, "rlrrl" + "r" * (len(heads) - 6), wrapped=(1, len(heads) - 1))


def history_json(history: History) -> dict[str, Any]:
    rankings = [
        vars(ranking) | {"metric": ranking.metric.name, "entries": [*map(_entry_json, ranking.entries)]}
        for ranking in history.rankings
    ]
    return {"rankings": rankings, "left_out": history.left_out}


def _entry_json(entry: Entry) -> dict[str, Any]:
    names = "name", "commit", "model", "value", "interval", "against", "delta", "verdict"
    return {name: getattr(entry, name) for name in names} | {
        "delta_interval": entry.difference and entry.difference.interval,
        "p_holm": entry.difference and entry.difference.p_holm,
        "changes": [asdict(change) for change in entry.changes],
        "cost": entry.cost and asdict(entry.cost),
        "notices": [notice.text() for notice in entry.notices],
    }
