"""A multi-start search for the optimum of any model."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from modeling.core.arrays import Floats
from modeling.core.controls import ControlFit
from modeling.core.dataset import Dataset
from modeling.core.likelihood import Likelihood
from modeling.core.model import Model, Values
from modeling.core.settings import FitSettings
from modeling.inference.box import Box
from modeling.inference.descent import Ends, descend

Patience = tuple[int, float]  # the most steps of a descent, and the nats that are worth another

AGREEMENT = 0.1  # starts agree when they end within this many nats of the best
RIVALRY = 7.0  # optima this many nats behind the best are kept, as starts for relatives and profiles
_STARTS_A_PARAMETER = 3
_CANDIDATES = 8  # each start is the best of this many points
_AGREEING_STARTS, _MAX_ROUNDS = 3, 5
EXPLORING = (40, 0.01)
_SAME_VALLEY, _FINALISTS = AGREEMENT / 4, 3
_GRID_ERROR = 1.0  # nats; optima this near the best on a rough likelihood may be the best on the exact one


@dataclass(frozen=True)
class Optimum:
    point: Floats  # in the order of `Search.names`
    nll: float
    converged: bool
    n_starts: int
    n_agreed: int
    rivals: Floats  # the distinct local optima that came close, best first
    by_whole: Sequence[Floats] = ()  # the best point at each value of a whole parameter, where it is known


def generator_for(model: Model, *keys: int) -> np.random.Generator:
    """Random numbers that depend on the model's name, and not on its place in any list."""
    return np.random.default_rng([*keys, zlib.crc32(model.name.encode())])


class Searches:
    """The searches of one data set. Each model is searched once, however many relatives start from it."""

    def __init__(self, data: Dataset, settings: FitSettings) -> None:
        self.data, self.settings = data, settings
        self.shared: dict[Any, Any] = {}  # for work that several searches need
        self._searches: dict[Model, Search] = {}

    def of(self, model: Model) -> Search:
        if (model := model.canonical(self.data.design)) not in self._searches:
            self._searches[model] = (model.own_search() or Search)(model, self)
        return self._searches[model]

    def close(self) -> None:
        """Free the pooled trials now. Searches and this refer to each other, so they would linger."""
        for own in self.shared.values():
            if isinstance(own, Searches):
                own.close()
        self.shared.clear()
        self._searches.clear()


