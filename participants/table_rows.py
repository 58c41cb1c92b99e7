"""Collecting rows of text into columns."""

from array import array
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from participants.cell_text import column_name, tidy
from participants.errors import InputError
from participants.limits import validate_shape

_BATCH_ROWS = 250  # so that the rows are never all in memory beside the columns
_MIN_CELLS_TO_INTERN = 200_000  # storing equal cells once is slower, but takes a fraction of the memory
_MAX_NAME_LENGTH = 200
_get_column_name = lru_cache(10_000)(column_name)


class ColumnCollector:
    """Collects rows by column name. Where files were joined, the rows under each header follow that header."""

    def __init__(self, path: Path, header: Sequence[str]) -> None:
        self.path = path
        self.columns: dict[str, list[str]] = {}
        self.headers: dict[str, str] = {}  # as they were written
        self.repeated_names: set[str] = set()
        self.row_numbers = array("q")
        self._interned: dict[str, str] = {}
        self.segments: list[tuple[int, set[str]]] = []  # each header's row number and columns
        self._set_header(header, 0)

    def _set_header(self, header: Sequence[str], row_number: int) -> None:
        validate_shape(self.path, 0, len(header))
        names = [column_name(cell) for cell in header]
        self._header = list(header)
        # A row with none of these spellings is no header, which saves normalising every cell.
        spellings = (str, str.lower, str.upper, str.capitalize, str.title)
        self._header_cells = {spell(cell) for cell in header if cell.strip() for spell in spellings}
        self._indices = {name: index for index, name in enumerate(names) if name}
        self._width = max(self._indices.values(), default=-1) + 1
        self.repeated_names |= {name for index, name in enumerate(names) if self._indices.get(name, index) != index}
        self.segments.append((row_number, set(self._indices)))
        for name, index in self._indices.items():
            self.headers[name] = tidy(header[index])
            self.columns.setdefault(name, [""] * len(self.row_numbers))

    def add_rows(self, rows: Iterable[Sequence[str]], first_row_number: int) -> None:
        rows = iter(rows)
        while batch := list(islice(rows, _BATCH_ROWS)):
            numbers = range(first_row_number, first_row_number + len(batch))
            first_row_number += len(batch)
            is_regular = set(map(len, batch)) == {len(self._header)} and all(map(any, batch))
            if is_regular and self._header_cells.isdisjoint(chain.from_iterable(batch)):
                self._append(dict(zip(numbers, batch, strict=True)))
            else:
                self._add_irregular_rows(numbers, batch)

    def _add_irregular_rows(self, numbers: Sequence[int], batch: Sequence[Sequence[str]]) -> None:
        pending: dict[int, Sequence[str]] = {}
        for number, row in zip(numbers, batch, strict=True):
            if self._is_header(row):
                self._append(pending)
                pending = {}
                self._set_header(row, number)
            elif "".join(row).strip():
                if len(row) < self._width or "".join(row[len(self._header) :]).strip():
                    raise InputError(
                        f"{self.path}, row {number}: {len(row)} cells, where the header has {self._width}. "
                        "The row may be cut short, or hold an unquoted separator."
                    )
                pending[number] = row
        self._append(pending)

    def _is_header(self, row: Sequence[str]) -> bool:
        """Return whether `row` names most of the columns, or has little but their names."""
        if self._header_cells.isdisjoint(row):
            return False
        match_count = len(
            self._indices.keys() & {_get_column_name(cell) for cell in row if len(cell) < _MAX_NAME_LENGTH}
        )
        if match_count < 2:
            return list(row) == self._header
        filled_count = sum(map(bool, row))
        return 2 * match_count > min(len(self._indices), filled_count)

    def _append(self, rows: dict[int, Sequence[str]]) -> None:
        if not rows:
            return
        self.row_numbers.extend(rows)
        validate_shape(self.path, len(self.row_numbers), len(self.columns))
        is_large = len(self.row_numbers) * len(self.columns) > _MIN_CELLS_TO_INTERN
        transposed = list(zip(*rows.values(), strict=False))
        for name, column in self.columns.items():
            cells = transposed[self._indices[name]] if name in self._indices else ("",) * len(rows)
            column += map(self._interned.setdefault, cells, cells) if is_large else cells
