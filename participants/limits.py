"""The limits on input. Each is checked before the memory that it guards is allocated."""

from collections.abc import Iterable
from pathlib import Path

from participants.errors import InputError

MAX_FILE_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 100_000_000
MAX_LINE_BYTES = 20_000_000  # also the most characters in one cell
MAX_WORKBOOK_BYTES = 1_000_000_000  # uncompressed
MAX_WORKBOOK_CELLS = 25_000_000
MAX_WORKSPACE_BYTES = 200_000_000  # of an uncompressed R or MAT file, which is loaded as a whole
MAX_DATASET_TRIALS = 1_000_000  # of one participant in one condition
MAX_COUNTED_TRIALS = 5_000_000  # in all the tables of counts that are read together
CHUNK_BYTES = 1 << 20


def validate_shape(path: Path | str, row_count: int, column_count: int) -> None:
    """Raise InputError if a table of this shape is past a limit."""
    for count, limit, unit in (
        (column_count, MAX_COLUMNS, "columns"),
        (row_count, MAX_ROWS, "rows"),
        (row_count * column_count, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"{path}: more than {limit:,} {unit}, which is the limit.")


def validate_dataset_size(path: Path | str, labels: Iterable[object], trial_count: int) -> None:
    """Raise InputError if the data set that `labels` name has too many trials."""
    if trial_count > MAX_DATASET_TRIALS:
        name = ", ".join(map(str, labels))
        raise InputError(f"{path}: {name} has more than {MAX_DATASET_TRIALS:,} trials, which is the limit.")
