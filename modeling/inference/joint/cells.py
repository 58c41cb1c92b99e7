"""One participant's trials, in cells within which every parameter has one value."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modeling.core.arrays import Integers
from modeling.core.dataset import Dataset, TaskData, joined_hash
from modeling.core.formulas import Formula
from participants.errors import InputError

MAX_CELLS = 100


@dataclass(frozen=True, eq=False)
class CellsDesign:
    condition: str
    cells: Sequence[TaskData]
    source: Integers  # the data set that each cell is part of
    meanings: Sequence[Mapping[str, object]]  # of each of those
    matrices: Mapping[Formula, pd.DataFrame]  # cells x terms
    values: pd.DataFrame  # cells x the condition and the formulas' columns; NaN where a cell has several
    worked_out: dict[Any, Any] = field(default_factory=dict, repr=False)  # what models have made of it


@dataclass(frozen=True, eq=False)
class Cells(Dataset):
    """Its table is those of its `sources`, one under another."""

    design: CellsDesign
    sources: Sequence[TaskData]
    cell: Integers  # of each row of the table
    row_there: Integers  # in its source's table

    @classmethod
    def of(cls, sources: Sequence[TaskData], condition: str, formulas: Sequence[Formula]) -> Cells:
        table = pd.concat([data.table.iloc[data.rows] for data in sources])
        source = np.repeat(np.arange(len(sources)), [data.n_trials for data in sources])
        named = list(dict.fromkeys(name for formula in formulas for name in formula.columns_in(table.columns)))
        matrices = {formula: formula.matrix(table) for formula in formulas}
        keys = pd.DataFrame(np.column_stack([source, *matrices.values()]).round(9))
        # Cells are numbered by their values, so that the order of the trials decides nothing.
        order = table[named].reset_index(drop=True).assign(**{"": source}).sort_values(["", *named]).index.to_numpy()
        cell = np.empty(len(table), np.int64)
        cell[order] = keys.iloc[order].groupby(list(keys), sort=False).ngroup()
        if (n_cells := cell.max() + 1) > MAX_CELLS:
            raise InputError(
                f"{', '.join(named)} would give {sources[0].participant} {n_cells:,} kinds of trial, and the limit is "
                f"{MAX_CELLS}. Put a measure that has many values into bins, as in j_high ~ I(trial // 100)."
            )
        first, starts = np.unique(cell, return_index=True)[1], np.searchsorted(source, np.arange(len(sources)))
        parts = [
            sources[own].part(np.flatnonzero(cell == number) - starts[own], sources)
            for number, own in enumerate(source[first])
        ]
        by_cell = table.reindex(columns=list(dict.fromkeys(["condition", *named]))).groupby(cell)
        design = CellsDesign(
            condition,
            parts,
            source[first],
            [data.meanings() if len(sources) > 1 else {} for data in sources],
            {formula: matrix.iloc[first] for formula, matrix in matrices.items()},
            by_cell.first().where(by_cell.nunique() == 1),
        )
        response, rows = (np.concatenate([getattr(data, name) for data in sources]) for name in ("response", "rows"))
        return cls(
            sources[0].participant, condition, table, np.arange(len(table)), response, design, sources, cell, rows
        )

    def _within(self, data: TaskData, chosen: np.ndarray) -> TaskData:
        return replace(data, rows=self.row_there[self.rows[chosen]], response=self.response[chosen])

    def cells(self) -> Iterator[tuple[int, np.ndarray, TaskData]]:
        """Each cell that has trials here: its number, which trials they are, and those as a data set."""
        cell = self.cell[self.rows]
        for number in np.unique(cell).tolist():
            yield number, cell == number, self._within(self.design.cells[number], cell == number)

    def conditions(self) -> list[TaskData]:
        """The trials here of each source."""
        source = self.design.source[self.cell[self.rows]]
        return [self._within(self.sources[number], source == number) for number in np.unique(source)]

    @cached_property
    def facts(self) -> dict[str, Any]:
        each = [data.facts for data in self.conditions()]
        sums = {name: sum(facts[name] for facts in each) for name in ("n_displays", "nll_guessing")}
        return (
            sums
            | {"trials_hash": joined_hash(facts["trials_hash"] for facts in each)}
            | self.sources[0].described(self.conditions())
        )

    @cached_property
    def fingerprint(self) -> tuple[Any, ...]:
        return *super().fingerprint, *map(str, self.design.matrices), *(data.fingerprint for data in self.sources)

    def bins(self) -> Integers:
        bins = np.zeros(self.n_trials, np.int64)
        for _, chosen, data in self.cells():
            bins[chosen] = data.bins() + bins.max() + 1
        return bins - 1


def designs_within(data: Dataset) -> list[Any]:
    """The task's own designs, of which a joint data set has one for each cell."""
    return [own.design for own in data.design.cells] if isinstance(data, Cells) else [data.design]
