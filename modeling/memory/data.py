"""Choices between two remembered ports, as models see them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from modeling.core.arrays import Floats, Integers
from modeling.core.dataset import TaskData
from modeling.memory.trial_types import ages_of_types, trial_types
from participants.errors import InputError
from participants.frames import with_plain_types
from participants.validation.checks import Validator
from participants.validation.copies import find_repeated_run
from stimuli.recency.rules import CONDITION, EPOCH_TRIALS

AGES = ["distractor_age", "target_age"]
_SECONDS = ["distractor_seconds", "target_seconds"]


@dataclass(frozen=True)
class MemoryDesign:
    condition: str = CONDITION


def has_times(trials: pd.DataFrame) -> bool:
    return all(name in trials and trials[name].notna().all() for name in _SECONDS)


@dataclass(frozen=True, eq=False)
class ChoiceData(TaskData):
    """One subject's valid choices. A response of 1 is an error."""

    task_name = "memory for order"

    @classmethod
    def checked(cls, trials: pd.DataFrame) -> pd.DataFrame:
        from modeling.memory.logs import answers_of

        if missing := [name for name in ("subject", *AGES, "outcome") if name not in trials]:
            raise InputError(
                f"The table has no column {missing[0]}. Make it with gemm.read_data or gemm.trials_of_log."
            )
        trials = with_plain_types(trials).reset_index(drop=True)
        Validator.from_frame(trials).run("copies", find_repeated_run, answers_of(trials))
        return trials

    @classmethod
    def of(cls, subject: str, trials: pd.DataFrame) -> ChoiceData:
        outcome = trials["outcome"].to_numpy()
        rows = np.flatnonzero(outcome != "invalid")
        table = trials[AGES + _SECONDS * has_times(trials)]
        return cls(subject, CONDITION, table, rows, (outcome[rows] == "error").astype(float), MemoryDesign())

    @classmethod
    def split(cls, checked: pd.DataFrame) -> list[ChoiceData]:
        return [cls.of(str(subject), own) for subject, own in checked.groupby("subject")]

    @classmethod
    def drawn(cls, design: MemoryDesign, n_trials: int, rng: np.random.Generator) -> ChoiceData:
        """The ages that a rat like rat D would meet."""
        from modeling.memory.logs import trials_of_log
        from modeling.memory.task import simulate

        log = simulate(n_epochs=-(-n_trials // EPOCH_TRIALS), invalid_rate=0, seed=int(rng.integers(2**32)))
        return cls.of("sim", trials_of_log(log)[:n_trials])

    @classmethod
    def designs_in(cls, fits: pd.DataFrame | None) -> list[MemoryDesign]:
        return [MemoryDesign()]

    @cached_property
    def ages(self) -> Floats:
        """Rows of the distractor's and the target's, in trials."""
        return np.array([self.column(name) for name in AGES], float)

    @cached_property
    def clock_ages(self) -> Floats:
        """The same in time, in units of the subject's median trial."""
        if not has_times(self.table):
            raise InputError("The clock model needs a choice_time on every trial.")
        seconds = self.table[_SECONDS].to_numpy(float)
        return (seconds / np.median(seconds / self.table[AGES].to_numpy(float)))[self.rows].T

    @property
    def displays(self) -> Floats:
        return self.ages.T

    def bins(self) -> Integers:
        """Each pair of ages."""
        return np.unique(self.ages[0] * (self.ages.max(initial=0) + 1) + self.ages[1], return_inverse=True)[1]

    @cached_property
    def trial_types(self) -> Integers:
        return trial_types(*self.ages)

    def error_rates(self) -> pd.DataFrame:
        """By trial type: its ages, `n`, the `observed` rate and its binomial `se`, for which no errors count as one."""
        n = np.bincount(self.trial_types)
        observed, least = np.bincount(self.trial_types, self.response) / n, 1 / np.maximum(n, 2)
        counted = observed.clip(least, 1 - least)
        ages = ages_of_types(self.ages[0], self.ages[1], self.trial_types)
        return ages.assign(n=n, observed=observed, se=np.sqrt(counted * (1 - counted) / n))