class Search:
    """Descents from scattered starts, then from hops out of the best optimum, until starts agree."""

    polishing: Patience = (100, 1e-4)

    def __init__(self, model: Model, searches: Searches) -> None:
        self.model, self.searches, self.data, self.settings = model, searches, searches.data, searches.settings
        self.parameters = list(model.parameters(self.data.design).values())
        self._optimum: Optimum | None = None
        self._known = np.empty((0, 0))  # points that were polished elsewhere, and that the optimum must match

    @cached_property
    def names(self) -> list[str]:
        """What each place of a point holds."""
        return [parameter.name for parameter in self.parameters]

    @cached_property
    def bounds(self) -> Floats:
        """Rows of lower and of upper bounds, which are equal for a parameter that is held."""
        return np.array([self.settings.range_of(parameter) for parameter in self.parameters]).reshape(-1, 2).T

    def point_of(self, values: Values) -> Floats:
        return np.array([values[name] for name in self.names], float)

    def values_of(self, point: Floats) -> Values:
        return dict(zip(self.names, point.tolist(), strict=True))

    @cached_property
    def _stages(self) -> list[Likelihood]:
        """What is minimised, from the roughest form to the exact one."""
        exact = self.model.objective(self.data)
        return [*exact.approximations(), exact]

    @property
    def _polishing(self) -> Likelihood:
        return self._stages[-min(2, len(self._stages))]

    @property
    def optimum(self) -> Optimum:
        if self._optimum is None:  # not a cached_property, which before Python 3.12 makes all threads share one lock
            self._optimum = self._find()
        return self._optimum

    def box(self, bounds: Floats, pinned: Collection[str] = ()) -> Box:
        return Box(self.parameters, bounds[0], bounds[1], partial(self.model.gauges, design=self.data.design), pinned)

    def optima(self, most: int) -> list[Values]:
        """The best, its nearest rivals, and the best at each whole value."""
        points = [self.optimum.point, *self.optimum.rivals[1:most], *self.optimum.by_whole]
        return [{own.name: values[own.name] for own in self.parameters} for values in map(self.values_of, points)]

    def descend(
        self, likelihood: Likelihood, box: Box, starts: Floats, patience: Patience, best: float = np.inf
    ) -> Ends:
        return descend(likelihood, box, starts, *patience, best)

    def _explore(self, box: Box) -> Ends:
        """Where every descent ended on the roughest likelihood."""
        rough = self._stages[0]
        ends = self.descend(rough, box, np.vstack([self._scattered(box, 1), *self._borrowed(box)]), EXPLORING)
        for number in range(2, _MAX_ROUNDS + 1) if (box.lower < box.upper).any() else ():
            best, ends = ends.nll.min(), self._with_landmarks(ends)
            agreed = (ends.nll < best + AGREEMENT).sum() >= _AGREEING_STARTS
            starts = [
                self._hops(box, ends.points[ends.nll.argmin()]),
                *([] if agreed else [self._scattered(box, number)]),
            ]
            ends = Ends.joined([ends, self.descend(rough, box, np.vstack(starts), EXPLORING, best)])
            if agreed and ends.nll.min() > best - AGREEMENT:
                break
        return ends

    def _with_landmarks(self, ends: Ends) -> Ends:
        """Also the optima with each parameter in turn at each of its whole values or landmarks, from the best end."""
        found, marks = [ends], self.model.landmarks(self.data.design)
        for index, (parameter, (low, high)) in enumerate(zip(self.parameters, self.bounds.T, strict=True)):
            values = np.arange(low, high + 1) if parameter.whole else np.array(marks.get(parameter.name, ()))
            if low < high and len(values := values[(low <= values) & (values <= high)]):
                starts = np.tile(ends.points[ends.nll.argmin()], (len(values), 1))
                starts[:, index] = values
                found.append(self.descend(self._stages[0], self.box(self.bounds, [parameter.name]), starts, EXPLORING))
        return Ends.joined(found)

    def _find(self) -> Optimum:
        ends = self._explore(box := self.box(self.bounds))
        ends = Ends._make(column[np.argsort(ends.nll, kind="stable")] for column in ends)
        if not np.isfinite(ends.nll[0]):
            raise ArithmeticError("No parameters within the bounds are possible.")
        behind = ends.nll - ends.nll[0]
        rivals = np.flatnonzero((behind <= RIVALRY) & (np.diff(np.minimum(behind, RIVALRY), prepend=-1) > _SAME_VALLEY))
        finalists = rivals[behind[rivals] <= _GRID_ERROR][: _FINALISTS * self.settings.effort]
        polished = self.descend(self._polishing, box, ends.points[finalists], self.polishing)
        points = (
            np.vstack(
                [polished.points, self._known[self._polishing.nll(self._known) < polished.nll.min() + _GRID_ERROR]]
            )
            if len(self._known)
            else polished.points
        )
        exact = self._stages[-1].nll(points)
        point, chosen = points[exact.argmin()], exact[: len(finalists)].argmin()
        return Optimum(
            point=point,
            nll=float(self.model.likelihood(self.data).nll(point[None])[0]),
            converged=bool(polished.converged[chosen]),
            n_starts=len(behind),
            n_agreed=int((np.abs(behind - behind[finalists[chosen]]) < AGREEMENT).sum()),
            rivals=ends.points[rivals],
        )

    def _candidates(self, box: Box, n_starts: int, number: int) -> Floats:
        """Starts x candidates x parameters. Every other start spans the bounds, and the rest the plausible ranges."""
        from scipy.stats import qmc  # slow to import

        sampler = qmc.LatinHypercube(len(self.names), seed=generator_for(self.model, self.settings.seed, number))
        shares = sampler.random(n_starts * _CANDIDATES).reshape(n_starts, _CANDIDATES, -1)
        for index, (parameter, low, high) in enumerate(zip(self.parameters, box.lower, box.upper, strict=True)):
            usual = max(parameter.plausible[0], low), min(parameter.plausible[1], high)
            shares[::2, :, index] = parameter.spread(
                shares[::2, :, index], usual if usual[0] < usual[1] else (low, high)
            )
            shares[1::2, :, index] = parameter.spread(shares[1::2, :, index], (low, high))
        return shares

    def _best_of_each(self, candidates: Floats) -> Floats:
        nll = self._stages[0].nll(candidates.reshape(-1, len(self.names))).reshape(candidates.shape[:2])
        return candidates[np.arange(len(candidates)), np.nan_to_num(nll, nan=np.inf).argmin(axis=1)]

    def _scattered(self, box: Box, number: int) -> Floats:
        if not (n_free := int((box.lower < box.upper).sum())):
            return box.lower[None]
        return self._best_of_each(self._candidates(box, self.settings.effort * _STARTS_A_PARAMETER * n_free, number))

    def _borrowed(self, box: Box) -> list[Floats]:
        """Starts at a relative's optima, with the parameters that it lacks scattered."""
        model, shared = self.model.starts_from() or (self.model, ())
        if not len(box.free) or set(shared).isdisjoint(self.names):
            return []
        searches = Searches(self.data, self.settings.only_of(shared))
        search = searches.of(model)
        optima = [search.values_of(point) for point in (search.optimum.point, *search.optimum.rivals[1:3])]
        searches.close()
        candidates = self._candidates(box, 2 * len(optima), 0)
        for index, name in enumerate(self.names):
            if name in shared and name in optima[0]:
                candidates[..., index] = np.repeat([values[name] for values in optima], 2)[:, None]
        return [self._best_of_each(candidates.clip(box.lower, box.upper))]

    def _hops(self, box: Box, point: Floats) -> Floats:
        """An optimum with each parameter in turn at each of its bounds, where the ridges end that descents stall on."""
        hops = np.tile(point, (2, len(box.free), 1))
        hops[:, np.arange(len(box.free)), box.free] = box.lower[box.free], box.upper[box.free]
        return hops.reshape(-1, len(point))

    def more_facts(self) -> dict[str, float]:
        """More columns for the fit."""
        return {}

    def fit_control(self) -> ControlFit | None:
        """Refit the model with nuisance parameters. Return None if it has no control fit."""
        return None

    def settled(self, starts: Floats, held: Collection[str]) -> tuple[Floats, Floats]:
        """The rough optimum from each start with these parameters left as they are in the first, and its nll."""
        return self.descend(self._stages[0], self.box(self._holding(starts[0], held)), starts, EXPLORING)[:2]

    def _holding(self, point: Floats, held: Collection[str]) -> Floats:
        return np.where([name in held for name in self.names], point, self.bounds)

    # For profiles

    def profile_order(self, names: list[str]) -> list[str]:
        return names

    def nearby_optima(self, estimate: Floats) -> Floats:
        return self.optimum.rivals

    def profile_bounds(self) -> Floats:
        return self.bounds

    def score(self, points: Floats) -> Floats:
        """The nll of each point, as accurately as `refit` gives it."""
        return self._polishing.nll(points)

    def refit(self, bounds: Floats, inside: Floats, thorough: bool, goal: float) -> tuple[Floats, Floats]:
        """Optima within narrower bounds, and their nll, starting from points `inside` a 95% region, nearest first.

        A `thorough` refit is asked for where the best nll is near the `goal`, and so may end an interval.
        """
        box = self.box(bounds)
        wholes = inside[:, [own.whole for own in self.parameters]].sum(axis=1)
        nearest = inside[np.unique(wholes, return_index=True)[1]]  # at each whole value
        starts = np.vstack([nearest, inside[-1:], self._scattered(box, 1)[::2]]) if thorough else nearest
        ends = self.descend(self._stages[0], box, starts, EXPLORING)
        if len(self._stages) > 1:
            ends = self.descend(self._polishing, box, ends.points[[ends.nll.argmin()]], EXPLORING)
        return ends.points, ends.nll
