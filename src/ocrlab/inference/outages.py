"""Finds outages that no single reply shows. The answers that they put in doubt are asked for again."""

import re
from collections import Counter, deque
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

from ocrlab.backends.base import Outage
from ocrlab.inference.job import Job, Query, change_of
from ocrlab.inference.store import RETRIED, Review, Store
from ocrlab.inference.worker import Pool, reads_warm_up
from ocrlab.records import Answer

STREAK = 5
LONG_STREAK = 20  # a streak that has passed a check is checked again after so many more answers
_VARIED = 3  # so many different texts show that the answers follow the images
# A gateway's error is a sentence of a few words, in which only a request's id or a time changes.
_SENTENCE, _LONGEST_ERROR, _DIGIT = 3, 500, re.compile(r"\d")
_GUARD_ENDED = "\0repeat guard"  # a symptom that is no answer's text


class IdentityWatch:
    """Asks the server for its digest from time to time, and at the end, since replies carry none."""

    def __init__(self, job: Job, pool: Pool, store: Store) -> None:
        self._job, self._pool, self._store = job, pool, store
        self._unconfirmed: list[str] = []
        self._checked_at = monotonic()

    def note(self, key: str) -> None:
        self._unconfirmed.append(key)
        if monotonic() - self._checked_at >= self._job.live_model.recheck_seconds:
            self.confirm()

    def confirm(self) -> None:
        if not self._unconfirmed:
            return
        change = None
        with suppress(Outage):  # the requests themselves will tell if the server is gone
            changes = [change_of(self._job.request.identity, live) for live in self._pool.identities()]
            change = next(filter(None, changes), None)
            if change:
                self._store.withdraw(self._unconfirmed, change)
            self._unconfirmed = []
        self._checked_at = monotonic()
        if change:
            raise Outage(f"{change} in mid-run. The answers since the last check are set aside.")


class FailureWatch:
    """Finds a streak of failed samples, in the order of asking, since slow failures end together."""

    def __init__(self, job: Job, asked: list[str], store: Store) -> None:
        self._job, self._store = job, store
        self._length = min(STREAK, len(set(job.keys)))
        # Failures that `ocrlab retry` reopened come one after another, and may well fail again.
        retried = {
            key
            for key, attempts in store.attempts(asked).items()
            if any(attempt.withdrawn == RETRIED and attempt.error is not None for attempt in attempts)
        }
        watched = [] if _is_accepted(job, store) else asked
        self._places = {key: place for place, key in enumerate(watched) if key not in retried}
        self._failed: dict[int, str] = {}
        self._found = False

    def note(self, key: str, error: str) -> str | None:
        """Takes a stored failure, and says why the run must stop if it completes a streak."""
        if not (length := self._join(key)):
            return None
        self._found = True
        return _ask_a_person(
            self._job, self._store, f"{length} samples in a row failed, the last with: {error}"
        )

    def note_unanswered(self, key: str) -> None:
        """Takes a request that was in flight when a streak was found, and may link it to further failures."""
        if self._found:
            self._join(key)

    def _join(self, key: str) -> int:
        """Withdraws the streak that this sample is in, and returns its length; 0 if there is none."""
        if (place := self._places.get(key)) is None:
            return 0
        self._failed[place] = key
        first = last = place
        while first - 1 in self._failed:
            first -= 1
        while last + 1 in self._failed:
            last += 1
        streak = [self._failed[neighbour] for neighbour in range(first, last + 1)]
        if len(streak) < self._length:
            return 0
        self._store.withdraw(streak, "a streak of failures")
        return len(streak)


class _Seen(NamedTuple):
    key: str
    symptom: str
    complete: bool  # it has text, and the model itself ended it
    started: float
    ended: float


class _Recent:
    """Holds one machine's latest answers since its last check, and the streak that they end in."""

    def __init__(self, first_warm_up: Answer, slots: int) -> None:
        self.first_warm_up = first_warm_up
        self.streak: list[_Seen] = []
        self.due = STREAK  # the length at which the streak is checked
        self.has_read = False  # whether it has given a sound answer in this run
        self._answers: deque[_Seen] = deque()
        self._most = 2 * (LONG_STREAK + slots)
        self._symptoms = Counter([_symptom(first_warm_up)])

    def add(self, key: str, answer: Answer) -> None:
        started = answer.time or 0
        seen = _Seen(key, _symptom(answer), _is_complete(answer), started, started + (answer.latency or 0))
        self._answers.append(seen)
        self._symptoms[seen.symptom] += 1
        if len(self._answers) > self._most:
            oldest = self._answers.popleft()
            self.has_read |= self._is_sound(oldest)
            self._symptoms[oldest.symptom] -= 1
            if not self._symptoms[oldest.symptom]:
                del self._symptoms[oldest.symptom]
        if self.streak or not self._is_sound(seen):
            # A sound answer vouches only for those that had ended when it was asked for.
            sound = [it.started for it in self._answers if self._is_sound(it)]
            vouched_until = max(sound, default=0)
            self.streak = [it for it in self._answers if it.ended > vouched_until and not self._is_sound(it)]
            if sound:
                self.due = STREAK

    def has_sound_answer(self) -> bool:
        return self.has_read or any(map(self._is_sound, self._answers))

    def pass_check(self) -> None:
        self.has_read = self.has_sound_answer()
        self._answers.clear()
        self._symptoms = Counter({_symptom(self.first_warm_up), *(it.symptom for it in self.streak)})
        self.streak, self.due = [], LONG_STREAK

    def _is_sound(self, seen: _Seen) -> bool:
        return seen.complete and self._symptoms[seen.symptom] == 1


