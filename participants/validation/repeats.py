"""Finding runs of trials that repeat earlier ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

MIN_RUN = 20
_MIN_DISTINCT = 10


class RepeatedRun(NamedTuple):
    start: int
    stop: int
    lag: int  # how many rows before it the original is


def find_runs(rows: np.ndarray) -> Iterator[RepeatedRun]:
    """Yield each run that equals an earlier one. `rows` holds a hash of each trial.

    Sorted or near-constant data match by chance, so a run needs many distinct rows.
    """
    if len(rows) < 2 * MIN_RUN:
        return
    multipliers = np.random.default_rng(0).integers(1, 2**63, MIN_RUN, dtype=np.uint64) | np.uint64(1)
    codes, _ = pd.factorize(np.lib.stride_tricks.sliding_window_view(rows, MIN_RUN) @ multipliers)
    lags = np.arange(len(codes)) - np.unique(codes, return_index=True)[1][codes]
    stop = 0
    for start in np.flatnonzero(lags >= MIN_RUN).tolist():
        if start < stop:
            continue
        lag = int(lags[start])
        stop = start + count_matching(rows[start:], rows[start - lag :])
        if len(np.unique(rows[start:stop])) >= _MIN_DISTINCT:
            yield RepeatedRun(start, stop, lag)


def find_exact_repeats(rows: np.ndarray, times: np.ndarray) -> list[RepeatedRun]:
    """Return the runs whose response times repeat too, which no participant can do. Only these may be dropped.

    Where rows next to a run repeat as well, the copy was edited and its extent is unknown. None is returned then,
    and the check `copies` questions it.
    """
    runs = [run for run in find_runs(rows) if is_timed(times[run.start : run.stop])]
    if not runs:
        return []
    is_unexplained = pd.Series(rows).duplicated().to_numpy(copy=True)
    for run in runs:
        is_unexplained[run.start : run.stop] = False
    for run in runs:
        neighbours = (is_unexplained[run.start - 2 : run.start], is_unexplained[run.stop : run.stop + 2])
        if any(pair.sum() == 2 for pair in neighbours):
            return []
    return runs


def count_matching(first: np.ndarray, second: np.ndarray) -> int:
    """Return how many leading values two arrays share."""
    size = 256
    limit = min(len(first), len(second))
    while size < limit and np.array_equal(first[:size], second[:size]):
        size *= 2
    size = min(size, limit)
    return int(np.append(first[:size] != second[:size], True).argmax())


def is_timed(times: np.ndarray) -> bool:
    """Return whether there are response times that could not repeat by chance."""
    return len(pd.unique(times[~np.isnan(times)])) >= _MIN_DISTINCT
