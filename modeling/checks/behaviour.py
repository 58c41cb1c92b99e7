"""Statistics of the responses themselves, with no model."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from modeling.checks.design_cells import assign_cells, average_cells, compute_cell_rates, list_blocked_columns
from participants.other_columns import MAX_VALUES, constant_within, other_columns, splitting_columns
from participants.reliabilities import MAX_LEVELS, SCALE, TARGET_LEVEL
from participants.trial_table import KEYS, answered_trials, change_sizes, dataset_rows

MEASURES = {
    "change": "Proportion “change”",
    "false_alarms": "False alarms",
    "hits": "Hits",
    "hits_low": "Hits, low-reliability item",
    "hits_high": "Hits, high-reliability item",
}
MEASURES |= {f"hits_{level + 1}": f"Hits, level {level + 1}" for level in range(MAX_LEVELS)}
_CHANGE_BINS = 6
FACTOR_LABELS = {
    "n_high": "Number of high-reliability items",
    "set_size": "Set size",
    TARGET_LEVEL: "Reliability of the tested item",
}
FAST_MS = 150
MAX_FLAGGED_SHARE = 0.05


def _has_many_levels(trials: pd.DataFrame) -> bool:
    return bool(SCALE in trials and trials[SCALE].notna().any())


def item_factors(trials: pd.DataFrame) -> list[str]:
    """What the displays vary: set size, and the tested item's level or else the number of high-reliability items."""
    by_level = _has_many_levels(trials) or ("probed" in trials and trials["probed"].notna().all())
    levels = trials[TARGET_LEVEL][trials[TARGET_LEVEL] > 0].nunique() if by_level else 0
    mixed = not by_level and (trials.groupby("set_size")["n_high"].nunique() > 1).any()
    varies = {"set_size": trials["set_size"].nunique() > 1, TARGET_LEVEL: levels > 1, "n_high": mixed}
    return [name for name, does in varies.items() if does]


def varying_factor(trials: pd.DataFrame) -> str:
    """What results are first split by."""
    return next(iter(item_factors(trials)), "set_size")


def further_factors(trials: pd.DataFrame) -> list[str]:
    """What else splits a person's trials: the displays' second factor, and a lab's own columns."""
    return [*item_factors(trials)[1:], *splitting_columns(trials, list(dataset_rows(trials).values()))]


def group_factors(trials: pd.DataFrame) -> list[str]:
    """A lab's columns that sort people into a few groups, none of them of one person."""
    people = list(trials.groupby("participant").indices.values())
    first = trials.iloc[[rows[0] for rows in people]]
    sizes = {name: first[name].value_counts() for name in constant_within(trials, people, other_columns(trials))}
    return [name for name, own in sizes.items() if 1 < len(own) <= MAX_VALUES and own.min() > 1]


def measure_rows(trials: pd.DataFrame, factor: str = "") -> dict[str, pd.Series]:
    """Which trials each measure counts. Hits are also split by reliability, unless the `factor` does that."""
    changed, high = trials["target"] > 0, trials["target_high"]
    rows = {"change": changed | ~changed, "false_alarms": ~changed, "hits": changed}
    if factor == TARGET_LEVEL:
        return rows
    if _has_many_levels(trials):
        levels = trials[TARGET_LEVEL].where(changed & trials[SCALE].notna(), 0)
        return rows | {f"hits_{level:.0f}": levels == level for level in np.unique(levels) if level}
    return rows | ({"hits_low": changed & ~high, "hits_high": high} if (changed & ~high).any() and high.any() else {})


