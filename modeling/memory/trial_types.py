"""Sorting choices by their two ages into types, each with enough trials for an error rate."""

import numpy as np
import pandas as pd

from modeling.core.arrays import Floats, Integers

FEWEST_TRIALS = 40
_MOST_LEVELS = 12  # of either age


def _pooled(ages: Floats, fewest: int) -> Integers:
    """A number for each age. Rare ones share it with the next older, and the oldest with the last that has enough."""
    _, level, counts = np.unique(ages, return_inverse=True, return_counts=True)
    groups, group, gathered = [], 0, 0
    for count in counts:
        groups.append(group)
        group, gathered = (group + 1, 0) if gathered + count >= fewest else (group, gathered + count)
    if group > _MOST_LEVELS:
        return _pooled(ages, fewest + fewest // 2)
    return np.minimum(groups, max(group - 1, 0)).astype(np.int64)[level]


def trial_types(distractor: Floats, target: Floats, fewest: int = FEWEST_TRIALS) -> Integers:
    """Each trial's type, from 0. A pair of ages with `fewest` trials is its own type, unless that makes too many."""
    types, rows_of = np.zeros(len(target), np.int64), _pooled(distractor, fewest)
    n_types = 0
    for rows in (rows_of == group for group in np.unique(rows_of)):
        types[rows] = n_types + _pooled(target[rows], fewest)
        n_types = int(types.max()) + 1
    return types


def ages_of_types(distractor: Floats, target: Floats, types: Integers) -> pd.DataFrame:
    """Each type's least `distractor_age` and `target_age`, its greatest, and its `mean_target_age`."""
    ages = pd.DataFrame({"distractor": distractor, "target": target}).astype(np.int64)
    distractors, targets = (ages[name].groupby(types) for name in ages)
    # Types whose distractors were pooled get one range: none starts above the least of a later type, or ends below one.
    least = distractors.min()[::-1].cummin()[::-1]
    group = (least > distractors.max().cummax().shift(fill_value=0)).cumsum()
    return pd.DataFrame(
        {
            "distractor_age": distractors.min().groupby(group).transform("min"),
            "target_age": targets.min(),
            "oldest_distractor": distractors.max().groupby(group).transform("max"),
            "oldest_target": targets.max(),
            "mean_target_age": targets.mean(),
        }
    )


def span(youngest: float, oldest: float) -> str:
    return f"{youngest:g}" if youngest == oldest else f"{youngest:g}–{oldest:g}"