class StreakWatch:
    """Tells a server that has turned bad from a model whose answers are empty, cut off or all the same.

    The store lists the answers of a streak until it has passed a check, so a run that is killed or stopped
    before that leaves none of them to be scored.
    """

    def __init__(self, job: Job, pool: Pool, store: Store) -> None:
        self._job, self._pool, self._store = job, pool, store
        self._machines = [_Recent(warm_up, pool.slots) for warm_up in pool.first_warm_ups]
        self._unchecked: list[str] = []

    def note(self, machine: int, key: str, answer: Answer) -> None:
        if answer.error is None:
            self._machines[machine].add(key, answer)
            self._record()

    def check_long(self) -> str | None:
        """Checks the streaks that are long enough, and says why the run must stop, if it must."""
        for machine, recent in enumerate(self._machines):
            if len(recent.streak) >= recent.due and (stopped := self._check(machine, at_end=False)):
                return stopped
        return None

    def check_all(self) -> str | None:
        """Checks the streaks that the job ends in, however short."""
        for machine, recent in enumerate(self._machines):
            if recent.streak and (stopped := self._check(machine, at_end=True)):
                return stopped
        return None

    def _check(self, machine: int, at_end: bool) -> str | None:
        recent = self._machines[machine]
        length = len(recent.streak)
        said = f"The last {length} answers were" if length > 1 else "The last answer was"
        said += " empty, cut off or repeated"
        try:
            works = self._still_works(machine)
        except Outage as error:
            stopped = f"{said}, and will be asked for again: {error}"
        else:
            if not works and not at_end and length < LONG_STREAK:
                recent.due = LONG_STREAK  # a weak model may yet read something
                return None
            if (
                works
                or length < min(STREAK, len(set(self._job.keys)))
                or _is_accepted(self._job, self._store)
            ):
                recent.pass_check()
                self._record()
                return None
            reason = f"{said}, as was the warm-up's, and the model has read no image yet."
            stopped = _ask_a_person(self._job, self._store, reason)
        self._store.withdraw([it.key for it in recent.streak], "a streak in an outage")
        return stopped

    def _still_works(self, machine: int) -> bool:
        """Returns True if the model works, and False if nothing tells. Raises `Outage` if it is broken."""
        recent, warm_up = self._machines[machine], self._pool.check(machine)
        symptoms = {it.symptom for it in recent.streak}
        if reads_warm_up(warm_up) or _symptom(warm_up) not in symptoms or "thinking" in warm_up.flags:
            return True
        # The model never read the warm-up image, and now answers to it as it did to the streak.
        if _symptom(warm_up) != _symptom(recent.first_warm_up):
            raise Outage("it now answers so to the warm-up image too, and did not at the start.")
        if len(recent.streak) < STREAK and recent.has_sound_answer():
            return True
        if control := self._image_that_was_read(symptoms):
            outcome = self._pool.ask(machine, *control)
            if not outcome.answer or outcome.answer.error is not None or _symptom(outcome.answer) in symptoms:
                raise Outage(outcome.outage or "it no longer reads an image that it read before.")
            return True
        if len(symptoms - {"", _GUARD_ENDED}) >= _VARIED:
            return True
        # A program that always prints the same may be a baseline. A generating model never is.
        return _is_complete(warm_up) and not self._job.model.generative

    def _image_that_was_read(self, symptoms: set[str]) -> tuple[str, Query] | None:
        """Returns the key and query of an image whose stored answer is unlike the streak's."""
        names = {key: sample.id for sample, key in zip(self._job.samples, self._job.keys, strict=True)}
        keys = list(names)
        for start in range(0, len(keys), 100):  # the first ones usually have one
            for key, answer in self._store.find(keys[start : start + 100]).items():
                if _is_complete(answer) and _symptom(answer) not in symptoms:
                    return key, next(self._job.queries([names[key]]))[1]
        return None

    def _record(self) -> None:
        keys = [seen.key for recent in self._machines for seen in recent.streak]
        if keys != self._unchecked:
            self._unchecked = keys
            self._store.unchecked.set(self._job.request.signature, keys)


def _symptom(answer: Answer) -> str:
    """Returns what a broken server would repeat: the text less its ids, or an end by a loop's guard."""
    if _is_guard_ended(answer):
        return _GUARD_ENDED
    text = answer.text.strip()
    words = [word for word in text.split() if not _DIGIT.search(word)] if len(text) <= _LONGEST_ERROR else []
    return " ".join(words) if len(words) >= _SENTENCE else text


def _is_complete(answer: Answer) -> bool:
    return bool(answer.text.strip()) and not answer.truncated and not _is_guard_ended(answer)


def _is_guard_ended(answer: Answer) -> bool:
    return "repeat_guard" in answer.flags or "loop_cut" in answer.flags


def _is_accepted(job: Job, store: Store) -> bool:
    review = store.streaks.get(job.request.signature)
    return review is not None and review.approval is not None


def _ask_a_person(job: Job, store: Store, said: str) -> str:
    review = Review(job.benchmark, job.model_name, job.request.conditions, said=said)
    store.streaks.set(job.request.signature, review)
    return f"{said}\nIf the set-up is sound, `ocrlab approve --failures` lets such answers be scored."
