"""Normalising the text of cells and headers, and writing values as cells."""

import json
import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from participants.table_writing import without_guard

MISSING = {"", "na", "n/a", "nan", "none", "null", "#n/a", "<na>", "undefined", "[]", "?"}
SPACE_KEY = "space"  # PsychoPy's name for the key that jsPsych records as one space, and E-Prime as {SPACE}
GROUPED_NUMBER = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ",."}
# Byte-order marks, zero-width spaces, soft hyphens and direction marks. Joiners stay, since some scripts need them.
INVISIBLE = re.compile("[\ufeff\u200b\u2060\u00ad\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_ONE_ITEM_LIST = re.compile(r"""\[\s*(?:"([^"]*)"|u?'([^']*)'|([^\s,;\[\]"']+))\s*\]""")
_MAX_EXACT_INTEGER = 2**53


def tidy(text: str) -> str:
    """Return `text` without invisible characters, and with single spaces between its words."""
    if not text.isascii():
        text = INVISIBLE.sub("", unicodedata.normalize("NFC", text))
    return " ".join(text.split())


def column_name(header: str) -> str:
    """Return a header without the differences of case and spacing that do not change its meaning."""
    name = re.sub(r"[\s-]+", "_", tidy(header).lower())
    return re.sub(r"^(ecc|rel)_(?=\d+$)", r"\1", name)


def unwrap_list(text: str) -> str:
    """Return the item of a one-item list, such as the `["j"]` that PsychoPy writes. Other text is unchanged."""
    match = _ONE_ITEM_LIST.fullmatch(text.strip())
    return match[match.lastindex or 0] if match else text


def normalize_value(text: str) -> str:
    """Return the form in which a cell is compared with a value that the user typed."""
    text = unwrap_list(text)
    return SPACE_KEY if text in (" ", "{SPACE}") else without_guard(tidy(text))


def format_cell(value: Any) -> str:
    """Return a typed value, from a binary format or an expression, as the text of a cell."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        if value.is_integer() and abs(float(value)) < _MAX_EXACT_INTEGER:
            return str(int(value))
        text = "" if np.isnan(value) else str(value)
        return f"{text}0" if GROUPED_NUMBER["."].fullmatch(text) else text  # 1.234 could be a thousands separator
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=format_cell)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def format_cells(values: Any) -> np.ndarray:
    """Return `format_cell` of each of `values`, with one string for all equal values."""
    try:
        codes, distinct = pd.factorize(pd.Series(values))
    except (TypeError, NotImplementedError):  # lists cannot be hashed
        return np.array([format_cell(value) for value in values], object)
    return np.array([*map(format_cell, np.asarray(distinct)), ""], object)[codes]
