"""A model over cells, and its likelihood."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from modeling.core.arrays import Floats
from modeling.core.likelihood import Likelihood
from modeling.core.model import Gauge, Model, Values
from modeling.core.parameter import Parameter
from modeling.inference.joint.cells import Cells, CellsDesign
from modeling.inference.joint.links import links_of
from participants.errors import InputError


class Layout:
    """One model's links in one design, and where each finds its anchors in a point."""

    def __init__(self, model: Model, design: CellsDesign) -> None:
        self.links = links_of(model, design)
        self.parameters = {own.name: own for link in self.links.values() for own in link.fitted}
        stops = list(accumulate(len(link.anchors) for link in self.links.values()))
        self.places = dict(zip(self.links, map(slice, [0, *stops], stops), strict=True))
        self.names = [list(model.parameters(data.design)) for data in design.cells]

    def in_cell(self, cell: int, points: Floats) -> Floats:
        """The base model's points."""
        columns = [self.links[name].in_cell(cell, points[:, self.places[name]]) for name in self.names[cell]]
        return np.column_stack(columns) if columns else points[:, :0]

    def vector(self, values: Mapping[str, Any]) -> Floats:
        return np.column_stack([values[name] for name in self.parameters] or [np.empty((1, 0))])

    def by_cell(self, values: Values) -> list[Values]:
        point = self.vector(values)
        return [
            dict(zip(names, self.in_cell(cell, point)[0].tolist(), strict=True))
            for cell, names in enumerate(self.names)
        ]

    def from_cells(self, each: Sequence[Values]) -> Values:
        """What each anchor has, given the values in every cell."""
        return {
            own.name: each[cell][name]
            for name, link in self.links.items()
            for own, cell in zip(link.fitted, link.anchors, strict=True)
        }


