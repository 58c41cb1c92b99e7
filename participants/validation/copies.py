"""The check `copies`: a second copy of someone's trials that was sorted, cleaned or saved in another way.

Any task can be checked, as a table of `answers` with one row a trial:

    who         a name for the data set
    kind        an integer that stands for what was shown
    size        a measured part of what was shown, which a copy may have rounded
    answer      0 or 1
    time        in ms, or NaN
    visit       a number, or NaN
    is_ordered  false for trials from a table of counts
    file, row

Equal displays are no evidence, since many programs show one list again. Without times, the evidence is that answers
agree more than this person's do when one display comes twice.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc

from participants.validation.repeats import MIN_RUN, RepeatedRun, count_matching, find_runs, is_timed

_MAX_CHANCE = 1e-6  # of a match within a file, or between sessions that are numbered as different
_MAX_FALSE_ALARM_RATE = 0.01  # of a whole reading, over all its pairs of files
_MIN_COPY_AGREEMENT = 0.98  # a copy may have had a few answers corrected
_SIZE_SPAN = 1000  # more than any size


def row_hashes(columns: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_pandas_object(columns, index=False).to_numpy()


def _compute_rates(display: np.ndarray, answer: np.ndarray) -> np.ndarray:
    """Return, for each trial, how often its display is answered with 1."""
    codes = pd.factorize(display)[0]
    return (np.bincount(codes, answer) / np.bincount(codes))[codes]


def _compute_agreement(rate: np.ndarray) -> np.ndarray:
    """Return how often a display with each `rate` would be answered twice alike."""
    return rate**2 + (1 - rate) ** 2


@dataclass
class _File:
    """One person's trials in one file."""

    name: str
    kind: np.ndarray
    size: np.ndarray
    answer: np.ndarray
    time: np.ndarray
    visit: np.ndarray
    is_ordered: np.ndarray

    def __len__(self) -> int:
        return len(self.kind)

    @cached_property
    def visits(self) -> set[float]:
        return set(pd.unique(self.visit[~np.isnan(self.visit)]))

    @cached_property
    def display(self) -> np.ndarray:
        return pd.factorize(self.kind * _SIZE_SPAN + self.size)[0]

    @cached_property
    def rate(self) -> np.ndarray:
        return _compute_rates(self.display, self.answer)

    @cached_property
    def event(self) -> np.ndarray:
        """What was shown and answered, but for the size."""
        return 2 * self.kind + self.answer

    @cached_property
    def fingerprint(self) -> bytes:
        """The same for the same answers and times, in any order."""
        timed_answers = 2 * np.nan_to_num(self.time).round() + self.answer
        return np.sort(timed_answers).tobytes() + np.sort(self.size.round()).tobytes()

    def count_timed_displays(self, *, shuffled: bool = False) -> Counter[complex]:
        """Return how often each display has each response time, or would if the times were shuffled."""
        time = np.random.default_rng(0).permutation(self.time) if shuffled else self.time
        keys = self.kind * _SIZE_SPAN + self.size.round() + 1j * time.round()
        return Counter(keys[~np.isnan(keys)].tolist())

    @cached_property
    def rounding_error(self) -> float:
        """How far its sizes may be from those that they were rounded from."""
        digits = next((digits for digits in range(6) if np.allclose(self.size, self.size.round(digits), 0, 1e-7)), 5)
        return 0.501 * 10.0**-digits


def find_copies(answers: pd.DataFrame) -> str | None:
    files_by_dataset = {
        str(label): _split_files(rows) for label, rows in answers.groupby("who", sort=False, observed=True)
    }
    return find_repeated_run(answers) or _find_copy_in_file(files_by_dataset) or _find_copied_file(files_by_dataset)


def _split_files(answers: pd.DataFrame) -> list[_File]:
    columns = [
        pd.factorize(answers["kind"])[0],
        answers["size"].to_numpy(),
        answers["answer"].to_numpy(int),
        *(answers[name].to_numpy() for name in ("time", "visit", "is_ordered")),
    ]
    return [
        _File(str(name), *(values[rows] for values in columns))
        for name, rows in answers.groupby("file", sort=False).indices.items()
    ]


