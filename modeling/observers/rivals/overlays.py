"""What any model of change detection can have laid over it: a biased lapse, and a pull towards the last response."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modeling.core.arrays import Floats
from modeling.core.likelihood import Likelihood
from modeling.core.model import Gauge, Model, Values
from modeling.core.parameter import Parameter
from modeling.inference.box import Box
from modeling.inference.descent import Ends
from modeling.inference.search import EXPLORING, Search
from modeling.observers.data import ChangeData
from modeling.observers.design import Design
from modeling.observers.likelihood import ByResponse
from modeling.observers.parameters import PARAMETERS
from participants.errors import InputError
from participants.history import PREVIOUS, previous_responses

BIAS, PULL = "bias", "pull"
_OWN = {
    BIAS: Parameter("lapse_bias", 0, 1, plausible=(0.1, 0.9), prior="uniform(0, 1)"),
    PULL: Parameter("pull", -1, 1, plausible=(0.02, 0.2), prior="norm(0, 0.1)"),
}
_LAPSE = replace(PARAMETERS["lapse"], low=0)  # for a model that has none
_NEUTRAL = {"lapse": 0.0, "lapse_bias": 0.5, "pull": 0.0}
_KEYS = {
    BIAS: "With +bias, a lapse is answered “change” with probability lapse_bias.",
    PULL: "With +pull, a share pull of responses repeat the one before, or reverse it if pull is negative.",
}
_FAMILIES = {BIAS: {"lapse": "Biased"}, PULL: {"history": "Pull"}}
_SOME_LAPSES = 0.1


@dataclass(frozen=True)
class Overlay(Model):
    base: Model
    added: tuple[str, ...]

    task = ChangeData

    def __post_init__(self) -> None:
        if self.base.task is not ChangeData:
            raise InputError(f"{self.base} cannot take +{self.added[0]}, which is for models of change detection.")
        if taken := [own.name for own in self.base.declared if own.name in [_OWN[name].name for name in self.added]]:
            raise InputError(f"{self.base} cannot take +{self.added[0]}, since it has a parameter {taken[0]} already.")
        settled = {
            "name": "+".join([self.base.name, *self.added]),
            "declared": (*self.base.declared, *self._own(self.base.declared)),
            "extras": (*self.base.extras, *self.added),
            "key": (*self.base.key, *(_KEYS[name] for name in self.added)),
            "source": self.base.source,
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)

    @staticmethod
    def adding(name: str, model: Model) -> Overlay:
        return Overlay(model.base, (*model.added, name)) if isinstance(model, Overlay) else Overlay(model, (name,))

    def _own(self, of_base: Sequence[Parameter]) -> list[Parameter]:
        lapse = [_LAPSE] * (BIAS in self.added and all(own.name != _LAPSE.name for own in of_base))
        return lapse + [_OWN[name] for name in self.added]

    @property
    def _adds_lapses(self) -> bool:
        return _LAPSE in self._own(self.base.declared)

    def _of_base(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: value
            for name, value in values.items()
            if name not in [own.name for own in self._own(self.base.declared)]
        }

    @property
    def code_hash(self) -> str:
        return self.base.code_hash

    @property
    def fingerprint(self) -> object:
        return self.base.fingerprint, self.added

    @property
    def listed(self) -> tuple[str, ...]:
        return *self.base.listed, *(own.name for own in self._own(self.base.declared))

    def why_not(self, design: Design) -> str:
        unordered = PULL in self.added and not design.in_order
        return self.base.why_not(design) or "a table of counts does not say what was answered before" * unordered

    def parameters(self, design: Design) -> dict[str, Parameter]:
        return self.base.parameters(design) | {own.name: own for own in self._own(self.base.declared)}

    def values_from(self, params: Mapping[str, Any], design: Design) -> Values:
        return self.base.values_from(params, design) | super().values_from(params, design)

    def plausible(self, data: ChangeData, rng: np.random.Generator, given: Mapping[str, float]) -> Values:
        return super().plausible(data, rng, self.base.plausible(data, rng, given) | dict(given))

    def gauges(self, values: Mapping[str, Floats], design: Design) -> Mapping[str, Gauge]:
        return self.base.gauges(self._of_base(values), design)

    def in_series(self, design: Design) -> tuple[tuple[str, str], ...]:
        return self.base.in_series(design)

    def exponents(self, design: Design) -> Mapping[str, tuple[str, tuple[str, ...]]]:
        return self.base.exponents(design)

    def landmarks(self, design: Design) -> Mapping[str, Sequence[float]]:
        return self.base.landmarks(design)

    def over(self, p: Floats, values: Mapping[str, Any], previous: Floats) -> Floats:
        """From the base's P("change") to this model's. `previous` is NaN where there was no response before."""
        if BIAS in self.added:  # the base's own lapses have been answered by a coin
            p = p + values["lapse"] * (values["lapse_bias"] - (p if self._adds_lapses else 0.5))
        if PULL in self.added:
            towards = np.where(values["pull"] < 0, 1 - previous, previous)
            p = np.where(np.isnan(previous), p, p + np.abs(values["pull"]) * (towards - p))
        return p

    def _previous(self, data: ChangeData) -> Floats:
        return (
            previous_responses(data.table, data.rows, data.response)
            if PULL in self.added
            else np.full(data.n_trials, np.nan)
        )

    def predict(self, values: Values, data: ChangeData, *, quick: bool = False) -> Floats:
        if PULL in self.added and not {"response", PREVIOUS} & set(data.table):
            raise InputError(f"{self} needs the responses, since each depends on the one before.")
        return self.over(self.base.predict(self._of_base(values), data, quick=quick), values, self._previous(data))

    def simulate(self, values: Values, data: ChangeData, rng: np.random.Generator) -> Floats:
        attending = {"lapse": 0.0} if BIAS in self.added and not self._adds_lapses else {}
        response = self.base.simulate(self._of_base(values) | attending, data, rng)
        if BIAS in self.added:
            lapses, says_change = rng.random((2, data.n_trials)) < [[values["lapse"]], [values["lapse_bias"]]]
            response = np.where(lapses, says_change, response)
        if PULL in self.added:
            # A pulled response is settled once the one before it is, so a run of them takes a pass for each.
            pulled, before = rng.random(data.n_trials) < abs(values["pull"]), None
            while before is None or (before != response).any():
                before, previous = response, previous_responses(data.table, data.rows, response)
                response = np.where(pulled & ~np.isnan(previous), np.abs((values["pull"] < 0) - previous), response)
        return response

    def likelihood(self, data: ChangeData) -> Likelihood:
        apart = replace(data, response=data.response + 2 * np.nan_to_num(self._previous(data) + 1))
        return _Overlaid(self, list(self.parameters(data.design)), self.base.likelihood(apart))

    def own_search(self) -> type[Any]:
        return _OverlaySearch

    def families(self) -> dict[str, str]:
        return {
            **self.base.families(),
            **{factor: family for name in self.added for factor, family in _FAMILIES[name].items()},
        }

    def implied_families(self) -> Mapping[str, str]:
        return self.base.implied_families()

    def uses_uncertainty(self, design: Design) -> bool | None:
        return self.base.uses_uncertainty(design)

    def canonical(self, design: Design) -> Model:
        return Overlay(self.base.canonical(design), self.added)

    def special_cases(self, design: Design) -> tuple[Model, ...]:
        fewer = [Overlay(self.base, (name,)) for name in self.added] if len(self.added) > 1 else [self.base]
        return *fewer, *(
            Overlay(case, self.added) for case in self.base.special_cases(design) if not isinstance(case, Overlay)
        )

    def imitating(self, case: Model, values: Values, design: Design) -> Values:
        if isinstance(case, Overlay) and case.added == self.added:
            return self.base.imitating(case.base, values, design) | {
                own.name: values[own.name] for own in case._own(case.base.declared)
            }
        return {own.name: _NEUTRAL[own.name] for own in self._own(self.base.declared)} | values

    def exchangeable(self, design: Design) -> tuple[tuple[str, str], ...]:
        return self.base.exchangeable(design)


class _Overlaid(Likelihood):
    def __init__(self, model: Overlay, names: list[str], base: Likelihood) -> None:
        assert isinstance(base, ByResponse)
        self.model, self.names, self.base, self.counts = model, names, base, base.counts
        self.said_no, self.previous = (
            1 - base.responses % 2,
            np.where(base.responses < 2, np.nan, base.responses // 2 - 1),
        )
        self.n_of_base = len(names) - len(model._own(model.base.declared))

    def terms(self, points: Floats) -> Floats:
        p = np.abs(self.said_no - self.base.terms(points[:, : self.n_of_base]))
        return np.abs(
            self.said_no - self.model.over(p, dict(zip(self.names, points.T[..., None], strict=True)), self.previous)
        )

    def approximations(self) -> list[Likelihood]:
        return [_Overlaid(self.model, self.names, base) for base in self.base.approximations()]


class _OverlaySearch(Search):
    """It starts from the optima of its special cases."""

    model: Overlay

    def _explore(self, box: Box) -> Ends:
        design, usual = self.data.design, {own.name: float(own.spread(0.5)) for own in self.parameters}
        found = [
            [
                usual | self.model.imitating(case, values, design)
                for values in self.searches.of(case).optima(3 * self.settings.effort)
            ]
            for case in self.model.special_cases(design)
        ]
        self._known = np.array([self.point_of(optima[0]) for optima in found]).clip(*self.bounds)
        starts = [*found[0], *(optima[0] for optima in found[1:])]
        if BIAS in self.model.added:  # without lapses their bias has no slope to follow
            starts += [starts[0] | {"lapse": _SOME_LAPSES, "lapse_bias": bias} for bias in (0, 1)]
        points = np.vstack(
            [*map(self.point_of, starts), self._scattered(box, 1)[:: 1 if self.settings.effort > 1 else 3]]
        )
        return self._with_landmarks(self.descend(self._stages[0], box, points, EXPLORING))
