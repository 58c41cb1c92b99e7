"""Views of some rows of a trial table, for the checks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd


@dataclass
class Rows:
    """Some rows of a trial table. Its columns are taken out once, for all the parts that share `arrays`."""

    trials: pd.DataFrame
    index: np.ndarray
    arrays: dict[str, np.ndarray]

    def __getitem__(self, column: str) -> np.ndarray:
        if column not in self.arrays:
            present = column in self.trials
            self.arrays[column] = self.trials[column].to_numpy(float) if present else np.full(len(self.trials), np.nan)
        return self.arrays[column][self.index]

    def take(self, index: np.ndarray) -> Rows:
        return Rows(self.trials, index, self.arrays)

    @cached_property
    def first(self) -> pd.Series:
        return self.trials.iloc[self.index[0]]

    @property
    def who(self) -> str:
        return "{participant} ({condition})".format(**self.first)

    def describe(self, column: str, problem: str) -> str:
        return f"{self.first.get('file', 'the table')}, column {column}: {problem}"

    def sittings(self) -> Iterator[Rows]:
        """The rows of each file and visit."""
        if "sitting" not in self.arrays:
            keys = [name for name in ("file", "visit") if name in self.trials]
            numbers = self.trials.groupby(keys, dropna=False).ngroup() if keys else np.zeros(len(self.trials))
            self.arrays["sitting"] = np.asarray(numbers)
        return (self.take(self.index[self["sitting"] == number]) for number in pd.unique(self["sitting"]))


def whole(trials: pd.DataFrame) -> Rows:
    return Rows(trials, np.arange(len(trials)), {})


def describe_files(trials: pd.DataFrame) -> str:
    """Return the files that `trials` came from, for a message."""
    files = trials["file"].unique() if "file" in trials else ["the table"]
    return ", ".join(files) if len(files) <= 2 else f"{files[0]}, {files[1]} and {len(files) - 2} more files"
