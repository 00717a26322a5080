"""Which prediction belongs to which sample."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from ocrlab.data.formats.folder import stem, text_files
from ocrlab.records import Sample

_Chosen = tuple[list[str | None], int]  # each sample's prediction, and how many are left over


def match_rows(samples: Sequence[Sample], names: Collection[str], problems: list[str]) -> _Chosen:
    keyed = defaultdict(list)
    bare_labels = all(stem(sample.id) == sample.id for sample in samples)
    for name in names:
        keyed[stem(name) if bare_labels else name].append(name)
    chosen = _match(samples, keyed, problems)
    return chosen, len(set(names).difference(chosen))


def match_files(
    samples: Sequence[Sample],
    names: Collection[str],
    problems: list[str],
    preferred: Callable[[str], list[str]] | None,
) -> _Chosen:
    keyed = text_files(names)
    every_text = {name for files in keyed.values() for name in files}
    for sample in samples if preferred else ():
        if preferred and (found := [name for name in preferred(sample.id) if name in names]):
            keyed[sample.id] = found[:1]
    chosen = _match(samples, keyed, problems)
    return chosen, len(every_text.difference(chosen))


def _match(
    samples: Sequence[Sample], keyed: Mapping[str, list[str]], problems: list[str]
) -> list[str | None]:
    def look_up(find: Callable[[str], list[str] | None]) -> list[list[str]]:
        return [find(sample.id) or find(stem(sample.id)) or [] for sample in samples]

    found = look_up(keyed.get)
    # Only when nothing matches as written: else a surplus `old/1.jpg` would answer for a missing `1.jpg`.
    if not any(found):
        found = look_up(_by_tail(keyed))
    # To Windows, `A.JPG` is `a.jpg`.
    taken = {name for names in found for name in names}
    folded: dict[str, list[str]] = defaultdict(list)
    for key, names in keyed.items():
        if taken.isdisjoint(names):
            folded[key.casefold()] += names
    by_case = look_up(lambda name: folded.get(name.casefold())) if folded else found
    found = [names or others for names, others in zip(found, by_case, strict=True)]
    owners: dict[str, str] = {}
    for sample, names in zip(samples, found, strict=True):
        if len(names) > 1:
            problems.append(f"both {names[0]} and {names[1]} fit {sample.id}. Keep one")
        elif names and (owner := owners.setdefault(names[0], sample.id)) != sample.id:
            problems.append(f"{names[0]} fits both {owner} and {sample.id}. Use the labels' whole names")
    return [names[0] if names else None for names in found]


def _by_tail(keyed: Mapping[str, list[str]]) -> Callable[[str], list[str]]:
    """Finds names that differ only in leading folders, such as `/scans/images/1.jpg` and `images/1.jpg`."""
    longer: dict[str, list[str]] = defaultdict(list)
    for key, names in keyed.items():
        for tail in _tails(key):
            longer[tail] += names
    return lambda name: longer.get(name) or next((keyed[tail] for tail in _tails(name) if tail in keyed), [])


def _tails(name: str) -> Iterator[str]:
    while name := name.partition("/")[2]:
        yield name
