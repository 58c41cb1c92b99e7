"""Signs that a run went badly. The same test watches a visit, and reads a stored run."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from participants.study.person import Person
from participants.study.runs import Run
from participants.tables import Table
from stimuli.settings import StudySettings

REVERSED, CHANCE = "reversed", "chance"
# Answers are correlated with the signal over the last trials. The paper's people average 0.41, and never pass these.
_SHORTEST, _LONGEST = 16, 160
_REVERSED_Z = -3.0
_CHANCE_CORRELATION = 0.05
# column -> what it says of a trial, and the share and number of trials that a good run may have
_DISTURBANCES = {
    "paused": ("had a reminder, a pause or another window in front", 0.1, 2),
    "dropped_frames": ("had a dropped frame", 0.1, 2),
    "markers_lost": ("lack a marker", 0, 0),
}


@dataclass(frozen=True)
class Concern:
    run: Run
    kind: str
    text: str

    def __str__(self) -> str:
        return f"{self.run.name}: {self.text}."


def _first_lapse(signals: np.ndarray, responses: np.ndarray, start: int = 0) -> tuple[str, int, int] | None:
    """The first stretch that is plainly reversed or at chance: which, and its first and last index.

    Stretches that end before the trial `start` are not looked at.
    """
    (index,) = np.nonzero(~np.isnan(signals))
    x, y = signals[index], responses[index]
    totals = np.pad(np.cumsum([x, y, x * x, y * y, x * y], axis=1), ((0, 0), (_LONGEST + 1, 0)))
    ends, lengths = np.arange(start + 1, len(x) + 1)[:, None], np.arange(_SHORTEST, _LONGEST + 1)
    earlier = sliding_window_view(totals, _LONGEST + 1, axis=1)[:, start + 1 :, ::-1]  # sums x ends x trials before
    mx, my, xx, yy, xy = (earlier[..., :1] - earlier[..., _SHORTEST:]) / lengths
    spread = np.sqrt(np.maximum((xx - mx**2) * (yy - my**2), 1e-12))  # one key throughout correlates with nothing
    correlation = np.where(lengths <= ends, (xy - mx * my) / spread, np.inf)
    z = correlation * np.sqrt(lengths)
    reversed_, chance = z.min(axis=1) < _REVERSED_Z, correlation[:, -1] < _CHANCE_CORRELATION
    for end in np.flatnonzero(reversed_ | chance)[:1]:
        length = lengths[z[end].argmin()] if reversed_[end] else _LONGEST
        return REVERSED if reversed_[end] else CHANCE, int(index[start + end + 1 - length]), int(index[start + end])
    return None


class Watch:
    """Follows a run as it is recorded."""

    def __init__(self, settings: StudySettings, task: str) -> None:
        self._settings, self._task = settings, task
        self._recent: deque[tuple[float, float]] = deque(maxlen=_LONGEST)

    def lapse_after(self, trial: Mapping[str, Any]) -> str | None:
        """`REVERSED` or `CHANCE`, if this trial makes that plain."""
        if np.isnan(signal := float(self._settings.signal(self._task, trial.__getitem__))):
            return None
        self._recent.append((signal, trial["response"]))
        signals, responses = np.transpose(self._recent)
        found = _first_lapse(signals, responses, len(signals) - 1)
        return found[0] if found else None


def _lapses(person: Person, run: Run, table: Table) -> list[Concern]:
    places, responses = table.numbers("trial").astype(int), table.numbers("response")
    signals = person.settings.signal(run.part.task, table.numbers)
    spans: dict[str, tuple[int, int]] = {}
    while found := _first_lapse(signals, responses):
        kind, first, last = found
        spans[kind] = spans.get(kind, (places[first],))[0], places[last]
        signals[: last + 1] = np.nan
    looks = {REVERSED: "the keys look reversed", CHANCE: "the answers look like guesses"}
    return [Concern(run, kind, f"{looks[kind]} in about trials {a}-{b}") for kind, (a, b) in spans.items()]


def concerns_of(person: Person, visit: int | None = None) -> list[Concern]:
    """In the trials that count, so voiding those that are named clears them."""
    found = []
    edited_ids = {run.id for run in person.edited_runs}  # their cells may hold anything
    for run in (run for run in person.runs if run.places and visit in (None, run.visit) and run.id not in edited_ids):
        table = run.table()
        found += _lapses(person, run, table)
        for column, (what, share, number) in _DISTURBANCES.items():
            if column in table and (n := np.count_nonzero(table.numbers(column))) > max(share * len(table), number):
                found.append(Concern(run, column, f"{n} of {len(table)} trials {what}"))
    return found
