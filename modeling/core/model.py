"""What fitting, comparison, checks and reports may ask of any model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from modeling.core.arrays import Floats
from modeling.core.dataset import TaskData
from modeling.core.likelihood import Likelihood
from modeling.core.parameter import Parameter
from participants.errors import InputError

Values = dict[str, float]


class Gauge(NamedTuple):
    """What a parameter is measured against, at each of some points."""

    origin: Floats
    unit: Floats
    is_spread: bool = False  # it is an SD, whose effect near zero goes as its square
    neutral: Callable[[], float] = float  # the place that a relative prior is measured from; slow to find

    def place_of(self, values: Floats) -> Floats:
        """The log of an SD in these units, and for any other, the asinh of its height above the origin."""
        x = (values - self.origin) / self.unit
        return np.log(np.maximum(x, 1e-300)) if self.is_spread else np.arcsinh(x)

    def value_at(self, place: Floats) -> Floats:
        return self.origin + self.unit * (np.exp if self.is_spread else np.sinh)(np.clip(place, -700, 700))

    def slope_at(self, values: Floats) -> Floats:
        """Of the value against its place."""
        return values - self.origin if self.is_spread else np.hypot(values - self.origin, self.unit)


class Model(ABC):
    """A subclass needs a `name`, a `task`, its `declared` parameters, `predict` and `likelihood`."""

    task: ClassVar[type[TaskData]]
    compiled: ClassVar[bool] = False  # its work releases the GIL, so threads can share it
    has_confidence: ClassVar[bool] = False
    name: str
    declared: tuple[Parameter, ...]  # all that it can have, in any design
    source: str = ""  # the publication
    key: tuple[str, ...] = ()  # sentences that explain its name, for reports
    nickname: str = ""
    extras: tuple[str, ...] = ()  # the suffixes that were added to it, such as K
    reference: bool = False  # differences are taken from it

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def named(name: str | Model) -> Model:
        """A built-in model, or one that has been defined."""
        from modeling.core.catalogue import model_named  # which lists Models

        return model_named(name)

    @property
    def code_hash(self) -> str:
        """Changes when a user edits the model. Empty for a built-in one."""
        return ""

    @property
    def fingerprint(self) -> object:
        return repr(self), self.code_hash

    # Parameters

    def is_usual(self, design: Any) -> bool:
        """Whether it is fitted when no model is named."""
        return False

    def why_not(self, design: Any) -> str:
        """Why it cannot be fitted to trials of this design. Empty if it can."""
        return ""

    @property
    def listed(self) -> tuple[str, ...]:
        """The parameters that have a column in a table of its fits, whatever the design."""
        return tuple(parameter.name for parameter in self.declared)

    def possible_parameters(self) -> list[str]:
        """Those that it has in the fullest design of its task."""
        return list(self.parameters(self.task.fullest_design()))

    def parameters(self, design: Any) -> dict[str, Parameter]:
        """Those that trials of this design can inform."""
        return {parameter.name: parameter for parameter in self.declared}

    def values_from(self, params: Mapping[str, Any], design: Any) -> Values:
        """The values that it needs, from a mapping that may hold other things (a row of fits)."""
        if reason := self.why_not(design):
            raise InputError(f"{self} does not apply to these trials: {reason}.")
        parameters = self.parameters(design)
        if missing := [name for name in parameters if pd.isna(params.get(name))]:
            raise InputError(f"{self} needs {', '.join(missing)} for these {design.condition} trials.")
        return {name: parameter.checked(params[name]) for name, parameter in parameters.items()}

    def plausible(self, data: Any, rng: np.random.Generator, given: Mapping[str, float]) -> Values:
        """Values for a simulated participant on these trials."""
        drawn = {
            name: float(parameter.spread(rng.random())) for name, parameter in self.parameters(data.design).items()
        }
        return {name: given.get(name, value) for name, value in drawn.items()}

    def derived(self, values: Values, design: Any) -> Values:
        """More columns for a fit with these values."""
        return {}

    def gauges(self, values: Mapping[str, Floats], design: Any) -> Mapping[str, Gauge]:
        """For the parameters whose scale is set by the others. Those others have no gauge."""
        return {}

    def exponents(self, design: Any) -> Mapping[str, tuple[str, tuple[str, ...]]]:
        """Parameters that are the power of a column by which some others are multiplied: that column, and those."""
        return {}

    def in_series(self, design: Any) -> tuple[tuple[str, str], ...]:
        """Pairs of precisions that act mostly through the sum of their variances."""
        return ()

    # Responses

    @abstractmethod
    def predict(self, values: Values, data: Any, *, quick: bool = False) -> Floats:
        """The probability of a response of 1 on each trial. `quick` allows an error of about 0.001."""

    def simulate(self, values: Values, data: Any, rng: np.random.Generator) -> Floats:
        return (rng.random(data.n_trials) < self.predict(values, data)).astype(float)

    def decisions(self, values: Values, data: Any, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Simulated responses, and how sure it was of each. Only a model that `has_confidence` can say."""
        raise InputError(f"{self} has no decision variable to simulate, and so predicts no confidence.")

    @abstractmethod
    def likelihood(self, data: Any) -> Likelihood:
        """Of the responses in a data set."""

    # Fitting

    def objective(self, data: Any) -> Likelihood:
        """What a fit minimises."""
        return self.likelihood(data)

    def own_search(self) -> type[Any] | None:
        """A subclass of `inference.search.Search`, where the general one can be bettered."""
        return None

    def landmarks(self, design: Any) -> Mapping[str, Sequence[float]]:
        """Values at which the likelihood jumps or bends, and which a search should therefore try."""
        return {}

    def starts_from(self) -> tuple[Model, tuple[str, ...]] | None:
        """A model whose optima are good places to start, and the parameters that mean the same in both."""
        return None

    # Relatives

    def families(self) -> Mapping[str, str]:
        """Its family under each factor, which is a way of dividing the models."""
        return {}

    def implied_families(self) -> Mapping[str, str]:
        """Those that go without saying, until it is compared with a model that has another."""
        return {"lapse": "Unbiased", "history": "No pull"}

    def uses_uncertainty(self, design: Any) -> bool | None:
        """None where it takes no side."""
        return None

    def canonical(self, design: Any) -> Model:
        """The one that stands for all models that are identical to this one in this design."""
        return self

    def special_cases(self, design: Any) -> tuple[Model, ...]:
        """The models that are nested directly in this one."""
        return ()

    def imitating(self, case: Model, values: Values, design: Any) -> Values:
        """As many as are known of the values at which it behaves as a special case does at `values`."""
        return values

    def contains(self, other: Model, design: Any) -> bool:
        """Whether `other` is a special case of this model, directly or not."""
        cases = [case.canonical(design) for case in self.special_cases(design)]
        return other.canonical(design).name in map(str, cases) or any(case.contains(other, design) for case in cases)

    def exchangeable(self, design: Any) -> tuple[tuple[str, str], ...]:
        """Pairs of parameters that can swap without changing any prediction."""
        return ()
