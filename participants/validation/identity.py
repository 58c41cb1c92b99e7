"""Checks that each id is one person, and that each person has one id."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from participants.cell_text import column_name
from participants.errors import InputError
from participants.ids import id_key
from participants.other_columns import is_personal_name
from participants.tables import Table

# Columns that describe a person. Others, such as the date, may rightly differ between a person's sessions.
_ATTRIBUTE = re.compile(
    r"((participant|subject)_)?(age(_?(years|group))?|sex|gender|handedness|group|diagnosis|dob|birth_?(date|year)|"
    r"date_of_birth|prolific_?p?id|worker_?id|sona_?id)"
)


def find_similar_ids(ids: Iterable[str], source: str) -> str | None:
    first_by_key: dict[str, str] = {}
    for participant_id in ids:
        other = first_by_key.setdefault(id_key(participant_id), participant_id)
        if other != participant_id:
            return (
                f"{source}: the ids {other!r} and {participant_id!r} differ only in case, spaces or leading zeros. "
                "Spell them alike if they are one person."
            )
    return None


def find_shared_id(trials: pd.DataFrame, id_column: str) -> str | None:
    """Look for an id whose age, sex or group changes between stretches of its trials."""
    for name in [name for name in trials if _ATTRIBUTE.fullmatch(column_name(str(name)))]:
        values = trials[name].dropna()
        groups = values.groupby(trials[id_column][trials[name].notna()].to_numpy())
        value_counts = groups.nunique()
        for participant_id in value_counts.index[value_counts > 1]:
            sequence = groups.get_group(participant_id)
            is_birthday = "age" in str(name).lower() and is_numeric_dtype(sequence) and np.ptp(sequence) <= 1
            stretch_count = int((sequence != sequence.shift()).sum())
            condition_count = trials["condition"].nunique() if "condition" in trials else 1
            if is_birthday or stretch_count > 2 * condition_count * value_counts[participant_id]:  # a factor of trials
                continue
            advice = f"--derive \"{id_column} = {id_column} + '_' + {name}\""
            if is_personal_name(name):  # ids go into results
                advice = f'--column {id_column}= --file-name "{{{id_column}}}", which uses each file\'s name'
            return (
                f"The {name} of {id_column} {participant_id} changes partway through their trials, so two people may "
                f"have one id. Give them different ids, as with {advice}."
            )
    return None


def find_totals_row(table: Table, id_column: str) -> str | None:
    is_total = table.equals(id_column, "total") | table.equals(id_column, "sum")
    return table.describe_first(is_total, id_column, "looks like a row of totals. Remove it, as with --where.")


def refuse_pooling_simulated(trials: pd.DataFrame, id_column: str) -> None:
    is_simulated = trials["simulated"] == 1 if "simulated" in trials else np.zeros(0)
    if 0 < is_simulated.sum() < len(trials):
        participant_id = trials.loc[is_simulated, id_column].iloc[0]
        raise InputError(
            f"{participant_id}'s trials are simulated, and are never pooled with real ones. Analyse them apart."
        )
