"""The search for a joint fit. It starts from separate fits, which the base model's own search does best."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from modeling.core.arrays import Floats
from modeling.core.dataset import Dataset
from modeling.core.model import Values
from modeling.core.parameter import stem
from modeling.inference.box import Box
from modeling.inference.descent import Ends
from modeling.inference.joint.cells import Cells
from modeling.inference.joint.model import Joint, Layout
from modeling.inference.search import AGREEMENT, EXPLORING, Search, Searches

_MOST_CELLS_FITTED, _FEWEST_TRIALS = 12, 30  # past these, only whole conditions are fitted apart
_OPTIMA = 3  # of each separate fit, that give a start
_RUNNERS_UP = 2  # starts that are descended from, beside that of each separate fit's best optimum
_MAX_ROUNDS = 3
_STRAIN = 3  # nats for each parameter that sharing saves, where a true model loses a half


class JointSearch(Search):
    model: Joint
    data: Cells
    polishing = (60, 0.005)

    def __init__(self, model: Joint, searches: Searches) -> None:
        super().__init__(model, searches)
        self.layout: Layout = model.layout(self.data.design)

    # Separate fits

    def _search_of(self, key: object, data: Dataset) -> Search:
        """Of the base model on some of the trials. Its relatives share them."""
        if key not in self.searches.shared:
            self.searches.shared[key] = Searches(data, self.settings)
        return self.searches.shared[key].of(self.model.base)

    @cached_property
    def _of_conditions(self) -> list[Search]:
        return [self._search_of(data.condition, data) for data in self.data.conditions()]

    @cached_property
    def _of_cells(self) -> dict[int, Search]:
        if len(self.data.design.cells) == len(self.data.sources) == len(self._of_conditions):
            return dict(enumerate(self._of_conditions))
        return {cell: self._search_of(cell, data.part(np.arange(data.n_trials))) for cell, _, data in self.data.cells()}

    @property
    def _fits_cells(self) -> bool:
        sizes = [search.data.n_trials for search in self._of_cells.values()]
        return len(sizes) <= _MOST_CELLS_FITTED and min(sizes) >= _FEWEST_TRIALS

    def _optima(self, search: Search) -> list[Values]:
        """Its best few, each both ways round where two parameters can swap there but not here."""
        base, design = self.model.base, search.data.design
        found = search.optima(_OPTIMA * self.settings.effort)
        swaps = [pair for pair in base.exchangeable(design) if pair not in self.model.exchangeable(self.data.design)]
        return found + [values | {a: values[b], b: values[a]} for values in found for a, b in swaps]

    def _own_optima(self, cell: int) -> list[Values]:
        return self._optima(self._of_cells[cell]) if self._fits_cells and cell in self._of_cells else []

    @cached_property
    def _without_formulas(self) -> Search:
        if len(self.data.sources) == 1:
            return self._of_conditions[0]
        if (key := None) not in self.searches.shared:
            self.searches.shared[key] = Searches(
                Cells.of(self.data.conditions(), self.data.condition, ()), self.settings
            )
            self.searches.shared[key].shared |= {own.data.condition: own.searches for own in self._of_conditions}
        return self.searches.shared[key].of(self.model)

    def more_facts(self) -> dict[str, float]:
        # A setting for one value of a parameter has no counterpart there, so the two fits would not be nested.
        if not self.data.design.matrices or any(
            name != stem(name) for name in (*self.settings.fixed, *self.settings.bounds)
        ):
            return {}
        search = self._without_formulas
        free = self.settings.free_parameters(search.model, search.data.design)
        return {"nll_shared": search.optimum.nll, "n_params_shared": len(free)}

    # Starts, from the base model's values in each cell

    def _point(self, each: Sequence[Values]) -> Floats:
        """A parameter that a cell's values lack is taken from a condition that has it."""
        usual = {name: float(link.parameter.spread(0.5)) for name, link in self.layout.links.items()}
        for search in self._of_conditions:
            usual |= self._optima(search)[0]
        return self.point_of(self.layout.from_cells([usual | values for values in each])).clip(*self.bounds)

    def _by_cell(self, point: Floats) -> list[Values]:
        return self.layout.by_cell(self.values_of(point))

    def get_cell_values(self) -> list[Values]:
        """Return the base model's values in each cell, at the optimum."""
        return self._by_cell(self.optimum.point)

    def get_shared_cell_values(self) -> list[Values]:
        """Return the same for the fit with no formulas."""
        search, design = self._without_formulas, self.data.design
        if isinstance(search, JointSearch):
            values_by_source = search.get_cell_values()
            return [values_by_source[source] for source in design.source]
        return self._optima(search)[:1] * len(design.cells)

    def _simpler_optima(self) -> Iterator[list[Values]]:
        """Of the fit with no formulas and of its special cases, so that it fits no worse than they do."""
        design = self.data.design
        if design.matrices:
            yield self.get_shared_cell_values()
        for case in self.model.special_cases(design):
            if isinstance(search := self.searches.of(case), JointSearch):
                pairs = zip(search._by_cell(search.optimum.point), design.cells, strict=True)
                yield [self.model.base.imitating(search.model.base, values, data.design) for values, data in pairs]

    def _settled(self, point: Floats, n_optima: int | None) -> Floats:
        """What is shared stays as it is. In each cell the rest is fitted, from the point and from its own optima."""
        each, layout = self._by_cell(point), self.layout
        shared = [
            name
            for name, link in layout.links.items()
            if len(link.anchors) < min(2, link.weights.any(axis=1).sum()) or not link.labels
        ]
        for cell, search in self._of_cells.items():
            held, own = (
                {name: each[cell][name] for name in shared if name in each[cell]},
                search.model.parameters(search.data.design),
            )
            if set(own) - set(held):
                starts = [
                    search.point_of(each[cell] | values | held) for values in ({}, *self._own_optima(cell)[:n_optima])
                ]
                points, nll = search.settled(np.array(starts).clip(*search.bounds), held)
                found = search.values_of(points[nll.argmin()])
                each[cell] |= {name: found[name] for name in own}
        return self._point(each)

    def _explore(self, box: Box) -> Ends:
        rough, n_cells, effort = self._stages[0], len(self.data.design.cells), self.settings.effort
        apart = self._point([next(iter(self._own_optima(cell)), {}) for cell in range(n_cells)])
        self._known = np.array([*map(self._point, self._simpler_optima()), apart])
        optima = [
            self._optima(search) for search in (self._of_cells.values() if self._fits_cells else self._of_conditions)
        ]
        firsts, others = (
            np.reshape(
                [self._settled(self._point([values] * n_cells), 1) for own in optima for values in own[part]],
                (-1, len(apart)),
            )
            for part in (slice(1), slice(1, None))
        )
        others = (others := np.vstack([apart, others]))[np.argsort(rough.nll(others), kind="stable")]
        # Descents leave whole numbers as they are, so each of those needs a start of its own.
        wholes = others[:, [own.whole for own in self.parameters]].sum(axis=1)
        chosen = np.union1d(np.arange(len(others))[: _RUNNERS_UP * effort], np.unique(wholes, return_index=True)[1])
        starts = [self._known[:-1], firsts, others[chosen]]
        ends = self.descend(rough, box, np.vstack(starts), EXPLORING)
        for number in range(1, _MAX_ROUNDS + 1) if len(box.free) else ():
            best, ends = ends.nll.min(), self._with_landmarks(ends)
            point = ends.points[ends.nll.argmin()]
            hops = self._settled(point, None)[None]
            hops = hops[rough.nll(hops) < best - AGREEMENT]
            if effort > 1:
                hops = np.vstack([hops, self._scattered(box, number), self._hops(box, point)])
            elif number == 1 and self._is_strained(best, len(box.free)):
                hops = np.vstack([hops, self._hops(box, point)[: len(box.free)]])  # to the lower bounds
            if len(hops):
                ends = Ends.joined([ends, self.descend(rough, box, hops, EXPLORING, best)])
            if ends.nll.min() > best - AGREEMENT:
                break
        return ends

    def _is_strained(self, nll: float, n_free: int) -> bool:
        """Whether sharing costs so much that the best compromise may be like none of the separate fits."""
        if not self._fits_cells:
            return True
        apart = self._of_cells.values()
        saved = sum(len(self.settings.free_parameters(own.model, own.data.design)) for own in apart) - n_free
        return nll - sum(own.optimum.nll for own in apart) > _STRAIN * (saved + 1)
