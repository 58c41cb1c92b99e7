"""What the loader needs to know about a task."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from participants.account import Reading
from participants.errors import InputError
from participants.formats.dispatch import read_table
from participants.formats.query import TableQuery
from participants.loading.transform import TableTransform
from participants.tables import Table
from participants.validation.checks import Validator

# While trials are loaded, the product's own bookkeeping columns may have any name that a user's column has.
EXTRA_COLUMN_PREFIX = "extra:"
LOCATION_COLUMNS = ("file", "row", "study", "run")  # for messages
COUNT_COLUMN = "trial_count"  # how many trials a row of a table of counts stands for


class TrialLayout(ABC):
    """Turns a task's tables into trials. `Loader` does everything that is the same for all tasks."""

    id_column: ClassVar[str]
    dataset_columns: ClassVar[Sequence[str]] = ()  # those that tell one fitted set of trials from another
    location_columns: ClassVar[Sequence[str]] = LOCATION_COLUMNS  # those that are not returned
    min_marker_count: ClassVar[int] = 2
    known_columns: Collection[str]  # those that mean something to the task
    marker_columns: Collection[str]  # those by which its tables are recognised
    essential_columns: Sequence[str]  # named in the message for a table that is not recognised

    def __init__(self, reading: Reading, by: Sequence[str] = ()) -> None:
        """`by` are the columns whose values will be fitted apart."""
        self.by = by
        self.reading = reading
        self.recipe = reading.recipe
        self.validator = Validator(frozenset(self.recipe.accept))

    def read_table(self, path: Path, query: TableQuery) -> Table:
        return read_table(path, query)

    def get_identity(self, path: Path) -> object:
        """Return what the file's name says about whose trials it holds, or None."""
        return None

    def is_superseded(self, path: Path) -> bool:
        """Return whether a file that was already parsed is, by the format's definition, the same data."""
        return False

    def must_hold_trials(self, path: Path, first_row: Sequence[str]) -> bool:
        """Return whether a file that was not recognised is an error, although the user did not name it."""
        return False

    def drop_non_trial_rows(self, table: Table) -> list[int]:
        """Remove rows such as pages of instructions, and return their numbers."""
        return []

    def extend_selection(self, table: Table, is_selected: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return the rows that `parse` needs to see. The loader removes the trials of those that are not selected."""
        return is_selected

    @abstractmethod
    def list_missing_columns(self, table: Table) -> list[str]: ...

    @abstractmethod
    def parse(self, table: Table) -> pd.DataFrame:
        """Return the trials, with their `row` in the file, any extra columns under their prefix, and any counts."""

    def parse_studies(self, roots: Sequence[Path], transform: TableTransform) -> Iterable[tuple[pd.DataFrame, int]]:
        """Yield the studies' selected trials, with the number of trials that `where` left out."""
        raise InputError(f"{roots[0]} is a study folder, and this command reads tables.")

    def finalize(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Run the checks that need all the trials, and return those that are to be analysed."""
        return trials
