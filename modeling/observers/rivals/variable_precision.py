"""The variable-precision model without decision noise or lapses, which also applies to all-or-none changes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from modeling.core.arrays import Floats, Integers
from modeling.core.likelihood import Likelihood
from modeling.core.model import Gauge, Model, Values
from modeling.core.parameter import Parameter
from modeling.observers.data import ChangeData
from modeling.observers.design import Design
from modeling.observers.engine.layout import FINE, MEDIUM
from modeling.observers.likelihood import PooledLikelihood, Setting, probabilities, thetas_of
from modeling.observers.observer import Observer

_OBSERVER = Observer("V", "V", "O")
_FIXED_VALUES = {"sigma_d": 0.0, "lapse": 0.0}
_UNUSED_PARAMETERS = ("j_assumed", "j_assumed_line", "gamma", "guess", *_FIXED_VALUES)


@dataclass(frozen=True)
class VariablePrecision(Model):
    """VVO with `sigma_d` and `lapse` at zero. An all-or-none change counts as half a period."""

    name = "variable_precision"
    task = ChangeData
    source = "Keshvari, van den Berg & Ma (2013)"
    key = ("variable_precision is VVO without decision noise or lapses; an all-or-none change is half a period.",)
    declared = tuple(parameter for parameter in Observer.declared if parameter.name not in _UNUSED_PARAMETERS)

    @property
    def listed(self) -> tuple[str, ...]:
        return ("j_high", "tau", "criterion")

    def is_usual(self, design: Design) -> bool:
        return design.period_deg is None

    def parameters(self, design: Design) -> dict[str, Parameter]:
        """Omit `tau` where the trials give only one hit rate and one false-alarm rate."""
        omitted = set(_FIXED_VALUES)
        if design.period_deg is None and not design.means_differ:
            omitted.add("tau")
        return {name: parameter for name, parameter in _OBSERVER.parameters(design).items() if name not in omitted}

    def _complete_values(self, values: Mapping[str, Floats | float]) -> dict[str, Floats | float]:
        return {"tau": 0.0, **values, **_FIXED_VALUES}

    def values_from(self, params: Mapping[str, float], design: Design) -> Values:
        """Also keep `alpha` and `tau`, which apply to trials of one set size that come from a larger study."""
        optional = [parameter for parameter in self.declared if parameter.name in ("alpha", "tau")]
        values = {
            parameter.name: parameter.checked(params[parameter.name])
            for parameter in optional
            if np.isfinite(params.get(parameter.name, np.nan))
        }
        return values | super().values_from(params, design)

    def plausible(self, data: ChangeData, rng: np.random.Generator, given: Mapping[str, float]) -> Values:
        parameters = self.parameters(data.design)
        omitted = {name: 0.0 for name in ("tau", *_FIXED_VALUES) if name not in parameters}
        values = _OBSERVER.plausible(data, rng, {**given, **omitted})
        return {name: values[name] for name in parameters}

    def gauges(self, values: Mapping[str, Floats], design: Design) -> dict[str, Gauge]:
        return {"criterion": _OBSERVER.gauges(self._complete_values(values), design)["criterion"]}  # type: ignore[arg-type]

    def exponents(self, design: Design) -> Mapping[str, tuple[str, tuple[str, ...]]]:
        return _OBSERVER.exponents(design)

    def _make_setting(self, design: Design, names: list[str]) -> Setting:
        def make_inputs(points: Floats, _: Integers) -> tuple[Floats, Floats]:
            thetas = thetas_of(self._complete_values(dict(zip(names, points.T, strict=True))), design.kinds)
            return thetas[:, None], np.empty((len(points), 1, 0))

        return Setting(_OBSERVER.components(design), make_inputs)

    def predict(self, values: Values, data: ChangeData, *, quick: bool = False) -> Floats:
        setting = self._make_setting(data.design, list(values))
        return probabilities(setting, np.array(list(values.values())), data.arrays, MEDIUM if quick else FINE)

    def simulate(self, values: Values, data: ChangeData, rng: np.random.Generator) -> Floats:
        return _OBSERVER.simulate(self._complete_values(values), data, rng)  # type: ignore[arg-type]

    def likelihood(self, data: ChangeData) -> Likelihood:
        return PooledLikelihood(self._make_setting(data.design, list(self.parameters(data.design))), data.arrays, FINE)

    def families(self) -> dict[str, str]:
        return {"encoding": "Variable"}

    def implied_families(self) -> dict[str, str]:
        return _OBSERVER.implied_families()
