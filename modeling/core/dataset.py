"""The trials of one fit, as models see them."""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from scipy.special import entr

from modeling.core.arrays import Floats, Integers

Self = TypeVar("Self", bound="Dataset")
OfTask = TypeVar("OfTask", bound="TaskData")


@dataclass(frozen=True, eq=False)
class Dataset(ABC):
    participant: str
    condition: str  # with any values that it was split by
    table: pd.DataFrame  # all of their trials, in order
    rows: Integers  # those of the table that count: a fold has fewer, and a simulation may repeat some
    response: Floats  # 0 or 1, for each of the rows
    design: Any  # what its trials vary, which decides the parameters

    @property
    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """Columns for a table of fits: what identifies the trials, and shows whether they can tell models apart."""

    @abstractmethod
    def bins(self) -> Integers:
        """Each trial's bin of like trials, for goodness of fit."""

    @property
    def n_trials(self) -> int:
        return len(self.rows)

    def take(self: Self, rows: np.ndarray) -> Self:
        return replace(self, rows=self.rows[rows], response=self.response[rows])

    @property
    def places(self) -> Integers:
        """Each trial's label in the table that was split."""
        return self.table.index.to_numpy()[self.rows]

    def column(self, name: str) -> np.ndarray:
        return self.table[name].to_numpy()[self.rows]

    @cached_property
    def fingerprint(self) -> tuple[Any, ...]:
        """Of every column, since a lab's own model may read any."""
        content = pd.util.hash_pandas_object(self.table, index=False).to_numpy()
        digest = hashlib.sha256(content.tobytes() + self.rows.tobytes() + self.response.tobytes()).hexdigest()
        return self.participant, self.condition, *self.table.columns, digest


class TaskData(Dataset):
    """One participant's trials in one condition. Each task has its own kind."""

    task_name: ClassVar[str]

    @classmethod
    @abstractmethod
    def checked(cls, trials: pd.DataFrame) -> pd.DataFrame:
        """A user's table of trials, once it is seen to be fit for fitting."""

    @classmethod
    @abstractmethod
    def split(cls: type[OfTask], checked: pd.DataFrame) -> list[OfTask]:
        """The data sets in a table, in the order of their names."""

    @classmethod
    @abstractmethod
    def drawn(cls: type[OfTask], design: Any, n_trials: int, rng: np.random.Generator) -> OfTask:
        """New trials of a design, whose responses mean nothing yet."""

    @classmethod
    def described(cls, datasets: Sequence[Any]) -> dict[str, Any]:
        """The columns of a table of fits from which `designs_in` learns the design of these trials."""
        return {}

    @classmethod
    @abstractmethod
    def designs_in(cls, fits: pd.DataFrame | None) -> list[Any]:
        """The designs that a table of fits shows. Where it does not say, or there is none, they are the paper's."""

    @classmethod
    def fullest_design(cls) -> Any:
        """One in which models have all their parameters."""
        return cls.designs_in(None)[0]

    @property
    @abstractmethod
    def displays(self) -> Floats:
        """Trials x numbers that say all that the task's models can know of a trial."""

    @cached_property
    def facts(self) -> dict[str, Any]:
        rows = np.column_stack([self.displays, self.response]).astype("<i8")
        rows, rate = rows[np.lexsort(rows.T)], self.response.mean() if self.n_trials else 0.0
        return (
            {
                "trials_hash": "t" + hashlib.sha256(rows.tobytes()).hexdigest()[:15],  # the same in any order
                "n_displays": len(pd.DataFrame(rows[:, :-1]).drop_duplicates()),
                "nll_guessing": float(self.n_trials * (entr(rate) + entr(1 - rate))),
            }
            | self.described([self])
        )

    @property
    def errors(self) -> Floats:
        """1 for each wrong response."""
        return self.response

    # For joint fits

    def part(self: OfTask, rows: np.ndarray, among: Sequence[OfTask] = ()) -> OfTask:
        """As `take`, with the design of these trials alone, or as they are fitted `among` other data sets."""
        return self.take(rows)

    @classmethod
    def aligned(cls: type[OfTask], datasets: Sequence[OfTask]) -> Sequence[OfTask]:
        """One participant's data sets, with parameters named alike where they mean the same."""
        return datasets

    def meanings(self) -> Mapping[str, object]:
        """What some parameters stand for here. They are never shared with a data set where they stand for another."""
        return {}


def joined_hash(hashes: Iterable[str]) -> str:
    """The `trials_hash` of several conditions' trials, from that of each."""
    first, *more = parts = sorted(hashes)
    return "t" + hashlib.sha256("".join(parts).encode()).hexdigest()[:15] if more else first
