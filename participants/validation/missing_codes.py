"""Numbers that stand for a missing value: emptying those that the user lists, and questioning others."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype

from participants.other_columns import label_of
from participants.tables import Table
from participants.validation.checks import Validator

_SHORT_SCALE = 12  # levels
_MAX_CODES = 3
_RARE = 0.02
_CONVENTIONAL_CODE = re.compile(r"-1|-[789]+|-1000*|([789])\1+|9+[78]")
_MAX_WORD_FRACTION = 0.25  # of a column's distinct values; with more words it is a factor
_GAP_RATIO = 3  # a code is this many times as far from a column's values as any two neighbours among them are


def read_ratings(table: Table, column: str, missing: Sequence[float] | None, validator: Validator) -> np.ndarray:
    """Return a column of ratings or bets, with NaN for empty cells and the values in `missing`.

    An empty `missing` says that every value is a rating.
    """
    ratings = table.numbers(column, optional=True)
    ratings[np.isin(ratings, missing or ())] = np.nan
    if missing is None or len(missing):
        validator.run("missing-code", _find_rating_code, table, column, ratings)
    return ratings


def _find_rating_code(table: Table, column: str, ratings: np.ndarray) -> str | None:
    codes = _possible_codes(*np.unique(ratings[~np.isnan(ratings)], return_counts=True))
    advice = f"may be a code for no {'bet' if column == 'bet' else 'rating'}. If so, give it as --missing."
    return table.describe_first(np.isin(ratings, codes[codes == codes.round()]), column, advice)


def _is_conventional_code(value: float) -> bool:
    return _CONVENTIONAL_CODE.fullmatch(label_of(float(value))) is not None


def _is_isolated(value: float, levels: np.ndarray) -> bool:
    """Return whether `value` lies far outside the sorted `levels`."""
    distance = max(levels[0] - value, value - levels[-1])
    return bool(distance > _GAP_RATIO * np.diff(levels).max(initial=1))


def find_listed_codes(values: np.ndarray, ids: np.ndarray, missing: Sequence[float]) -> NDArray[np.bool_]:
    """Return which `values` of one of the user's columns are among the `missing` codes.

    A single digit is a code only among ratings, since it is an ordinary group or block. In a column that varies within
    participants a code must also stand apart, so that trial 99 is still a trial.
    """
    is_code = np.isin(values, [code for code in missing if not 0 <= code <= 9])
    if not is_code.any() or pd.Series(values).groupby(ids).nunique().max() == 1:
        return is_code
    levels = np.unique(values[~is_code & ~np.isnan(values)])
    return np.isin(
        values, [code for code in np.unique(values[is_code]) if not len(levels) or _is_isolated(code, levels)]
    )


def blank_missing_codes(
    trials: pd.DataFrame, id_column: str, names: Iterable[str], missing: Sequence[float]
) -> tuple[pd.DataFrame, list[str]]:
    """Return `trials` with NaN for the `missing` codes in the columns `names`, and a message for each that had any."""
    messages = []
    for name in names:
        if is_numeric_dtype(trials[name]):
            is_code = find_listed_codes(trials[name].to_numpy(float), trials[id_column].to_numpy(), missing)
            if is_code.any():
                trials = trials.assign(**{name: trials[name].mask(is_code)})
                messages.append(f"--missing empties {name} on {is_code.sum():,} of {len(trials):,} trials.")
    return trials, messages


def find_predictor_code(trials: pd.DataFrame, id_column: str, names: Iterable[str]) -> str | None:
    """Look for a code, such as -999 or "unknown", in the columns `names`, which a formula is about to use."""
    for name in names:
        find_code = _find_numeric_code if is_numeric_dtype(trials[name]) else _find_word_among_numbers
        message = find_code(trials[name], trials[id_column])
        if message:
            return message
    return None


def _find_numeric_code(column: pd.Series, ids: pd.Series) -> str | None:
    levels = np.sort(column.dropna().unique().astype(float))
    is_conventional = np.array([_is_conventional_code(level) for level in levels], bool)
    ordinary = levels[~is_conventional]
    for code in levels[is_conventional] if len(ordinary) else ():
        if _is_isolated(code, ordinary):
            return (
                f"{column.name} is {code:.0f} for {ids[column == code].iloc[0]}, and otherwise from {ordinary[0]:g} to "
                f"{ordinary[-1]:g}, so that looks like a code for a missing value. Correct it, or add "
                f"--missing {code:.0f} and leave out those who have no {column.name}."
            )
    return None


def _find_word_among_numbers(column: pd.Series, ids: pd.Series) -> str | None:
    """One word makes the whole column text, and each of its numbers a level of a factor."""
    levels = pd.Series(column.dropna().unique(), dtype=object)
    is_word = pd.to_numeric(levels.astype(str).str.replace(",", "."), errors="coerce").isna()
    if not 0 < is_word.mean() < _MAX_WORD_FRACTION:
        return None
    word = levels[is_word].iloc[0]
    return (
        f"{column.name} is {word!r} for {ids[column == word].iloc[0]}, and otherwise a number, so each number would be "
        f'a level of its own. Correct it, or empty it with --code "{column.name}:{word}=".'
    )


def _possible_codes(levels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Values that stand apart from the scale that the others make."""
    if len(levels) < 3:
        return levels[:0]
    short = len(levels) <= _SHORT_SCALE and np.all(levels == levels.round())
    if short and (rare := (levels <= 0) & (counts < _RARE * counts.sum())).any():
        return levels[rare]
    if levels[0] == -levels[-1] and (len(levels) == 3 or levels[1] == -levels[-2]):  # a scale about zero
        return levels[:0]
    negative = levels[levels < 0]
    if 0 < len(negative) <= min(_MAX_CODES, len(levels) / 3):
        return negative
    for n_codes in range(1, min(_MAX_CODES, len(levels) // 2) + 1):
        for below in range(n_codes + 1):
            scale = levels[below : len(levels) - n_codes + below]
            if all(_stands_apart(code, scale) for code in np.setdiff1d(levels, scale)):
                return np.setdiff1d(levels, scale)
    return levels[:0]


def _stands_apart(value: float, scale: np.ndarray) -> bool:
    steps, distance = np.diff(scale), max(scale[0] - value, value - scale[-1])
    even = np.allclose(steps, steps[0])
    if value <= 0 or set(f"{value:.0f}") <= set("789"):  # as codes usually are
        return bool(distance > (1.5 * steps[0] if even else scale[-1] - scale[0]))
    whole = len(scale) > 2 and np.all(scale == scale.round()) and scale[-1] <= 100
    return bool(
        whole
        and value > scale[-1]
        and distance > (1.5 if even and steps[0] == 1 else 1.5 * np.ptp(scale) + steps.max())
    )