def find_repeated_run(answers: pd.DataFrame) -> str | None:
    """Look for a stretch that repeats another in its displays, answers and times, whatever its other columns say."""
    answers = answers[answers["is_ordered"]]
    displays = row_hashes(answers[["kind", "size"]].round(6))
    trials = 3 * displays + row_hashes(answers[["answer", "time"]].round())
    answer = answers["answer"].to_numpy(float)
    time = answers["time"].to_numpy(float)
    for rows in answers.groupby("who", sort=False, observed=True).indices.values():
        arrays = (trials[rows], displays[rows], answer[rows])
        for run in find_runs(arrays[0]):
            if is_timed(time[rows[run.start : run.stop]]) or _compute_run_chance(run, *arrays) < _MAX_CHANCE:
                middle = (run.start + run.stop) // 2  # its ends may match across two files by chance
                copy = answers.iloc[rows[middle]]
                original = answers.iloc[rows[middle - run.lag]]
                return (
                    f"{copy['file']}, around row {copy['row']}, repeats {run.stop - run.start} trials of {copy['who']} "
                    f"in {original['file']}, around row {original['row']}. They would count twice, so remove one copy."
                )
    return None


def _compute_run_chance(run: RepeatedRun, trials: np.ndarray, displays: np.ndarray, answer: np.ndarray) -> float:
    """Return the chance of so long a run anywhere, if its displays were shown again.

    Where the displays go on matching past the run's ends, they were, and the answers there show how often they agree.
    """
    start, stop, lag = run
    before = count_matching(displays[:start][::-1], displays[: start - lag][::-1])
    after = count_matching(displays[stop:], displays[stop - lag :])
    around = np.r_[start - before : start, stop : stop + after]
    observed_agreement = np.sum(trials[around] == trials[around - lag]) / (len(around) + 1)
    agreement = _compute_agreement(_compute_rates(displays[start:stop], answer[start:stop]))
    return float(len(trials) * np.prod(np.maximum(agreement, observed_agreement)))


def _find_copy_in_file(files_by_dataset: dict[str, list[_File]]) -> str | None:
    owners: dict[bytes, tuple[str, str]] = {}
    for label, files in files_by_dataset.items():
        for file in files:
            if _has_doubles(file):
                return f"{file.name} holds trials of {label} twice. Remove the second copy."
            owner, owner_file = owners.setdefault(file.fingerprint, (label, file.name))
            if is_timed(file.time) and owner != label:
                return f"{label} in {file.name} has the very trials of {owner} in {owner_file}. Remove one."
    return None


def _has_doubles(file: _File) -> bool:
    """Return whether a second copy has been sorted in among the first."""
    if is_timed(file.time):
        observed = file.count_timed_displays()
        shuffled = file.count_timed_displays(shuffled=True)
        repeat_count, chance_count = (counts.total() - len(counts) for counts in (observed, shuffled))
        is_multiple = len(observed) >= MIN_RUN and math.gcd(*observed.values()) > 1
        return is_multiple or repeat_count >= 2 * chance_count + MIN_RUN
    blocks = np.cumsum(np.diff(file.display, prepend=file.display[0]) != 0)  # of consecutive equal displays
    return min(_compute_multiple_chance(file, groups) for groups in (file.display, blocks)) < _MAX_CHANCE


def _compute_multiple_chance(file: _File, groups: np.ndarray) -> float:
    """Return the chance that every group's count of each answer has the common divisor that it has."""
    divisor = math.gcd(*np.bincount(2 * groups + file.answer))
    if divisor == 1:
        return 1
    sizes = np.bincount(groups)
    rate = np.bincount(groups, file.rate) / sizes
    roots_of_unity = np.exp(2j * np.pi * np.arange(divisor) / divisor)[:, None]
    return float(np.prod(((1 - rate + rate * roots_of_unity) ** sizes).mean(axis=0).real))


def _find_copied_file(files_by_dataset: dict[str, list[_File]]) -> str | None:
    chances: dict[tuple[str, ...], list[float]] = defaultdict(list)
    separate_visits = set()
    for files in files_by_dataset.values():
        for pair in combinations(files, 2):
            smaller, larger = sorted(pair, key=len)
            names = tuple(sorted(file.name for file in pair))
            chances[names].append(_compute_overlap_chance(larger, smaller))
            if smaller.visits and larger.visits and smaller.visits.isdisjoint(larger.visits):
                separate_visits.add(names)
    corrected_rate = _MAX_FALSE_ALARM_RATE / max(sum(map(len, chances.values())), 1)
    for names, values in chances.items():
        limit = min(_MAX_CHANCE, corrected_rate) if names in separate_visits else corrected_rate
        if min(values) < limit or (max(values) <= 1 and np.prod(values) < limit):
            return f"{names[0]} and {names[1]} hold the same trials, which would count twice. Remove or omit one."
    return None


