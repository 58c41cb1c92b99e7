"""The values in a run file, independent of how a spreadsheet formats them.

Stored digests depend on `normalize_rows`, so its output for a given file must never change.
"""

import hashlib
import json
from collections.abc import Sequence

_MISSING_VALUES = {"", "n/a", "na", "#n/a", "nan"}


def _normalize_cell(cell: str) -> str:
    text = cell.strip('" ')
    if text.lower() in _MISSING_VALUES:
        return "n/a"
    if text in ("TRUE", "FALSE"):  # as a spreadsheet saves conditions named true and false
        return text.lower()
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return text
    # Runs are recorded with 6 decimals. Adding 0.0 turns -0.0 into 0.0.
    return repr(round(number, 9) + 0.0)


def normalize_rows(content: bytes) -> list[list[str]]:
    """Return the header and non-empty rows of `content`, with one spelling for each number and missing value.

    No recorded cell holds a tab or a quote, so quotes are only stripped.
    """
    lines = [line for line in content.decode().splitlines() if line.strip('\t "')]
    return [[_normalize_cell(cell) for cell in line.split("\t")] for line in lines]


def compute_values_digest(rows: Sequence[Sequence[str]]) -> str:
    """Return the SHA-256 of the normalized `rows`."""
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()
