"""Recognising a bipolar scale, from "sure same" to "sure change", that was given as confidence."""

import numpy as np
import pandas as pd

from participants.other_columns import MAX_VALUES, label_of

_MIN_RESPONSES_OF_EACH_KIND = 10
_MAX_OVERLAP = 0.05  # the fraction of either response's ratings that may lie on the other's side, as key slips do


def is_bipolar(ratings: pd.Series, responses: pd.Series, participant_ids: pd.Series) -> bool:
    """Return whether, for most participants, the rating determines which of two responses was given."""
    table = pd.DataFrame({"rating": pd.to_numeric(ratings, errors="coerce"), "response": responses}).dropna()
    results = []
    for _, rows in table.groupby(participant_ids):
        sides = [side.to_numpy() for _, side in rows.groupby("response")["rating"]]
        if len(sides) == 2 and min(map(len, sides)) >= _MIN_RESPONSES_OF_EACH_KIND:
            results.append(_are_separated(*sorted(sides, key=np.mean)))
    return bool(results) and bool(np.mean(results) > 0.5)


def _are_separated(lower: np.ndarray, upper: np.ndarray) -> bool:
    """Each side must also use several ratings: being always sure of one response and never of the other is possible."""
    top = np.quantile(lower, 1 - _MAX_OVERLAP, method="inverted_cdf")
    bottom = -np.quantile(-upper, 1 - _MAX_OVERLAP, method="inverted_cdf")
    if top == bottom:  # a midpoint, which both responses share
        return len(np.unique(lower[lower < top])) > 1 and len(np.unique(upper[upper > bottom])) > 1
    return bool(lower.min() < top < bottom < upper.max())


def find_bipolar_scale(ratings: pd.Series, responses: pd.Series, participant_ids: pd.Series, source: str) -> str | None:
    """Return a message, with the option that folds the scale, if `ratings` are bipolar."""
    if not is_bipolar(ratings, responses, participant_ids):
        return None
    levels = np.unique(pd.to_numeric(ratings, errors="coerce").dropna())
    advice = "Give each rating's distance from the middle of the scale"
    if len(levels) <= MAX_VALUES:
        ranks = np.floor(np.abs(np.arange(len(levels)) - (len(levels) - 1) / 2)).astype(int) + 1
        codes = ",".join(f"{label_of(level)}={rank}" for level, rank in zip(levels, ranks, strict=True))
        advice += f', as with --code "{ratings.name}:{codes}"'
    return (
        f"{source}, column {ratings.name}: low ratings go with one response and high ratings with the other, so this "
        'looks like a bipolar scale, from "sure same" to "sure change". It must rise with confidence in the response '
        f"that was given. {advice}, or ignore the column with --column {ratings.name}="
    )