@dataclass(frozen=True)
class Joint(Model):
    """It goes by the name of its base. The formulas are in the design."""

    base: Model

    def __post_init__(self) -> None:
        for name in ("name", "declared", "task", "has_confidence"):
            object.__setattr__(self, name, getattr(self.base, name))

    @property
    def code_hash(self) -> str:
        return self.base.code_hash

    @property
    def fingerprint(self) -> object:
        return "joint", self.base.fingerprint

    @property
    def listed(self) -> tuple[str, ...]:
        return self.base.listed

    def layout(self, design: CellsDesign) -> Layout:
        if self.base not in design.worked_out:
            design.worked_out[self.base] = Layout(self.base, design)
        return design.worked_out[self.base]

    def why_not(self, design: CellsDesign) -> str:
        return next(filter(None, (self.base.why_not(data.design) for data in design.cells)), "")

    def parameters(self, design: CellsDesign) -> dict[str, Parameter]:
        return self.layout(design).parameters

    def values_from(self, params: Mapping[str, Any], design: CellsDesign) -> Values:
        """Trials of one kind, taken from a fit of several, find their values under its longer names."""
        longer = {
            name: params.get(link.parameter.at(link.labels[0]).name)
            for name, link in self.layout(design).links.items()
            if len(link.labels) == 1 and pd.isna(params.get(name))
        }
        try:
            return super().values_from({**params, **longer}, design)
        except InputError as error:
            raise InputError(f"{error} For a fit with formulas, give all the trials that were fitted.") from None

    def plausible(self, data: Cells, rng: np.random.Generator, given: Mapping[str, float]) -> Values:
        """Alike in every cell."""
        drawn = dict(given)
        for _, _, own in data.cells():
            drawn = self.base.plausible(own, rng, drawn) | drawn
        values = self.layout(data.design).from_cells([drawn] * len(data.design.cells))
        return {name: given.get(name, value) for name, value in values.items()}

    def gauges(self, values: Mapping[str, Floats], design: CellsDesign) -> dict[str, Gauge]:
        """Those of its base, each in the cell of its anchor."""
        layout, found, gauges = self.layout(design), dict[int, Mapping[str, Gauge]](), dict[str, Gauge]()
        points = layout.vector(values)

        def in_cell(cell: int) -> Mapping[str, Gauge]:
            if cell not in found:
                own = dict(zip(layout.names[cell], layout.in_cell(cell, points).T, strict=True))
                found[cell] = self.base.gauges(own, design.cells[cell].design)
            return found[cell]

        for name in [name for name in in_cell(0) if name in layout.links]:
            link = layout.links[name]
            gauges |= {
                own.name: in_cell(cell)[name]
                for own, cell in zip(link.fitted, link.anchors, strict=True)
                if name in in_cell(cell)
            }
        return gauges

    def predict(self, values: Values, data: Cells, *, quick: bool = False) -> Floats:
        each, result = self.layout(data.design).by_cell(values), np.empty(data.n_trials)
        for cell, chosen, own in data.cells():
            result[chosen] = self.base.predict(each[cell], own, quick=quick)
        return result

    def simulate(self, values: Values, data: Cells, rng: np.random.Generator) -> Floats:
        each, result = self.layout(data.design).by_cell(values), np.empty(data.n_trials)
        for cell, chosen, own in data.cells():
            result[chosen] = self.base.simulate(each[cell], own, rng)
        return result

    def decisions(self, values: Values, data: Cells, rng: np.random.Generator) -> tuple[Floats, Floats]:
        each, (response, sureness) = self.layout(data.design).by_cell(values), np.empty((2, data.n_trials))
        for cell, chosen, own in data.cells():
            response[chosen], sureness[chosen] = self.base.decisions(each[cell], own, rng)
        return response, sureness

    def likelihood(self, data: Cells) -> Likelihood:
        return _OverCells(self.layout(data.design), {cell: self.base.likelihood(own) for cell, _, own in data.cells()})

    def landmarks(self, design: CellsDesign) -> dict[str, Sequence[float]]:
        marks, links = self.base.landmarks(design.cells[0].design), self.layout(design).links
        return {own.name: values for name, values in marks.items() if name in links for own in links[name].fitted}

    def own_search(self) -> type[Any]:
        from modeling.inference.joint.search import JointSearch  # which needs this module

        return JointSearch

    def canonical(self, design: CellsDesign) -> Model:
        twins = {self.base.canonical(data.design) for data in design.cells}
        return Joint(twins.pop()) if len(twins) == 1 else self

    def special_cases(self, design: CellsDesign) -> tuple[Model, ...]:
        cases = dict.fromkeys(case for data in design.cells for case in self.base.special_cases(data.design))
        return tuple(
            Joint(case)
            for case in cases
            if all(
                self.base.contains(case, own) or case.canonical(own) == self.base.canonical(own)
                for own in (data.design for data in design.cells)
            )
        )

    def exchangeable(self, design: CellsDesign) -> tuple[tuple[str, str], ...]:
        layout, each = self.layout(design), [self.base.exchangeable(data.design) for data in design.cells]
        return tuple(
            pair
            for pair in dict.fromkeys(pair for pairs in each for pair in pairs)
            if set(pair) <= set(layout.parameters)
            and all(
                pair in pairs or set(pair).isdisjoint(names) for pairs, names in zip(each, layout.names, strict=True)
            )
        )


class _OverCells(Likelihood):
    def __init__(self, layout: Layout, cells: Mapping[int, Likelihood]) -> None:
        self.layout, self.cells = layout, cells
        self.counts = np.concatenate([own.counts for own in cells.values()])

    def terms(self, points: Floats) -> Floats:
        return np.hstack([own.terms(self.layout.in_cell(cell, points)) for cell, own in self.cells.items()])

    def nearby(self, points: Floats, terms: Floats, nudged: Floats) -> Floats:
        """Only the cells that a nudge reaches are worked out again."""
        result, start = np.repeat(terms[:, None], nudged.shape[1], axis=1), 0
        both = np.concatenate([points[:, None], nudged], axis=1)
        for cell, own in self.cells.items():
            there = self.layout.in_cell(cell, both.reshape(-1, both.shape[-1])).reshape(*both.shape[:2], -1)
            if (moved := (there[:, 1:] != there[:, :1]).any(axis=-1)).any():
                result[moved, start : start + len(own.counts)] = own.terms(there[:, 1:][moved])
            start += len(own.counts)
        return result

    def approximations(self) -> list[Likelihood]:
        stages = zip(*(own.approximations() for own in self.cells.values()), strict=False)
        return [_OverCells(self.layout, dict(zip(self.cells, stage, strict=True))) for stage in stages]
