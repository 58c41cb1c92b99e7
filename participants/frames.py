"""Users' DataFrames, whatever types their columns have."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from participants.cell_text import column_name
from participants.tables import Table


def with_plain_types(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame` with its nullable, Arrow and categorical columns as NumPy has them, and NaN for what is missing."""
    usual_text = pd.Series([""]).dtype
    changed = [name for name, dtype in frame.dtypes.items() if not isinstance(dtype, np.dtype) and dtype != usual_text]
    frame = frame.copy(deep=False) if changed else frame
    for name in changed:
        column = frame[name]
        frame[name] = column.astype(object).where(column.notna(), np.nan).infer_objects()
    return frame


def _holds_numbers(column: pd.Series) -> bool:
    return is_numeric_dtype(column.dtype) or is_bool_dtype(column.dtype)


class FrameTable(Table):
    """A DataFrame, for the same checks that a file gets. Its numbers are taken as they are, which is fast."""

    def __init__(self, frame: pd.DataFrame, name: str = "the table") -> None:
        names = [column_name(str(column)) for column in frame.columns]
        self.path, self.rows = Path(name), np.arange(1, len(frame) + 1)
        self._repeated = {name for name in names if names.count(name) > 1}
        self.headers = dict(zip(names, map(str, frame.columns), strict=True))
        self.cells = {name: column for name, (_, column) in zip(names, frame.items(), strict=True)}

    def _distinct(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        codes, values = pd.factorize(pd.Series(self.cells[column], copy=False))
        texts = [*map(str, values), *[""] * bool(len(codes) and codes.min() < 0)]
        return codes % max(len(texts), 1), np.array(texts, dtype=object)

    def take(self, rows: np.ndarray) -> None:
        self.rows, self.cells = (
            self.rows[rows],
            {name: pd.Series(cells).iloc[rows] for name, cells in self.cells.items()},
        )

    def _floats(self, column: str) -> NDArray[np.float64]:
        self.require(column)
        if _holds_numbers(cells := self.cells[column]):
            return np.array(pd.Series(cells).to_numpy(float, na_value=np.nan))
        return super()._floats(column)

    def _text_columns(self) -> Iterable[Iterable[str]]:
        return (
            [cell for cell in pd.Series(cells).drop_duplicates() if isinstance(cell, str)]
            for cells in self.cells.values()
            if not _holds_numbers(cells)
        )
