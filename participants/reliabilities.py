"""From each item's reliability to the levels that models give a precision."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from participants.errors import InputError
from participants.layouts import RESIDUE, reliability_columns
from participants.validation.checks import Validator
from stimuli.trials import HIGH_ECCENTRICITY, MAX_RELIABILITIES

MAX_LEVELS = MAX_RELIABILITIES
SCALE, TARGET_LEVEL = "rel_levels", "target_level"
DERIVED = ["n_high", "target_high", TARGET_LEVEL, SCALE]
_STRAY = 0.02  # of the commonest level's items


def item_reliabilities(trials: pd.DataFrame) -> np.ndarray:
    """Items x trials, with NaN where none is given."""
    ecc, rel = ([trials[name].to_numpy(float) for name in reliability_columns(trials, stem)] for stem in ("ecc", "rel"))
    values = np.full((max(len(ecc), len(rel), 1), len(trials)), np.nan)
    values[: len(ecc)] = ecc or np.empty((0, len(trials)))
    if rel:
        given = ~np.isnan(rel[0])
        values[:, given] = np.nan
        values[: len(rel), given] = np.array(rel)[:, given]
    return values


def levels_in(values: np.ndarray) -> np.ndarray:
    """The distinct reliabilities, rising."""
    found = np.sort(pd.unique(values[~np.isnan(values)]))
    return found[np.diff(found, prepend=-np.inf) > RESIDUE]


def places_on(scale: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each value's level, from 1; 0 for NaN."""
    return sum((values > level - RESIDUE for level in scale), np.zeros(values.shape, np.int8))


def scale_text(scale: np.ndarray) -> str:
    return " ".join(f"{level:.10g}" for level in scale)


def stated_scale(trials: pd.DataFrame, row: int = 0) -> np.ndarray:
    """The levels that a data set is on, where it says. A part of it then keeps the names of its precisions."""
    text = trials[SCALE].iloc[row] if SCALE in trials else None
    try:
        return np.array(text.split() if isinstance(text, str) else (), float)
    except ValueError:
        raise InputError(f"The column {SCALE} must list the levels of reliability, as in 0.3 0.6 0.9.") from None


def _covers(scale: np.ndarray, levels: np.ndarray) -> bool:
    return bool(len(levels) and len(scale) and (np.abs(levels[:, None] - scale).min(axis=1) <= RESIDUE).all())


def tested_items(trials: pd.DataFrame) -> np.ndarray:
    """The probed item of each trial, or else the changed one; 0 for neither."""
    probed = np.nan_to_num(trials["probed"].to_numpy(float)).astype(np.int64) if "probed" in trials else 0
    return np.maximum(probed, trials["target"].to_numpy())


def with_reliabilities(
    trials: pd.DataFrame,
    datasets: Iterable[np.ndarray],
    *,
    must_be_stated: bool = False,
    validator: Validator | None = None,
) -> pd.DataFrame:
    """Add `n_high` and `target_high`, and with single probes or over two levels, `target_level` and `rel_levels`.

    Items that are all alike are low if `n_high` says so, and otherwise high. Where that `must_be_stated`,
    only the paper's high eccentricity, or more, goes without saying. A `validator` questions a level that is very rare.
    """
    values, set_size, item = item_reliabilities(trials), trials["set_size"].to_numpy(), tested_items(trials)
    stated = trials["n_high"].to_numpy(float) if "n_high" in trials else np.full(len(trials), np.nan)
    n_high, level, top = set_size.copy(), np.where(item > 0, 2, 0), np.full(len(trials), 2)
    texts = np.full(len(trials), np.nan, object)
    for rows, scale in _scales(trials, values, list(datasets), validator):
        if len(scale) > 1:
            places = places_on(scale, values[:, rows])
            n_high[rows], top[rows] = (places == len(scale)).sum(axis=0), len(scale)
            level[rows] = places[np.maximum(item[rows] - 1, 0), np.arange(len(rows))] * (item[rows] > 0)
            texts[rows] = scale_text(scale) if len(scale) > 2 else np.nan
        elif (stated[rows] == 0).all():
            n_high[rows], level[rows] = 0, item[rows] > 0
        elif not (stated[rows] == set_size[rows]).all():
            _refuse_unstated(trials.iloc[rows], scale, must_be_stated)
    derived = {"n_high": n_high, "target_high": (level == top) & (trials["target"].to_numpy() > 0)}
    derived |= {TARGET_LEVEL: level} if "probed" in trials or top.max() > 2 else {}
    derived |= {SCALE: texts} if top.max() > 2 else {}
    return trials.drop(columns=[name for name in DERIVED if name not in derived], errors="ignore").assign(**derived)


