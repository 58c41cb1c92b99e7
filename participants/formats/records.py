"""Tables whose rows each name their own columns, as in JSON, E-Prime logs and MATLAB's struct arrays."""

from array import array
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from participants.cell_text import column_name, format_cell
from participants.formats.query import TableQuery, UnknownTableError
from participants.limits import validate_shape
from participants.tables import Table


def tabulate_records(path: Path, records: Iterable[Mapping[str, Any]], query: TableQuery) -> Table:
    """Return a row for each record. Cells are kept sparsely until the table's shape is known to be within limits."""
    columns: dict[str, tuple[array, list[str]]] = {}
    interned: dict[str, str] = {}
    row_count = 0
    for record in records:
        for name, value in record.items():
            if name not in columns:
                columns[name] = (array("i"), [])
                validate_shape(path, row_count, len(columns))
            row_indices, cells = columns[name]
            cell = format_cell(value)
            row_indices.append(row_count)
            cells.append(interned.setdefault(cell, cell))
        row_count += 1
    validate_shape(path, row_count, len(columns))
    if not query.matches(columns):
        raise UnknownTableError(path, query.markers, [list(columns)])

    table = Table(path, list(columns), (), 1)
    table.rows = np.arange(1, row_count + 1)
    for name, (row_indices, cells) in columns.items():
        if column_name(name):
            column = np.full(row_count, "", object)
            column[np.asarray(row_indices)] = cells
            table.cells[column_name(name)] = column
    return table