def assign_design_cells(trials: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Return each trial's cell for measures that set hits against false alarms, and the columns that divide them."""
    candidates = [*splitting_columns(trials, list(dataset_rows(trials).values())), *item_factors(trials)]
    # In a whole display only a change has a level of reliability, so that cannot divide false alarms.
    factors = [name for name in candidates if name != "set_size" and (name != TARGET_LEVEL or trials[name].all())]
    return assign_cells(trials, factors, list_blocked_columns(trials))


def sensitivity(trials: pd.DataFrame) -> pd.DataFrame:
    """d′ and bias (c; positive towards "no change") for all changes, and by the changed item's reliability.

    Each is computed within the cells of the design, and then averaged. A d′ uses the false alarms of all a cell's
    no-change trials, but for probes of another reliability. To keep rates off 0 and 1, one response of each kind is
    added, shared between the change and no-change trials in proportion to their numbers.
    """
    trials = answered_trials(trials).reset_index(drop=True)
    rows, cells = measure_rows(trials), assign_design_cells(trials)[0]
    level = trials.get(TARGET_LEVEL, 0 * trials["target"])
    columns: dict[str, pd.Series] = {}
    for measure in [name for name in rows if name.startswith("hits")]:
        is_comparable = level.isin([0, *level[rows[measure]].unique()]) | (measure == "hits")
        hits = compute_cell_rates(trials, cells, rows[measure])
        alarms = compute_cell_rates(trials, cells, rows["false_alarms"] & is_comparable)
        added = 1 / (hits["n"] + alarms["n"])
        z_hits, z_alarms = (ndtri((rates["rate"] + added) / (1 + 2 * added)) for rates in (hits, alarms))
        suffix = measure.removeprefix("hits")
        columns |= {f"d_prime{suffix}": z_hits - z_alarms, f"bias{suffix}": -(z_hits + z_alarms) / 2}
    return average_cells(pd.DataFrame(columns), cells, [trials[key] for key in KEYS]).reset_index()


def capacity(trials: pd.DataFrame) -> pd.DataFrame:
    """`k` for each participant, condition and set size, with their `hits` and `false_alarms`.

    Each is computed within the cells of the design, such as blocks of one change rate, and then averaged.
    The `formula` is Cowan's for a single probe, and Pashler's for a whole display.
    """
    trials = answered_trials(trials).reset_index(drop=True)
    cells = assign_design_cells(trials)[0]
    is_single = trials["probed"].notna() if "probed" in trials else pd.Series(False, trials.index)
    rates = _compute_paired_rates(trials, cells)
    denominator = (1 - rates["false_alarms"]).mask(is_single.groupby(cells).first(), 1)
    fraction_held = (rates["hits"] - rates["false_alarms"]) / denominator.where(denominator > 0)
    rates["k"] = trials["set_size"].groupby(cells).first() * fraction_held
    formula = is_single.map({True: "Cowan", False: "Pashler"}).rename("formula")
    return average_cells(rates, cells, [*(trials[key] for key in (*KEYS, "set_size")), formula]).reset_index()


def _compute_paired_rates(trials: pd.DataFrame, cells: pd.Series) -> pd.DataFrame:
    """Return each cell's rates of `hits` and `false_alarms`, both NaN if it lacks either kind of trial."""
    is_change = trials["target"] > 0
    kinds = {"hits": is_change, "false_alarms": ~is_change}
    rates = pd.DataFrame({name: compute_cell_rates(trials, cells, rows)["rate"] for name, rows in kinds.items()})
    return rates.dropna().reindex(rates.index)


def data_quality(trials: pd.DataFrame) -> pd.DataFrame:
    """Accuracy, the shares of very fast responses and of trials with dropped frames, and `flags`.

    `balanced_accuracy` is the mean of the accuracies on change and on no-change trials, within the cells of the
    design. Guessing gives it 0.5 whatever the share of changes, so it decides who is near chance.
    """
    trials = answered_trials(trials).reset_index(drop=True)
    marks = pd.DataFrame({"accuracy": trials["response"] == (trials["target"] > 0)})
    if "rt_ms" in trials:
        marks["fast"] = (trials["rt_ms"] < FAST_MS).where(trials["rt_ms"].notna()).astype(float)
    if "dropped_frames" in trials:
        marks["dropped"] = (trials["dropped_frames"] > 0).where(trials["dropped_frames"].notna()).astype(float)
    groups = marks.groupby([trials[key] for key in KEYS])
    table = groups.mean()
    table.insert(0, "n_trials", groups.size())
    keys, cells = [trials[key] for key in KEYS], assign_design_cells(trials)[0]
    rates = average_cells(_compute_paired_rates(trials, cells), cells, keys)
    balanced = (rates["hits"] + 1 - rates["false_alarms"]) / 2
    table.insert(2, "balanced_accuracy", balanced)
    change_counts = (trials["target"] > 0).groupby(keys).sum()
    no_change_counts = table["n_trials"] - change_counts
    two_errors = np.sqrt(1 / change_counts + 1 / no_change_counts) / 2  # of a coin's balanced accuracy
    flags = {
        "near chance": balanced < np.maximum(0.55, 0.5 + two_errors),
        "no changes": change_counts == 0,
        "only changes": no_change_counts == 0,
    }
    flags |= {
        words: table[name] > MAX_FLAGGED_SHARE
        for name, words in (("fast", "fast responses"), ("dropped", "dropped frames"))
        if name in table
    }
    return table.assign(flags=[", ".join(row.index[row]) for _, row in pd.DataFrame(flags).iterrows()]).reset_index()


def change_bins(trials: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's size of change, which is 0 or 1 where changes are all-or-none, and its bin. No change is bin 0."""
    if np.isnan(size := change_sizes(trials)).any():
        size = (trials["target"] > 0).to_numpy(float)
    edges = np.quantile(size[size > 0], np.arange(1, _CHANGE_BINS) / _CHANGE_BINS) if size.any() else []
    return size, np.searchsorted([0, *edges], size)
