"""The settings that differ between participants, as columns of their trials."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from participants.cell_text import column_name
from participants.layouts import SETTABLE
from participants.other_columns import label_of
from stimuli.settings import StudySettings

_MAX_LABEL_LENGTH = 32
_IGNORED = ("study.seed",)  # it chooses the trials, and does not change what they measure


def tabulate_differences(settings_by_participant: Mapping[str, StudySettings]) -> dict[str, dict[str, str]]:
    """Return each participant's value of each setting that affects the data and differs, under the setting's column."""
    reference = next(iter(settings_by_participant.values()), None)
    if reference is None:
        return {}
    differences = {name: settings.differences(reference) for name, settings in settings_by_participant.items()}
    reference_values = {
        setting: values[1]
        for items in differences.values()
        for setting, values in items.items()
        if setting not in _IGNORED
    }
    key_counts = Counter(setting.rpartition(".")[2] for setting in reference_values)
    columns = {}
    for setting, reference_value in reference_values.items():
        key = setting.rpartition(".")[2]
        is_clear = key_counts[key] == 1 and "_" in key and key not in SETTABLE
        column = key if is_clear else column_name(setting.replace(".", "_"))
        labels = {name: _format_value(items.get(setting, [reference_value])[0]) for name, items in differences.items()}
        distinct = list(dict.fromkeys(labels.values()))
        if max(map(len, distinct)) > _MAX_LABEL_LENGTH:  # such as the instructions
            labels = {name: f"version {distinct.index(label) + 1}" for name, label in labels.items()}
        columns[column] = labels
    return columns


def _format_value(value: Any) -> str:
    if isinstance(value, tuple | list):
        return " ".join(map(_format_value, value)) or "unset"
    return "unset" if value is None else label_of(value)


def get_setting_columns(differences: Mapping[str, Mapping[str, str]], participant_id: str) -> dict[str, Any]:
    """Return one participant's value of each column. It is a number if every participant's is."""
    columns: dict[str, Any] = {}
    for column, labels in differences.items():
        try:
            columns[column] = {name: float(label) for name, label in labels.items()}[participant_id]
        except ValueError:
            columns[column] = labels[participant_id]
    return columns