def _compute_overlap_chance(larger: _File, smaller: _File) -> float:
    """Return how often two sessions would be as alike as these files are, or infinity if they do not overlap."""
    if is_timed(larger.time) and is_timed(smaller.time):
        return 0 if _have_shared_times(larger, smaller) else _compute_containment_chance(larger, smaller)
    return 0 if _have_shared_answers(larger, smaller) else _compute_containment_chance(larger, smaller)


def _have_shared_answers(first: _File, second: _File) -> bool:
    """Return whether the displays that each file has once are answered alike far beyond the person's consistency."""
    first_answers, second_answers = (
        pd.Series(file.answer, file.kind * _SIZE_SPAN + file.size.round(4)).sort_index() for file in (first, second)
    )
    is_repeated = first_answers.index.duplicated(keep=False)
    unique_answers = first_answers[~is_repeated]
    is_alike = (unique_answers - second_answers[~second_answers.index.duplicated(keep=False)]).dropna() == 0
    if len(is_alike) < MIN_RUN or is_alike.mean() < _MIN_COPY_AGREEMENT or not is_repeated.any():
        return False
    # Consistency is measured on equal displays and on the most similar ones, and the higher counts.
    on_equal = _compute_agreement(first.rate[np.bincount(first.display)[first.display] > 1]).mean()
    on_similar = np.mean(np.diff(unique_answers) == 0)
    return bool(bdtrc(is_alike.sum() - 1, len(is_alike), max(on_equal, on_similar)) < _MAX_CHANCE)


def _compute_containment_chance(larger: _File, smaller: _File) -> float:
    """Return how often a second session would have only trials of `larger`, or infinity if `smaller` has others."""
    tolerance = max(larger.rounding_error, smaller.rounding_error)
    larger_keys, smaller_keys = (file.event * _SIZE_SPAN + file.size for file in (larger, smaller))
    order = np.argsort(larger_keys)
    larger_keys = larger_keys[order]
    smaller_keys = np.sort(smaller_keys)
    # Each trial takes the first match that no earlier one has taken.
    steps = np.arange(len(smaller))
    match = steps + np.maximum.accumulate(np.searchsorted(larger_keys, smaller_keys - tolerance) - steps)
    if match[-1] >= len(larger) or (larger_keys[match] > smaller_keys + tolerance).any():
        return np.inf

    trial_counts = np.bincount(larger.display)
    yes_counts = np.bincount(larger.display, larger.answer).astype(int)
    matched_counts = np.bincount(larger.display[order[match]], minlength=len(trial_counts))
    rate = yes_counts / trial_counts
    min_yes = matched_counts - (trial_counts - yes_counts)
    max_yes = np.minimum(yes_counts, matched_counts)
    too_few = np.where(min_yes > 0, bdtr(np.maximum(min_yes - 1, 0), matched_counts, rate), 0)
    chance = np.prod(bdtr(max_yes, matched_counts, rate) - too_few)
    remaining = iter(larger.event.tolist())
    if larger.is_ordered.all() and smaller.is_ordered.all() and all(event in remaining for event in smaller.event):
        agreement = _compute_agreement(smaller.rate).mean()
        chance = min(chance, bdtrc(len(smaller) - 1, len(larger), agreement))
    return float(min(chance, 1))


def _have_shared_times(first: _File, second: _File) -> bool:
    """Return whether far more trials agree in display and response time than would in two sessions."""
    first_counts = first.count_timed_displays()
    second_counts = second.count_timed_displays()
    match_count, if_replayed = (
        sum(count * other.get(key, 0) for key, count in first_counts.items())
        for other in (second_counts, second.count_timed_displays(shuffled=True))
    )
    within = sum(count * (count - 1) for counts in (first_counts, second_counts) for count in counts.values())
    if_resampled = within * len(first) * len(second) / (len(first) ** 2 + len(second) ** 2)
    return bool(match_count >= 2 * max(if_replayed, if_resampled) + MIN_RUN)
