"""Checks on the labels in the column `condition`."""

import difflib
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from participants.layouts import FIXED, SAME
from participants.validation.trial_rows import Rows

_MAX_TYPO_FRACTION = 0.02  # of the trials of the label that was meant
_MIN_SIMILARITY = 0.7  # by difflib's measure
_MAX_CONDITIONS = 100
_LINES = re.compile(r"(?<![a-z])lines?(?![a-z])", re.IGNORECASE)


def _describe_first(trials: pd.DataFrame, is_marked: pd.Series, problem: str) -> str:
    index = int(np.argmax(is_marked))
    trial = trials.iloc[index]
    location = f"{trial.get('file', 'the table')}, row {trial.get('row', index + 1)}"
    return f"{location}, column condition: {trial['condition']!r} {problem}"


def find_condition_typo(trials: pd.DataFrame) -> str | None:
    """Look for a rare label that resembles a common one, and is not a further full session of those who have it."""
    totals = trials["condition"].value_counts()
    if len(totals) > _MAX_CONDITIONS:
        return None
    for label, total in totals[totals < _MAX_TYPO_FRACTION * totals.max()].items():
        common = {str(other).casefold(): other for other in totals.index[total < _MAX_TYPO_FRACTION * totals]}
        for near in difflib.get_close_matches(str(label).casefold(), list(common), 1, _MIN_SIMILARITY):
            has_label = trials["condition"] == label
            counts = trials.loc[has_label, "participant"].value_counts()
            near_counts = trials.loc[trials["condition"] == common[near], "participant"].value_counts()
            if not (2 * counts >= near_counts.reindex(counts.index)).all():
                advice = f'Correct it, as with --code "condition:{label}={common[near]}".'
                return _describe_first(
                    trials, has_label, f"is rare, and looks like a slip for {common[near]}. {advice}"
                )
    return None


def find_undeclared_lines(trials: pd.DataFrame) -> str | None:
    """Only the label `line` implies a second display of lines."""
    labels = [label for label in trials["condition"].unique() if label != "line" and _LINES.search(label)]
    if not labels:
        return None
    is_undeclared = trials["condition"].isin(labels)
    if "second_display" in trials:
        is_undeclared &= trials["second_display"].isna()
    advice = f"may show lines. Say so with a column second_display, or --set second_display={FIXED}; or else {SAME}."
    return _describe_first(trials, is_undeclared, advice) if is_undeclared.any() else None


def find_change_as_condition(everything: Rows, datasets: Sequence[np.ndarray]) -> str | None:
    is_change = everything["target"] > 0
    change_rates = {float(is_change[rows].mean()) for rows in datasets}
    if change_rates != {0, 1} or everything.trials["condition"].nunique() == 1:
        return None
    return everything.describe(
        "condition",
        "it sorts the trials into those with a change and those without, which must be fitted together. "
        "Ignore it with --column condition= , or in a DataFrame drop it.",
    )
