"""Models with an item limit: one ordinary model for each whole value of `k`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modeling.core.arrays import Floats
from modeling.core.likelihood import Likelihood
from modeling.core.model import Gauge, Model, Values
from modeling.core.parameter import Parameter
from modeling.inference.search import RIVALRY, Optimum, Search
from modeling.observers.data import ChangeData
from modeling.observers.design import Design
from modeling.observers.likelihood import ByResponse
from modeling.observers.observer import Observer
from modeling.observers.parameters import LIMIT, limit_in
from participants.errors import InputError

K = LIMIT.name
LIMITED = {"limit": "Item limit"}


class Limited(Model):
    task = ChangeData

    @abstractmethod
    def at(self, k: int) -> Model:
        """The model at this limit, whose parameters are all the others."""

    def limits(self, design: Design) -> dict[str, Parameter]:
        return limit_in(design)

    def _at(self, values: Mapping[str, float]) -> tuple[Model, Values]:
        return self.at(int(values.get(K, 1))), {name: value for name, value in values.items() if name != K}

    def why_not(self, design: Design) -> str:
        return self.at(1).why_not(design)

    def is_usual(self, design: Design) -> bool:
        return design.tests_capacity and not self.why_not(design)

    def parameters(self, design: Design) -> dict[str, Parameter]:
        others = self.at(1).parameters(design)
        return (
            (others | limits)
            if (limits := self.limits(design))
            else {name: others[name] for name in others if name != "guess"}
        )

    def values_from(self, params: Mapping[str, Any], design: Design) -> Values:
        limit = {K: LIMIT.checked(super().values_from(params, design)[K])} if self.limits(design) else {}
        return self.at(1).values_from({"guess": 0.5, **params} if not limit else params, design) | limit

    def plausible(self, data: ChangeData, rng: np.random.Generator, given: Mapping[str, float]) -> Values:
        limit = {
            name: given.get(name, float(own.spread(rng.random()))) for name, own in self.limits(data.design).items()
        }
        values = self._at(limit)[0].plausible(data, rng, given) | limit
        return {name: values[name] for name in self.parameters(data.design)}

    def gauges(self, values: Mapping[str, Floats], design: Design) -> Mapping[str, Gauge]:
        return self.at(1).gauges(values, design)

    def predict(self, values: Values, data: ChangeData, *, quick: bool = False) -> Floats:
        model, others = self._at(values)
        return model.predict(others, data, quick=quick)

    def simulate(self, values: Values, data: ChangeData, rng: np.random.Generator) -> Floats:
        model, others = self._at(values)
        return model.simulate(others, data, rng)

    def likelihood(self, data: ChangeData) -> Likelihood:
        return _AtEachLimit(self, data, None)

    def own_search(self) -> type[Any]:
        return _LimitSearch


class _AtEachLimit(ByResponse):
    """Trials are pooled alike at every limit, so all have the same terms."""

    def __init__(self, model: Limited, data: ChangeData, stage: int | None) -> None:
        self.model, self.data, self.stage, self._made = model, data, stage, dict[int, Any]()
        self.names, self.needed = (list(own.parameters(data.design)) for own in (model, model.at(1)))
        self.counts, self.responses = self._at(1).counts, self._at(1).responses

    def _at(self, k: int) -> Any:
        if k not in self._made:
            exact = self.model.at(k).likelihood(self.data)
            self._made[k] = exact if self.stage is None else exact.approximations()[self.stage]
        return self._made[k]

    def terms(self, points: Floats) -> Floats:
        values = dict(zip(self.names, points.T, strict=True))
        others = np.column_stack([values.get(name, np.zeros(len(points))) for name in self.needed])
        limits, result = values.get(K, np.ones(len(points))), np.empty((len(points), len(self.counts)))
        for k in np.unique(limits):
            result[limits == k] = self._at(int(k)).terms(others[limits == k])
        return result

    def approximations(self) -> Sequence[Likelihood]:
        return [_AtEachLimit(self.model, self.data, stage) for stage in range(len(self._at(1).approximations()))]


class _LimitSearch(Search):
    """A whole search at every limit."""

    model: Limited

    def _find(self) -> Optimum:
        low, high = self.bounds[:, self.names.index(K)] if K in self.names else (1, 1)
        usual = {own.name: float(own.spread(0.5)) for own in self.parameters}
        searches = {k: self.searches.of(self.model.at(k)) for k in range(int(low), int(high) + 1)}
        ranked = sorted(searches, key=lambda k: searches[k].optimum.nll)
        best = searches[ranked[0]].optimum
        points = {k: [self.point_of(usual | values | {K: k}) for values in searches[k].optima(3)] for k in ranked}
        return replace(
            best,
            point=points[ranked[0]][0],
            n_starts=sum(search.optimum.n_starts for search in searches.values()),
            rivals=np.array(
                [point for k in ranked if searches[k].optimum.nll <= best.nll + RIVALRY for point in points[k]]
            ),
            by_whole=[points[k][0] for k in ranked[1:]],
        )


@dataclass(frozen=True)
class LimitedObserver(Limited):
    """An observer that holds `k` items at most, drawn at random, and decides on those alone."""

    observer: Observer

    compiled, has_confidence, extras = True, True, ("K",)
    declared = (*Observer.declared, LIMIT)
    source = "van den Berg, Awh & Ma (2014)"

    @staticmethod
    def of(model: Model) -> LimitedObserver:
        if not isinstance(model, Observer):
            raise InputError(f"{model} cannot take +K, which is for the observers that have three letters.")
        return LimitedObserver(replace(model, nickname="", reference=False))

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{self.observer}+K"

    @property
    def key(self) -> tuple[str, ...]:  # type: ignore[override]
        return *self.observer.key, "With +K it holds only k items, drawn at random."

    @property
    def listed(self) -> tuple[str, ...]:
        return *self.observer.listed, K

    def at(self, k: int) -> Observer:
        return replace(self.observer, limit=k)

    def in_series(self, design: Design) -> tuple[tuple[str, str], ...]:
        return self.observer.in_series(design)

    def exponents(self, design: Design) -> Mapping[str, tuple[str, tuple[str, ...]]]:
        return self.observer.exponents(design)

    def decisions(self, values: Values, data: ChangeData, rng: np.random.Generator) -> tuple[Floats, Floats]:
        model, others = self._at(values)
        return model.decisions(others, data, rng)

    def families(self) -> dict[str, str]:
        return self.observer.families() | LIMITED

    def uses_uncertainty(self, design: Design) -> bool | None:
        return self.observer.uses_uncertainty(design)

    def canonical(self, design: Design) -> Model:
        twin = self.observer.canonical(design)
        return LimitedObserver(twin) if self.limits(design) else twin

    def special_cases(self, design: Design) -> tuple[Model, ...]:
        from modeling.observers.rivals.noisy_slots import NoisySlots  # which needs this module

        slots = [NoisySlots(averaging=False)] if self.observer.name == "FFO" else []  # with alpha 1, and no noise
        kin = map(LimitedObserver, self.observer.special_cases(design))
        return self.observer, *kin, *(model for model in slots if not model.why_not(design))

    def imitating(self, case: Model, values: Values, design: Design) -> Values:
        if isinstance(case, LimitedObserver):
            return self.observer.imitating(case.observer, values, design)
        if isinstance(case, Limited):
            set_size = 1 if "alpha" in self.parameters(design) else min(values.get(K, 1), design.set_sizes[0])
            values = values | {design.levels[0]: values["j_total"] / set_size, "alpha": 1, "sigma_d": 0, "lapse": 0}
            return {name: values[name] for name in self.parameters(design)}
        return values | {name: own.high for name, own in self.limits(design).items()}

    def exchangeable(self, design: Design) -> tuple[tuple[str, str], ...]:
        return self.observer.exchangeable(design)