def _scales(
    trials: pd.DataFrame, values: np.ndarray, datasets: list[np.ndarray], validator: Validator | None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each data set's levels. Someone who saw only some of another's three or more is put on theirs."""
    found = []
    for rows in datasets:
        own = values[:, rows]
        levels, stated = levels_in(own), stated_scale(trials, rows[0])
        scale = stated if _covers(stated, levels) and len(stated) <= MAX_LEVELS else levels
        if len(levels) > MAX_LEVELS or (len(scale) > 1 and np.isnan(own[0]).any()):
            raise InputError(_describe_levels(trials.iloc[rows], own))
        if validator and scale is levels and len(levels) > 2:
            validator.run("rare-level", _find_rare_level, trials, rows, own, levels)
        found.append((rows, trials["condition"].iloc[rows[0]], scale))
    wide = sorted(
        {(condition, tuple(scale)) for _, condition, scale in found if len(scale) > 2}, key=lambda x: (-len(x[1]), x)
    )
    return [
        (
            rows,
            next((np.array(other) for where, other in wide if where == own and _covers(np.array(other), scale)), scale),
        )
        for rows, own, scale in found
    ]


def _who(own: pd.DataFrame) -> str:
    return "{participant} ({condition})".format(**own[["participant", "condition"]].iloc[0])


def _refuse_unstated(own: pd.DataFrame, scale: np.ndarray, must_be_stated: bool) -> None:
    if not len(scale) and "n_high" in own and own["n_high"].notna().any():
        raise InputError(
            f"n_high is not the set size for {_who(own)}, but no ecc or rel columns say which items are high. "
            "Give those, or drop n_high if the items are all alike."
        )
    if must_be_stated and len(scale) and ("rel1" in own or scale[0] < HIGH_ECCENTRICITY - RESIDUE):
        raise InputError(
            f"Every item of {_who(own)} has the reliability {scale[0]:g}, so j_high or j_low could apply. Say which "
            "in a column n_high: 0 for low, or the set size for high. A subset of read_trials has it."
        )


def _find_rare_level(trials: pd.DataFrame, rows: np.ndarray, values: np.ndarray, levels: np.ndarray) -> str | None:
    counts = np.bincount(places_on(levels, values).ravel())[1:]
    return _describe_levels(trials.iloc[rows], values) if counts.min() < _STRAY * counts.max() else None


def _describe_levels(own: pd.DataFrame, values: np.ndarray) -> str:
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    blank = np.isnan(values[0])
    index, place = (blank.argmax(), 0) if blank.any() else np.argwhere(levels[counts.argmin()] == values.T)[0]
    odd, stem = own.iloc[index], "rel" if "rel1" in own else "ecc"
    where = f"{odd['file']}, row {odd['row']}, column {stem}{place + 1}: " if "file" in own else ""
    shown = ", ".join(f"{level:.10g}" for level in levels[: MAX_LEVELS + 1]) + ", ..." * (len(levels) > MAX_LEVELS + 1)
    return (
        f"{where}{_who(own)} has the reliabilities {shown}{' and none' if blank.any() else ''}. The models need one "
        f"to {MAX_LEVELS} levels, on every trial, and none so rare that it looks like a slip. Leave out practice and "
        "threshold trials, as with --where."
    )
