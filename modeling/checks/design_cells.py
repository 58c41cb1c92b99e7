"""The cells of a design, within which response rates are computed before they are averaged.

Where a participant's bias follows a factor, pooling over it distorts d′. If the factor also sets the change rate,
change and no-change trials come from different cells, and even hits minus false alarms is wrong.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from participants.other_columns import other_columns
from participants.trial_table import KEYS

_DEPENDENCE_P = 0.001  # a rate is taken to depend on a column below this p
_MIN_BLOCK_LENGTH = 10  # the mean number of consecutive trials that share a blocked column's value


def list_blocked_columns(trials: pd.DataFrame) -> list[str]:
    """Return the lab's columns that keep one value over long runs of trials, those with the fewest values first."""
    names = [name for name in other_columns(trials) if trials[name].nunique() > 1]
    run_counts = {name: np.count_nonzero(np.diff(pd.factorize(trials[name])[0])) + 1 for name in names}
    blocked = [name for name in names if run_counts[name] * _MIN_BLOCK_LENGTH <= len(trials)]
    return sorted(blocked, key=lambda name: trials[name].nunique())


def assign_cells(trials: pd.DataFrame, factors: Sequence[str], blocks: Sequence[str]) -> tuple[pd.Series, list[str]]:
    """Return each trial's cell, and the columns that divide the cells.

    A cell has one participant, condition, set size and kind of probe. Small cells bias d′, so a column divides them
    further only where pooling would do harm: if the change rate depends on it, or for one of the `factors`, if the
    responses do. Most trials must stay in cells that have both change and no-change trials.
    """
    is_change = trials["target"] > 0
    is_probed = trials["probed"].notna() if "probed" in trials else pd.Series(False, trials.index)
    cells = trials.groupby([*KEYS, "set_size", is_probed]).ngroup()
    dividing_names = []
    for name in dict.fromkeys([*factors, *blocks]):
        divided = trials.groupby([cells, name], dropna=False).ngroup()
        p = _test_dependence(is_change, cells, divided)
        if name in factors:
            p = min(p, _test_dependence(trials["response"], 2 * cells + is_change, 2 * divided + is_change))
        if p < _DEPENDENCE_P and (is_change.groupby(divided).transform("nunique") > 1).mean() > 0.5:
            cells = divided
            dividing_names.append(name)
    return cells, dividing_names


def _test_dependence(outcome: pd.Series, cells: pd.Series, divided: pd.Series) -> float:
    """Return the p of Pearson's test that a binary `outcome` has one rate in all the divisions of each cell."""
    expected = outcome.groupby(cells).transform("mean")
    deviations = outcome.groupby(divided).transform("mean") - expected
    degrees_of_freedom = divided.nunique() - cells.nunique()
    statistic = (deviations**2 / (expected * (1 - expected))).sum()
    return float(chdtrc(degrees_of_freedom, statistic)) if degrees_of_freedom else 1.0


def compute_cell_rates(trials: pd.DataFrame, cells: pd.Series, is_counted: pd.Series) -> pd.DataFrame:
    """Return, for each cell, the number `n` of counted trials and the `rate` of "change" responses on them."""
    return trials["response"].where(is_counted).groupby(cells).agg(rate="mean", n="count")


def average_cells(values: pd.DataFrame, cells: pd.Series, keys: Sequence[pd.Series]) -> pd.DataFrame:
    """Average `values`, which have a row for each cell, by `keys`. A cell counts by its trials, unless it is NaN."""
    return values.reindex(cells).set_axis(cells.index).groupby(list(keys)).mean()
