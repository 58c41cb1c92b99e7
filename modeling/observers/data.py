"""Change-detection trials, as models see them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modeling.core.arrays import Floats, Integers
from modeling.core.dataset import TaskData
from modeling.observers.design import MIXED, NUMBERED, SINGLE, WHOLE, Design, blank_trials, level_names
from modeling.observers.engine.pooling import TrialArrays
from participants import reliabilities
from participants.layouts import FIXED, ORIENTATION, SAME
from participants.trial_table import (
    KEYS,
    by_condition,
    change_sizes,
    dataset_rows,
    in_order_shown,
    periods,
    second_display,
    trials_to_fit,
)
from stimuli.trials import CONDITIONS

_TRIALS_A_BIN, _MAX_BINS = 30, 8
_ALL_LEVELS = (*level_names(2), *NUMBERED)


class _Items(NamedTuple):
    """Of every trial of a table."""

    names: tuple[str, ...]  # of the levels' precisions
    counts: Integers  # trials x levels: the items that are compared
    tested: Integers  # the level of the probed or changed item, or else the highest that is shown
    single: np.ndarray
    change: Floats  # an angle from 0 to pi, or NaN

    @classmethod
    def of(cls, table: pd.DataFrame) -> _Items:
        if len(scale := reliabilities.stated_scale(table)) > 2:
            places = reliabilities.places_on(scale, reliabilities.item_reliabilities(table))
            counts = np.column_stack([(places == level + 1).sum(axis=0) for level in range(len(scale))])
        else:
            counts = np.column_stack([table["set_size"] - table["n_high"], table["n_high"]])
        changed, levels = table["target"].to_numpy() > 0, np.arange(counts.shape[1])
        if reliabilities.TARGET_LEVEL in table:
            tested = table[reliabilities.TARGET_LEVEL].to_numpy(np.int64) - 1
        else:
            tested = np.where(changed, table["target_high"].to_numpy(np.int64), -1)
        tested = np.where(tested < 0, ((counts > 0) * levels).max(axis=1), tested)
        single = table["probed"].notna().to_numpy() if "probed" in table else np.zeros(len(table), bool)
        counts[single] = levels == tested[single, None]
        change = np.radians(360 / periods(table) * change_sizes(table))
        return cls(level_names(len(levels)), counts, tested, single, change * changed)


@dataclass(frozen=True, eq=False)
class ChangeData(TaskData):
    """A response of 1 is "change"."""

    design: Design
    items: _Items

    task_name = "change detection"

    @classmethod
    def of(cls, participant: str, condition: str, table: pd.DataFrame) -> ChangeData:
        """From a checked table of one condition."""
        response = table["response"].to_numpy(float) if "response" in table else np.zeros(len(table))
        period = None if table["change_deg"].isna().any() else int(periods(table)[0])
        design = Design(
            condition,
            period_deg=period,
            second_display=second_display(table),
            in_order=bool(in_order_shown(table).all()),
        )
        return cls(
            participant, condition, table, rows := np.arange(len(table)), response, design, _Items.of(table)
        ).part(rows)

    def part(self, rows: np.ndarray, among: Sequence[ChangeData] = ()) -> ChangeData:
        data, items = self.take(rows), self.items
        single, shown = items.single[data.rows], items.counts[data.rows].sum(axis=0)
        sizes = [size for other in among for size in other.design.set_sizes] or pd.unique(
            data.column("set_size")
        ).tolist()
        design = replace(
            self.design,
            set_sizes=tuple(sizes),
            has_formulas=bool(among),
            levels=tuple(name for name, seen in zip(items.names, shown, strict=True) if seen),
            probe=SINGLE if single.all() else MIXED if single.any() else WHOLE,
        )
        return replace(data, design=design)

    @classmethod
    def aligned(cls, datasets: Sequence[ChangeData]) -> Sequence[ChangeData]:
        """Where a reliability is low in one condition and high in another, all are put on one scale."""
        named = {(name, value) for data in datasets for name, value in data.meanings().items() if value is not None}
        scale = np.array(sorted({value for _, value in named}), float)
        if len(named) == len(scale) or len(scale) > reliabilities.MAX_LEVELS:
            return datasets
        tables = (data.table.assign(**{reliabilities.SCALE: reliabilities.scale_text(scale)}) for data in datasets)
        tables = (reliabilities.with_reliabilities(table, [np.arange(len(table))]) for table in tables)
        return [cls.of(data.participant, data.condition, table) for data, table in zip(datasets, tables, strict=True)]

    def meanings(self) -> Mapping[str, float | None]:
        """The reliability of each precision, where the trials give it."""
        if len(scale := reliabilities.stated_scale(self.table)) <= 2:
            scale = reliabilities.levels_in(reliabilities.item_reliabilities(self.table))
        names = self.items.names if len(scale) > 1 else self.design.levels
        return dict(zip(names, np.round(scale, 6).tolist() or [None], strict=False))

    @classmethod
    def checked(cls, trials: pd.DataFrame) -> pd.DataFrame:
        return trials_to_fit(trials)

    @classmethod
    def split(cls, checked: pd.DataFrame) -> list[ChangeData]:
        return [cls.of(*key, checked.iloc[_as_slice(rows)]) for key, rows in dataset_rows(checked).items()]

    @classmethod
    def drawn(cls, design: Design, n_trials: int, rng: np.random.Generator) -> ChangeData:
        return cls.of("sim", design.condition, blank_trials(design, n_trials, rng))

    @classmethod
    def described(cls, datasets: Sequence[ChangeData]) -> dict[str, Any]:
        designs = [data.design for data in datasets]
        probes, stated = {design.probe for design in designs}, [design.period_deg for design in designs]
        return {
            "set_sizes": " ".join(map(str, sorted({size for design in designs for size in design.set_sizes}))),
            "levels": " ".join(name for name in _ALL_LEVELS if any(name in design.levels for design in designs)),
            "second_display": FIXED if any(design.line for design in designs) else SAME,
            "probe": probes.pop() if len(probes) == 1 else MIXED,
            "period_deg": np.nan if None in stated else stated[0],
            "n_changes": sum(int(np.count_nonzero(data.arrays.change > 1e-6)) for data in datasets),
        }

    @classmethod
    def designs_in(cls, fits: pd.DataFrame | None) -> list[Design]:
        if fits is None:
            return [Design(condition) for condition in CONDITIONS]
        fits = fits.dropna(subset="nll")
        stated = fits.reindex(columns=["condition", "set_sizes", "levels", "second_display", "probe", "period_deg"])
        stated = stated.astype(object).fillna("").assign(varies=_has_varied_precision(fits))
        if (silent := stated["levels"] == "").any():
            stated.loc[silent, "levels"], stated.loc[silent, "period_deg"] = _fitted_levels(fits)[silent], ORIENTATION
        return [
            Design(
                str(condition),
                tuple(int(float(size)) for size in str(sizes or 4).split()),
                levels=tuple(levels.split()),
                has_formulas=varies,
                second_display=second,
                probe=probe or WHOLE,
                period_deg=int(period) if period else None,
            )
            for condition, sizes, levels, second, probe, period, varies in stated.drop_duplicates().to_numpy()
        ]

    @classmethod
    def fullest_design(cls) -> Design:
        return Design("line", (1, 8), probe=MIXED)

    @cached_property
    def arrays(self) -> TrialArrays:
        items, kinds = self.items, self.design.kinds
        columns = np.array([items.names.index(name) for name in kinds])
        counts = items.counts[self.rows][:, columns]
        counts[:, 0] *= kinds[0] != kinds[1]
        target_kind = np.searchsorted(columns, items.tested[self.rows], side="right") - 1
        change = np.nan_to_num(items.change[self.rows], nan=np.pi)  # no model that applies asks its size
        return TrialArrays(
            kinds, self.column("set_size"), self.column("n_high"), counts, target_kind, change, self.response
        )

    @property
    def errors(self) -> Floats:
        return np.abs(self.response - (self.column("target") > 0))

    @property
    def displays(self) -> Floats:
        items, arrays = self.items, self.arrays
        columns = [arrays.set_size, arrays.n_high, items.tested[self.rows] == 0, np.round(arrays.change * 1e6)]
        if len(items.names) > 2 or items.single.any():
            columns[1] = items.counts[self.rows]
            columns.append(items.tested[self.rows])
        return np.column_stack(columns)

    def bins(self) -> Integers:
        """Trials alike in set size and reliabilities, in even bins of change; no change is its own."""
        group = self.arrays.roughly(self.n_trials // (2 * _TRIALS_A_BIN)).groups()[1]
        change, place = self.arrays.change, np.zeros(len(group), np.int64)
        for index in np.unique(group):
            rows = np.flatnonzero((group == index) & (change > 0))
            n_bins = int(np.clip(len(rows) // _TRIALS_A_BIN, 1, _MAX_BINS))
            edges = np.quantile(change[rows], np.arange(1, n_bins) / n_bins) if len(rows) else np.empty(0)
            place[rows] = 1 + np.searchsorted(edges, change[rows])
        return np.unique((_MAX_BINS + 1) * group + place, return_inverse=True)[1]


def designs_by_condition(checked: pd.DataFrame) -> dict[str, list[str]]:
    """Each condition's design in words, with its share of changes. It has several where participants differ."""
    found = {}
    for condition, own in by_condition(checked).items():
        designs = dict.fromkeys(str(data.design) for data in ChangeData.split(own))
        found[condition] = [f"{design}; a change on {(own['target'] > 0).mean():.0%} of trials" for design in designs]
    return found


def _has_varied_precision(fits: pd.DataFrame) -> pd.Series:
    varied = [name for name in fits if re.match(rf"({'|'.join(_ALL_LEVELS)}|j_line)\[", name)]
    return fits[varied].notna().any(axis=1)


def _fitted_levels(fits: pd.DataFrame) -> pd.Series:
    """For a table that does not state them: the levels whose precisions each data set's fits have, or else both."""
    has = fits.reindex(columns=level_names(2)).notna().groupby([fits[key] for key in KEYS]).transform("any")
    lone = (has.sum(axis=1) == 1) & ("j_low" in fits)
    return has.idxmax(axis=1).where(lone, " ".join(level_names(2)))


def _as_slice(rows: Integers) -> slice | Integers:
    """Rows that follow one another as a slice, which takes no copy."""
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows
