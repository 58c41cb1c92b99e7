"""The three signatures of confidence, for any species and task."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from modeling.core.arrays import Floats
from participants.errors import InputError
from participants.frames import with_plain_types


def even_bins(values: Floats, n_bins: int) -> np.ndarray:
    """Bin numbers that divide `values` as evenly as can be done without splitting a tie."""
    levels, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(levels) <= n_bins:
        return level
    below, wanted = np.cumsum(counts)[:-1], len(values) * np.arange(1, n_bins) / n_bins
    cuts = np.unique(np.searchsorted((below[1:] + below[:-1]) / 2, wanted))  # the nearest to each
    return np.searchsorted(cuts, level)


def _means(x: Floats, y: Floats, bins: np.ndarray, who: np.ndarray | None = None) -> pd.DataFrame:
    """Over trials or, with `who`, over those individuals' own means."""
    points = pd.DataFrame({"x": x, "y": y}, bins)
    groups = (points if who is None else points.groupby([bins, who]).mean()).groupby(level=0)
    return groups.mean().assign(se=groups["y"].sem(), n=groups.size())


def binned(x: Floats, y: Floats, n_bins: int) -> pd.DataFrame:
    """Mean `x` and `y`, the `se` of `y`, and `n`, in even bins of `x`."""
    return _means(x, y, even_bins(x, n_bins))


def signatures(
    table: pd.DataFrame,
    discriminability: str = "discriminability",
    outcome: str = "correct",
    confidence: str = "confidence",
    *,
    confidence_bins: int = 10,
    discriminability_bins: int = 7,
    individuals: str | None = None,
) -> pd.DataFrame:
    """The three signatures of a table of trials, pooled. Trials with a missing value are left out.

    One row a point: `signature`, `series`, `x`, `y`, `se` and `n`. `calibration` is accuracy against
    confidence; `psychometric` is accuracy against discriminability, for high and low confidence;
    `vevaiometric` is confidence against discriminability, for correct and error trials.

    With a column of `individuals`, a point is the mean of their own means, and `se` and `n` are over them.
    """
    if absent := [name for name in (discriminability, outcome, confidence, individuals) if name and name not in table]:
        raise InputError(f"The table has no column {absent[0]}.")
    complete = with_plain_types(table).dropna(subset=[discriminability, outcome, confidence])
    ease, correct, rating = complete[[discriminability, outcome, confidence]].astype(float).to_numpy().T
    if not len(ease):
        raise InputError("No trial has a discriminability, an outcome and a confidence.")
    if not np.isin(correct, (0, 1)).all():
        raise InputError(f"{outcome} must be 1 for correct and 0 for an error.")
    ease_bin, high, who = even_bins(ease, discriminability_bins), even_bins(rating, 2) == 1, None
    if individuals:  # each has their own scale of confidence
        who, high = complete[individuals].to_numpy(), np.zeros(len(ease), bool)
        for rows in complete.groupby(individuals).indices.values():
            high[rows] = even_bins(rating[rows], 2) == 1
    curves = {("calibration", "all"): _means(rating, correct, even_bins(rating, confidence_bins), who)}
    for signature, y, split, names in (
        ("psychometric", correct, high, ("high confidence", "low confidence")),
        ("vevaiometric", rating, correct == 1, ("correct", "error")),
    ):
        for name, rows in zip(names, (split, ~split), strict=True):
            curves[signature, name] = _means(ease[rows], y[rows], ease_bin[rows], None if who is None else who[rows])
    return pd.concat(curves, names=["signature", "series", "bin"]).reset_index().drop(columns="bin")


def map_by_rank(model_confidence: ArrayLike, observed: ArrayLike) -> Floats:
    """Model confidence on the observed scale, with no free parameter: each value becomes the observed
    value of the same rank. Only observed values come out, so ratings stay whole numbers."""
    values = np.sort(np.asarray(observed, float))
    if not len(values := values[~np.isnan(values)]):
        raise InputError("There is no observed confidence to map onto.")
    ranks = pd.Series(np.asarray(model_confidence)).rank().to_numpy()
    return values[((ranks - 0.5) / len(ranks) * len(values)).astype(int)]
