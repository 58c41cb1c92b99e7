"""Writing tables in which users' text stays text."""

from __future__ import annotations

import io
import re

import pandas as pd


def spreadsheet_safe(frame: pd.DataFrame) -> pd.DataFrame:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which `without_guard` removes."""

    def guard(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@")) else value

    frame = frame.rename(columns=guard)
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        frame[column] = frame[column].map({value: guard(value) for value in frame[column].dropna().unique()})
    return frame


def without_guard(text: str) -> str:
    return re.sub(r"^'(?=[=+\-@])", "", text)


def to_csv(frame: pd.DataFrame, separator: str = ",", missing: str = "") -> str:
    stream = io.BytesIO()  # as text, pandas would keep a string for each row
    spreadsheet_safe(frame).to_csv(stream, index=False, sep=separator, na_rep=missing, lineterminator="\n")
    return stream.getvalue().decode()
