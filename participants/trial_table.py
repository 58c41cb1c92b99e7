"""The validated table of trials that every analysis takes."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from participants.cell_text import column_name
from participants.counts import FROM_COUNTS
from participants.errors import InputError
from participants.files import write_whole
from participants.frames import FrameTable, with_plain_types
from participants.history import with_previous_responses
from participants.layouts import FIXED, ORIENTATION, SAME, trials_of
from participants.other_columns import one_spelling
from participants.reliabilities import DERIVED, with_reliabilities
from participants.table_writing import to_csv
from participants.validation.checks import ACCEPTED_COLUMN, Validator
from participants.validation.copies import find_repeated_run, row_hashes
from participants.validation.identity import find_shared_id, find_similar_ids, refuse_pooling_simulated
from participants.validation.trial_checks import check_design, check_recording, check_responses
from participants.validation.units import folded
from stimuli.trials import Trials

KEYS = ["participant", "condition"]
_MAY_BE_LABELS = ("visit", "confidence")


def dataset_rows(trials: pd.DataFrame) -> dict[tuple[str, str], np.ndarray]:
    """The places of each participant's trials in each condition, in the order of their names."""
    return dict(sorted(trials.groupby(KEYS).indices.items()))


def as_trials(
    frame: pd.DataFrame,
    *,
    answered: bool = False,
    must_state_reliability: bool = False,
    validator: Validator | None = None,
) -> pd.DataFrame:
    """`frame`, checked as a file in the plain layout is, and with its derived columns made afresh.

    No frame is trusted, since any may have been edited. `answered` is for analyses that need every response.
    """
    if frame.empty:
        raise InputError("There are no trials in this table.")
    table = FrameTable(frame)
    for name in [name for name in _MAY_BE_LABELS if name in table]:
        try:
            table.numbers(name, optional=True)
        except InputError:
            del table.cells[name]  # kept as it is, since no likelihood depends on it
    trials = trials_of(table, with_responses=answered or "response" in table)
    if answered and trials["response"].isna().any():
        raise InputError('Every trial needs a response: 1 for "change", 0 for "no change".')
    trials["condition"] = one_spelling(trials["condition"])
    datasets = list(dataset_rows(trials).values())
    validator = validator or Validator.from_frame(frame)
    trials = with_reliabilities(
        trials, datasets, must_be_stated=must_state_reliability, validator=validator if answered else None
    )
    check_design(trials, datasets, validator)
    if answered:
        check_recording(trials, datasets, validator)
        validator.run("similar-ids", find_similar_ids, trials["participant"].unique(), "the table")
        refuse_pooling_simulated(trials, "participant")
        trials["response"] = trials["response"].astype(np.int64)
    others = with_plain_types(
        frame[[name for name in frame if column_name(str(name)) not in (*trials, *DERIVED, "rel")]]
    )
    return pd.concat([trials, others.reset_index(drop=True)], axis=1).set_axis(frame.index)


def answered_trials(frame: pd.DataFrame) -> pd.DataFrame:
    return as_trials(frame, answered=True)


def is_simulated(trials: pd.DataFrame) -> bool:
    return bool("simulated" in trials and trials["simulated"].any())


def table_of(shown: Trials, participant: str, condition: str, stem: str, **more: object) -> pd.DataFrame:
    """The trial table, without responses, of trials that `stimuli.draw_trials` made. `stem` is ecc or rel."""
    columns = {"set_size": shown.set_size, "target": shown.target, "change_deg": shown.change_deg}
    eccentricities = {f"{stem}{i + 1}": values for i, values in enumerate(shown.eccentricity.T)}
    trials = pd.DataFrame({"participant": participant, "condition": condition, **columns, **eccentricities, **more})
    return with_reliabilities(trials, [np.arange(len(trials))])


def write_trials(trials: pd.DataFrame, path: str | Path) -> None:
    """Write trials in the plain layout."""
    write_whole(Path(path), to_csv(with_plain_types(trials).drop(columns=[*DERIVED, ACCEPTED_COLUMN], errors="ignore")))


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """`n_trials` and `accuracy` for each participant and condition."""
    trials = with_plain_types(trials)
    correct = (trials["response"] == (trials["target"] > 0)).where(trials["response"].notna()).astype(float)
    groups = correct.groupby([trials[key] for key in KEYS])
    return pd.DataFrame({"n_trials": groups.count(), "accuracy": groups.mean()}).reset_index()


def by_condition(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """In the order of their names, with delay=500 before delay=1000."""

    def order(condition: str) -> list[object]:
        return [
            float(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+(?:\.\d+)?)", condition))
        ]

    groups = {str(condition): own for condition, own in table.groupby("condition")}
    return {condition: groups[condition] for condition in sorted(groups, key=order)}


def periods(trials: pd.DataFrame) -> np.ndarray:
    """After how many degrees each trial's feature repeats."""
    stated = trials["period_deg"].to_numpy(float) if "period_deg" in trials else np.full(len(trials), np.nan)
    return np.nan_to_num(stated, nan=ORIENTATION)


def change_sizes(trials: pd.DataFrame) -> np.ndarray:
    """The size of each change in degrees, from 0 to half its period. An all-or-none change is NaN."""
    return folded(trials["change_deg"].to_numpy(float), periods(trials))


def second_display(trials: pd.DataFrame) -> str:
    """Of one condition's trials."""
    stated = trials["second_display"].dropna() if "second_display" in trials else ()
    return str(stated.iloc[0]) if len(stated) else FIXED if trials["condition"].iloc[0] == "line" else SAME  # type: ignore[union-attr]


def answers_of(trials: pd.DataFrame, datasets: dict[tuple[str, str], np.ndarray]) -> pd.DataFrame:
    """The trials as `participants.validation.copies` takes them."""
    dataset = np.empty(len(trials), int)
    for number, rows in enumerate(datasets.values()):
        dataset[rows] = number
    columns = {
        "who": pd.Categorical.from_codes(dataset, ["{} ({})".format(*key) for key in datasets]),
        "kind": row_hashes(trials[["set_size", "target", "n_high"]]),
        "size": np.nan_to_num(change_sizes(trials)),
        "is_ordered": in_order_shown(trials),
        "answer": trials["response"],
        "time": trials.get("rt_ms", np.nan),
        "visit": trials.get("visit", np.nan),
        "file": trials.get("file", "the table"),
        "row": trials.get("row", np.arange(1, len(trials) + 1)),
    }
    return pd.DataFrame(columns, index=trials.index)


def in_order_shown(trials: pd.DataFrame) -> np.ndarray:
    """False for trials that were made from counts, whose rows repeat by design."""
    return trials[FROM_COUNTS].to_numpy() != 1 if FROM_COUNTS in trials else np.ones(len(trials), bool)


def trials_to_fit(frame: pd.DataFrame, validator: Validator | None = None) -> pd.DataFrame:
    """As `answered_trials`, with the checks on what the responses mean, and on trials that were joined twice."""
    validator = validator or Validator.from_frame(frame)
    trials = as_trials(frame, answered=True, validator=validator)
    checked = trials.drop(columns=["file", "row", "study"], errors="ignore")
    datasets = dataset_rows(checked)
    check_responses(checked, list(datasets.values()), validator)
    validator.run("copies", find_repeated_run, answers_of(checked, datasets))
    validator.run("shared-id", find_shared_id, checked, "participant")
    return with_previous_responses(trials)
