"""What was answered on the trial before."""

import numpy as np
import pandas as pd

PREVIOUS = "previous_response"
_INTERLEAVED = 0.05  # the share of trials that follow another condition's


def with_previous_responses(in_file_order: pd.DataFrame) -> pd.DataFrame:
    """Where a person's conditions take turns, the trial before is not the row before in a condition's own table."""
    sittings = in_file_order.groupby(
        [name for name in ("participant", "file", "visit") if name in in_file_order], dropna=False, sort=False
    )
    if PREVIOUS in in_file_order or in_file_order["condition"].nunique() == 1:
        return in_file_order
    before = sittings[["condition", "response"]].shift()
    switches = before["condition"].notna() & (before["condition"] != in_file_order["condition"])
    return in_file_order.assign(**{PREVIOUS: before["response"]}) if switches.mean() > _INTERLEAVED else in_file_order


def previous_responses(table: pd.DataFrame, rows: np.ndarray, response: np.ndarray) -> np.ndarray:
    """For these `rows` of one condition's table, which have this `response`. NaN where a visit begins."""
    if PREVIOUS in table:
        return table[PREVIOUS].to_numpy(float)[rows]
    every = table["response"].to_numpy(float, copy=True) if "response" in table else np.full(len(table), np.nan)
    if len(rows) <= len(table):  # or else a simulation repeats them, and they have no one order
        every[rows] = response
    previous = np.r_[np.nan, every[:-1]]
    if "visit" in table:
        previous[np.diff(pd.factorize(table["visit"])[0], prepend=0) != 0] = np.nan
    return previous[rows]
