"""Which checks a table of change-detection trials gets. `datasets` are the rows of each participant and condition."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from participants.errors import InputError
from participants.layouts import ORIENTATION
from participants.validation import conditions, responses, units
from participants.validation.checks import Validator
from participants.validation.trial_rows import Rows, whole

_APART = "Give the two kinds of trial different conditions."


def _list_parts(trials: pd.DataFrame, datasets: Sequence[np.ndarray]) -> Iterator[Rows]:
    """Yield each session of each data set, and the data set: one bad file can hide among good ones."""
    for dataset in map(whole(trials).take, datasets):
        sessions = list(dataset.sittings())
        if len(sessions) > 1:
            yield from sessions
        yield dataset


def check_design(trials: pd.DataFrame, datasets: Sequence[np.ndarray], validator: Validator) -> None:
    """The checks that need no responses, and that suit a made-up grid of trials too."""
    validator.run("condition-typo", conditions.find_condition_typo, trials)
    validator.run("line-condition", conditions.find_undeclared_lines, trials)
    for rows in _list_parts(trials, datasets):
        validator.run("radians", units.find_radians, rows)
    for dataset in map(whole(trials).take, datasets):
        if 0 < np.isnan(dataset["change_deg"]).sum() < (dataset["target"] > 0).sum():
            raise InputError(
                dataset.describe("change_deg", f"only some changes of {dataset.who} have a size. {_APART}")
            )
        if "second_display" in trials and trials["second_display"].iloc[dataset.index].nunique(dropna=False) > 1:
            problem = f"{dataset.who} has two kinds of second display. {_APART}"
            raise InputError(dataset.describe("second_display", problem))


def check_recording(trials: pd.DataFrame, datasets: Sequence[np.ndarray], validator: Validator) -> None:
    """The checks on trials that were answered."""
    everything = whole(trials)
    for rows in _list_parts(trials, datasets):
        validator.run("target-flag", units.find_target_flag, rows)
        validator.run("time-unit", units.find_wrong_time_unit, rows)
        validator.run("period", units.find_wheel_session, rows)
    for dataset in map(everything.take, datasets):
        if len(set(np.nan_to_num(pd.unique(dataset["period_deg"]), nan=ORIENTATION))) > 1:
            raise InputError(dataset.describe("period_deg", f"{dataset.who} has two periods. {_APART}"))
    validator.run("change-as-condition", conditions.find_change_as_condition, everything, datasets)
    for index in trials.groupby("condition").indices.values():
        validator.run("period", units.find_unknown_period, everything.take(index))


def check_responses(trials: pd.DataFrame, datasets: Sequence[np.ndarray], validator: Validator) -> None:
    """The checks on trials that are to be fitted. A selection, such as the errors alone, need not pass them."""
    dataset_rows = list(map(whole(trials).take, datasets))
    validator.run("accuracy", responses.find_accuracy_as_response, dataset_rows)
    validator.run("inverted", responses.find_inverted_responses, dataset_rows)
