"""Splitting trials by the values of columns that a user names."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from participants.cell_text import column_name
from participants.errors import InputError
from participants.other_columns import label_of

MAX_PARTS = 100


def columns_named(names: Iterable[str], available: Collection[str]) -> list[str]:
    """Whatever their case and spacing."""
    by_key = {column_name(str(name)): name for name in available}
    if absent := [name for name in names if column_name(name) not in by_key]:
        raise InputError(f"The trials have no column {absent[0]}. They have {', '.join(map(str, available))}.")
    return list(dict.fromkeys(by_key[column_name(name)] for name in names))


def split_by(columns: pd.DataFrame) -> dict[str, np.ndarray]:
    """The places of the rows that have each set of values, named as in "delay=500, cue=left"."""
    if not len(names := list(columns)):
        return {"": np.arange(len(columns))}
    if blank := [name for name in names if columns[name].isna().any()]:
        raise InputError(f"{blank[0]} is empty on some trials. Fill it, or leave them out with --where.")
    if len(groups := columns.groupby(names).indices) > MAX_PARTS:
        raise InputError(f"{', '.join(names)} would split the trials {len(groups):,} ways. The limit is {MAX_PARTS}.")
    return {
        ", ".join(
            f"{name}={label_of(value)}" for name, value in zip(names, key if len(names) > 1 else [key], strict=True)
        ): rows
        for key, rows in sorted(groups.items())
    }
