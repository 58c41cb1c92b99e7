"""Opening a results folder of format 1, which holds more than may be shared, and trials that may have been misread."""

import re
from typing import Any

import pandas as pd

from participants.account import by_file_name, counts_left_out
from participants.layouts import ORIENTATION
from participants.study.description import restricted, standing
from participants.trial_table import dataset_rows
from participants.validation.trial_rows import whole
from participants.validation.units import may_be_a_wheel, target_is_a_flag, times_are_seconds

_OF_NOBODY = re.compile(r"\d+ autopilot participants|The subset leaves out")


def upgraded_record(record: dict[str, Any], trials: pd.DataFrame) -> dict[str, Any]:
    """Without paths, reasons, or more than counts of those who were not fitted."""
    upgraded = record | {"inputs": by_file_name(record["inputs"]), "constants": {}}
    upgraded["files_passed_over"] = len(upgraded.pop("passed_over", ()))
    if record["command"] != "fit":
        options = {"minimises": upgraded.pop("objective"), "any_sign": upgraded.pop("any_sign")}
        return upgraded | {"model_options": options, "settings": {}}
    fitted, notes, absent = set(trials["participant"]), [], dict[str, str]()
    for study in record["studies"]:
        for name, person in study["people"].items():
            person["standing"] = standing(person["status"], person["reason"])
            absent |= {} if name in fitted else {name: person["standing"]}
    for note in record["set_aside"]:
        if _OF_NOBODY.match(note) or any(note.startswith((f"{name} (", f"{name}: ")) for name in fitted):
            notes.append(note)
        elif excluded := re.fullmatch(r"Excluded on request: (.*)\.", note):
            absent |= dict.fromkeys(excluded[1].split(", "), "excluded on request")
        elif note.startswith("Settings differ"):
            notes.append("Settings differ between participants.")
    return upgraded | {
        "set_aside": [*counts_left_out(absent.values()), *dict.fromkeys(notes)],
        "studies": [restricted(study, fitted) for study in record["studies"]],
    }


def upgraded_trials(trials: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The trials with what their fits assumed stated in columns, and a warning wherever that looks wrong."""
    everything, warnings = whole(trials), []
    datasets = [everything.take(rows) for rows in dataset_rows(trials).values()]
    if any(may_be_a_wheel(everything.take(rows)) for rows in trials.groupby("condition").indices.values()):
        warnings.append(
            "These fits took the changes for orientations. If they are on a wheel of 360 degrees, fit again."
        )
    if any(map(target_is_a_flag, datasets)):
        warnings.append("These fits took every change to be of item 1. If target is only a flag, fit again.")
    stated = trials.assign(period_deg=float(ORIENTATION), target_first=1.0)
    for rows in [rows for dataset in datasets for rows in dataset.sittings() if times_are_seconds(rows)]:
        stated.loc[rows.index, "rt_ms"] *= 1000
        warnings.append("rt_ms was in seconds, and is converted here. If it chose a subset of trials, fit again.")
    return stated, list(dict.fromkeys(warnings))
