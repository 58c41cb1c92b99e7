"""A table with one row a participant, joined to trials by id."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from participants.cell_text import column_name, format_cells
from participants.errors import InputError
from participants.formats.dispatch import read_table
from participants.formats.query import TableQuery
from participants.frames import FrameTable
from participants.ids import id_key
from participants.layouts import is_known
from participants.other_columns import with_one_type
from participants.tables import Table

_ID_COLUMNS = ("participant", "subject", "participant_id", "id")


def _get_key(participant_id: str) -> str:
    """A spreadsheet drops leading zeros, and BIDS adds a prefix."""
    return id_key(participant_id).removeprefix("sub-")


class Covariates:
    """`id_names` are the names that the id column has in the trials and their files. `codes` are a recipe's."""

    def __init__(
        self, path: str | Path, id_names: Iterable[str], codes: Mapping[str, Mapping[str, str]] | None = None
    ) -> None:
        self.path = Path(path).expanduser()
        candidates = list(dict.fromkeys([*map(column_name, id_names), *_ID_COLUMNS]))
        table = read_table(self.path, TableQuery(candidates, 1))
        id_column = next(name for name in candidates if name in table)
        names = [name for name in table.cells if name not in candidates]
        table.require(id_column, *names)
        for name in set(names).intersection(codes or ()):
            table.recode(name, (codes or {})[name])
        ids = table.text(id_column)
        values = pd.DataFrame({name: format_cells(table.as_written(name)) for name in names}, range(len(ids)))
        is_conflict = pd.Series(ids).duplicated() & ~values.assign(**{id_column: ids}).duplicated()
        table.refuse(is_conflict, id_column, "has a second row with other values. Give one row a participant.")
        self.columns: dict[str, np.ndarray] = {name: np.append(values[name].to_numpy(object), "") for name in names}
        self._row_by_id = {participant_id: row for row, participant_id in enumerate(ids)}
        self._ids_by_key: dict[str, list[str]] = {}
        for participant_id in self._row_by_id:
            self._ids_by_key.setdefault(_get_key(participant_id), []).append(participant_id)

    def _find_row(self, participant_id: str) -> int:
        """Return -1, the index of each column's empty last cell, for an id with no row of its own."""
        if participant_id in self._row_by_id:
            return self._row_by_id[participant_id]
        matches = self._ids_by_key.get(_get_key(participant_id), [])
        return self._row_by_id[matches[0]] if len(matches) == 1 else -1

    def join(self, table: Table, id_column: str) -> None:
        """Add the columns to `table`. One that it has already must agree, wherever both have a value."""
        codes, ids = pd.factorize(table.text(id_column, optional=True))
        rows = np.array([self._find_row(participant_id) for participant_id in ids], int)[codes]
        for name, cells in self.columns.items():
            joined = cells[rows]
            if name in table:
                for value in pd.unique(joined[joined != ""]):
                    differs = (joined == value) & ~table.equals(name, value) & ~table.blank(name)
                    table.refuse(differs, name, f"is not the {value!r} of {self.path}. Correct one, or rename it.")
                joined = np.where(joined == "", table.get_raw_cells(name), joined)
            table.set_column(name, joined)

    def validate_coverage(self, participant_ids: Collection[str]) -> None:
        absent = [participant_id for participant_id in participant_ids if self._find_row(participant_id) < 0]
        if absent:
            raise InputError(
                f"{self.path} has no row for {', '.join(absent[:20])}. Add one for each, even with empty cells, "
                "or leave them out with --exclude."
            )


def join_covariates(trials: pd.DataFrame, path: str | Path, id_columns: Sequence[str]) -> pd.DataFrame:
    """Return `trials` with the columns of the table at `path`. The first of `id_columns` is the trials' own."""
    covariates = Covariates(path, id_columns)
    for name in filter(is_known, covariates.columns):
        raise InputError(
            f"{path}: {name} is a column that the fits depend on. Give it to fit --covariates, or rename it."
        )
    table = FrameTable(trials, "the trials")
    covariates.validate_coverage(pd.unique(table.text(id_columns[0])))
    covariates.join(table, id_columns[0])
    joined = {name: with_one_type(pd.Series(table.as_written(name), trials.index)) for name in covariates.columns}
    return trials.assign(**joined)
