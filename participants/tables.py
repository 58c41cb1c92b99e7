"""A table of text cells, and their checked conversion to labels and numbers."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from participants.cell_text import (
    GROUPED_NUMBER,
    INVISIBLE,
    MISSING,
    column_name,
    format_cells,
    normalize_value,
    tidy,
    unwrap_list,
)
from participants.errors import EmptyFileError, InputError
from participants.limits import validate_shape
from participants.table_rows import ColumnCollector
from participants.table_writing import without_guard

_FEW = 12
_ASCII_SIGNS = str.maketrans("−－＋．，", "--+.,")
_NOT_A_NUMBER = "is not a number."
_DECIMAL = {mark: re.compile(rf"[-+]?\d*\{mark}\d+([eE][-+]?\d+)?") for mark in ",."}


class Table:
    """Columns of text that know which file and row each cell came from."""

    def __init__(self, path: Path, header: Sequence[str], rows: Iterable[Sequence[str]], first_row: int) -> None:
        collector = ColumnCollector(path, header)
        collector.add_rows(rows, first_row)
        self.path = path
        self.headers = collector.headers
        self.rows = np.array(collector.row_numbers, dtype=np.int64)
        self.cells: dict[str, Any] = dict(collector.columns)
        self._repeated = collector.repeated_names
        self._segments = collector.segments

    @classmethod
    def from_columns(cls, path: Path, columns: Mapping[str, Any]) -> Table:
        """Return a table of typed `columns` of one length, whose rows are numbered from 1."""
        table = Table(path, list(columns), (), 1)
        row_count = len(next(iter(columns.values()), ()))
        validate_shape(path, row_count, len(columns))
        table.rows = np.arange(1, row_count + 1)
        table.cells = {column_name(name): format_cells(values) for name, values in columns.items() if column_name(name)}
        return table

    def set_column(self, column: str, cells: np.ndarray) -> None:
        """Add or replace a column. Its cells do not count as evidence of the file's decimal mark."""
        self._decimal_marks = self._decimal_marks
        self._repeated = self._repeated - {column}
        self.cells[column] = cells

    def require_in_every_segment(self, names: Collection[str]) -> None:
        """Where files were joined, raise if rows stand under a header that lacks one of `names` that another has."""
        present = set(names) & set().union(*(columns for _, columns in self._segments))
        header_rows = [row_number for row_number, _ in self._segments]
        for index in np.unique(np.searchsorted(header_rows, self.rows)) - 1:
            row_number, columns = self._segments[index]
            for name in sorted(present - columns):
                header = f"the header in row {row_number}" if row_number else "the first header"
                raise InputError(f"{self.path}: {header} has no column {name}, as another has. Name its columns alike.")

    def get_raw_cells(self, column: str) -> np.ndarray:
        """Return a column's text as it stands in the file."""
        return self.convert(column, str, object)

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def fill(self, column: str, value: str) -> None:
        """Give every row this value, in a column that the table lacks."""
        if column in self:
            self.refuse(~(self.equals(column, value) | self.blank(column)), column, f"is not the {value} that was set.")
        self.cells[column] = [value] * len(self)

    def rename(self, sources: Mapping[str, str]) -> None:
        """Give each name the cells of its source. All other columns go."""
        self.cells = {name: self.cells[source] for name, source in sources.items()}
        self.headers = {name: self.headers.get(source, source) for name, source in sources.items()}
        self._repeated = {name for name, source in sources.items() if source in self._repeated}

    def recode(self, column: str, codes: Mapping[str, str]) -> None:
        """Replace the keys of `codes` by their values. Case counts only if two keys differ in nothing else."""
        is_case_sensitive = len({code.casefold() for code in codes}) < len(codes)
        indices = self._match_values(column, list(codes), match_case=is_case_sensitive)
        replacements = np.array([*codes.values(), ""], object)
        self.cells[column] = np.where(indices >= 0, replacements[indices], self.get_raw_cells(column))

    def equals(self, column: str, value: str) -> NDArray[np.bool_]:
        """Return which rows have this text in any case, or this number however it is written."""
        return self._match_values(column, [value], match_case=False) == 0

    def _match_values(self, column: str, values: Sequence[str], *, match_case: bool) -> NDArray[np.int64]:
        """Return the index in `values` that each cell equals, or -1. The space key is not an empty cell."""
        fold = str if match_case else str.casefold
        index_by_text = {fold(normalize_value(value)): index for index, value in enumerate(values)}
        index_by_number = {}
        for text, index in index_by_text.items():
            with contextlib.suppress(ValueError):
                index_by_number[float({"true": 1, "false": 0}.get(text.casefold(), text))] = index

        def find_index(cell: str) -> int:
            text = normalize_value(cell)
            index = index_by_text.get(fold(text), index_by_text.get("", -1) if text.lower() in MISSING else -1)
            if index < 0 and index_by_number:
                with contextlib.suppress(ValueError):
                    return index_by_number.get(self._number(cell), -1)
            return index

        return self.convert(column, find_index, np.int64)

    def blank(self, *columns: str) -> NDArray[np.bool_]:
        """The rows that have nothing in any of these columns that the table has."""
        empty = np.ones(len(self), bool)
        for column in columns:
            if column in self and empty.any():
                empty &= self.convert(column, lambda text: tidy(unwrap_list(text)).lower() in MISSING, bool)
        return empty

    def drop(self, rows: NDArray[np.bool_]) -> list[int]:
        """Remove these rows, and return their numbers."""
        dropped = self.rows[rows].tolist()
        if dropped:
            self.take(~rows)
        return dropped

    def take(self, rows: np.ndarray) -> None:
        self.rows = self.rows[rows]
        self.cells = {name: np.array(cells, dtype=object)[rows] for name, cells in self.cells.items()}

    def require(self, *columns: str) -> None:
        if missing := [column for column in columns if column not in self]:
            raise InputError(f"{self.path}: no column {', '.join(missing)}. It has {', '.join(self.cells)}.")
        if repeated := self._repeated.intersection(columns):
            raise InputError(f"{self.path}: two columns are named {repeated.pop()}. Rename or remove one.")
        if not len(self):
            raise EmptyFileError(f"{self.path}: there is a header, but no rows under it.")

    def refuse(self, bad: ArrayLike, column: str, problem: str) -> None:
        """Raise for the first row that `bad` marks, if any."""
        message = self.describe_first(bad, column, problem)
        if message:
            raise InputError(message)

    def describe_first(self, bad: ArrayLike, column: str, problem: str) -> str | None:
        """Return a message that names the first cell that `bad` marks, or None if it marks none."""
        if not np.any(bad):
            return None
        index = int(np.argmax(bad))
        codes, distinct = self._distinct(column)
        value = distinct[codes[index]]
        value = value if value == " " else value.strip()[:40]
        shown = repr(value) if value else "an empty cell"
        header = self.headers.get(column, column)
        where = column if column_name(header) == column else f"{header} (as {column})"
        return f"{self.path}, row {self.rows[index]}, column {where}: {shown} {problem}"

    def _distinct(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """Each row's place among the column's distinct texts, and those texts."""
        return pd.factorize(np.array(self.cells[column], dtype=object))

    def convert(self, column: str, convert: Callable[[str], object], dtype: type) -> np.ndarray:
        """Return `convert` of each cell. A ValueError from it becomes an InputError that names the cell."""
        self.require(column)
        return self._convert_distinct(column, *self._distinct(column), convert, dtype)

    def _convert_numbers(self, column: str, convert: Callable[[str], float]) -> NDArray[np.float64]:
        self.require(column)
        codes, distinct = self._distinct(column)
        if "," not in self._decimal_marks and "_" not in "".join(distinct):
            with contextlib.suppress(ValueError):  # the usual case, without a call for each cell
                return np.where(distinct == "", "nan", distinct).astype(float)[codes]
        return self._convert_distinct(column, codes, distinct, convert, float)

    def _convert_distinct(
        self, column: str, codes: np.ndarray, distinct: np.ndarray, convert: Callable[[str], object], dtype: type
    ) -> np.ndarray:
        values: np.ndarray = np.empty(len(distinct), dtype=dtype)
        for code, text in enumerate(distinct):
            try:
                values[code] = convert(text)
            except ValueError as error:
                self.refuse(codes == code, column, str(error))
        return values[codes]

    def text(self, column: str, *, optional: bool = False) -> np.ndarray:
        def convert(text: str) -> str:
            if not (text := without_guard(tidy(text))) and not optional:
                raise ValueError("needs a value.")
            return text

        return self.convert(column, convert, object)

    def _floats(self, column: str) -> NDArray[np.float64]:
        return self._convert_numbers(column, self._number)

    def numbers(self, column: str, *, optional: bool = False) -> NDArray[np.float64]:
        """Finite numbers; with `optional`, NaN for missing ones."""
        values = self._floats(column)
        self.refuse(np.isinf(values) if optional else ~np.isfinite(values), column, "is not a finite number.")
        return values

    def any_numbers(self, column: str) -> NDArray[np.float64]:
        """NaN for words too."""

        def convert(text: str) -> float:
            try:
                return self._number(text)
            except ValueError as error:
                if str(error) != _NOT_A_NUMBER:
                    raise
                return np.nan

        return self._convert_numbers(column, convert)

    def as_written(self, column: str) -> np.ndarray:
        """Numbers if every cell is one or is missing, and otherwise text. Of two columns of one name, the last."""
        repeated, self._repeated = self._repeated, set()
        try:
            # Beside a few other values, None is a level, as in a cue that was not given.
            codes, distinct = self._distinct(column)
            none = np.array([len(distinct) <= _FEW and text.strip().lower() == "none" for text in distinct])[codes]
            with contextlib.suppress(InputError):
                if not none.any():
                    return self._floats(column)
            return np.where(self.blank(column) & ~none, np.array(np.nan, object), self.text(column, optional=True))
        finally:
            self._repeated = repeated

    def integers(self, column: str, low: int, high: int, hint: str = "") -> NDArray[np.int64]:
        values = self.numbers(column)
        bad = (values != np.round(values)) | (values < low) | (values > high)
        self.refuse(bad, column, f"is not a whole number from {low} to {high}. {hint}".strip())
        return values.astype(np.int64)

    def _text_columns(self) -> Iterable[Iterable[str]]:
        return self.cells.values()

    def _shows_decimal(self, mark: str) -> bool:
        """Whether any cell has this mark where it cannot be separating thousands."""
        return any(
            _DECIMAL[mark].fullmatch(cell.strip()) and not GROUPED_NUMBER[mark].fullmatch(cell.strip())
            for column in self._text_columns()
            if mark in "".join(column)
            for cell in column
        )

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return {mark for mark in ",." if self._shows_decimal(mark)}

    def _number(self, text: str) -> float:
        text = unwrap_list(INVISIBLE.sub("", text))
        text = re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)", "", text.strip().translate(_ASCII_SIGNS)).lower()
        if text in MISSING:
            return np.nan
        if text in ("true", "false"):
            return float(text == "true")
        if "," in text and "." in text:
            grouping = min(",.", key=text.index)
            if GROUPED_NUMBER[grouping].match(text):
                text = text.replace(grouping, "")
        for mark, other in (",.", ".,") if "," in text or "," in self._decimal_marks else ():
            if GROUPED_NUMBER[mark].fullmatch(text) and mark not in self._decimal_marks:
                if other in self._decimal_marks:
                    raise ValueError(f"is ambiguous: other cells use {other!r} for decimals. Remove separators.")
                if mark == ",":
                    raise ValueError("could have a decimal or a thousands comma. Save with decimal points.")
        try:
            return float(text.replace(",", ".").replace("_", "?"))
        except ValueError:
            raise ValueError(_NOT_A_NUMBER) from None
