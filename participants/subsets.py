"""Choosing the trials for a refit."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from participants.account import Note
from participants.errors import InputError
from participants.trial_table import KEYS, as_trials, in_order_shown


@dataclass(frozen=True)
class Subset:
    """Which trials to keep. A trial must meet every condition that is given."""

    visits: Sequence[int] = ()
    half: int | None = None  # 1 or 2, of each participant's trials in a condition
    condition_order: int | None = None  # 1 for the condition that the participant did first
    booths: Sequence[str] = ()
    max_dropped_frames: int | None = None
    min_rt_ms: float | None = None
    max_rt_ms: float | None = None

    def _conditions(self) -> list[tuple[str, str, str, object]]:
        """For each that is given: its words, a column, the Series method that tests it, and a value."""
        every = [
            ("visit {}", "visit", "isin", self.visits or None),
            ("half {} of each condition", "half", "eq", self.half),
            ("each participant's condition number {}", "condition_order", "eq", self.condition_order),
            ("booth {}", "booth", "isin", self.booths or None),
            ("at most {} dropped frames", "dropped_frames", "le", self.max_dropped_frames),
            ("responses no faster than {:g} ms", "rt_ms", "ge", self.min_rt_ms),
            ("responses no slower than {:g} ms", "rt_ms", "le", self.max_rt_ms),
        ]
        return [condition for condition in every if condition[-1] is not None]

    def __str__(self) -> str:
        return "; ".join(
            words.format(" or ".join(map(str, value)) if isinstance(value, Sequence) else value)
            for words, _, _, value in self._conditions()
        )

    def losses(self, trials: pd.DataFrame, chosen: pd.DataFrame) -> list[Note]:
        """Notes on what one might not expect `chosen`, this subset of `trials`, to lack."""
        if not (columns := {column for _, column, _, _ in self._conditions()}):
            return []
        kept = set(chosen.groupby(KEYS).groups)
        notes = [
            Note(f"{who} ({condition}) has no trial in the subset.", who)
            for who, condition in trials.groupby(KEYS).groups
            if (who, condition) not in kept
        ]
        blank = {column: trials[column].isna().sum() for column in sorted(columns - {"half"})}
        lacking = [f"The subset leaves out {n} trials that have no {column}." for column, n in blank.items() if n]
        return [*notes, *map(Note, lacking)]

    def of(self, trials: pd.DataFrame) -> pd.DataFrame:
        """The trials that are in this subset."""
        if not self._conditions():
            return trials
        table = as_trials(trials)
        if self.half and not in_order_shown(table).all():
            raise InputError("A table of counts has no order, and so no halves.")
        groups = table.groupby(KEYS)
        table = table.assign(half=1 + (2 * groups.cumcount() >= groups["target"].transform("size")))
        keep = pd.Series(True, index=trials.index)
        for _, column, method, value in self._conditions():
            if column not in table:
                raise InputError(f"These trials cannot be chosen by {column}: they have no such column.")
            if method == "isin" and (absent := set(value) - set(table[column].unique())):  # type: ignore[call-overload]
                raise InputError(f"No trial has {column} {absent.pop()!r}.")
            keep &= getattr(table[column], method)(value)
        if not keep.any():
            raise InputError(f"No trial is in the subset ({self}).")
        return trials[keep].reset_index(drop=True)
