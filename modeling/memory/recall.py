"""How the age of a memory is recalled: the GeMM and its rivals.

Recalled age has mean m and SD b0 + b1 m + b2 m^2, both in units of the paper's a0, which no choice
or rank of confidence can identify.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from modeling.core.arrays import Floats, Integers
from modeling.core.catalogue import built_in, known
from modeling.core.likelihood import Likelihood
from modeling.core.model import Model, Values
from modeling.core.parameter import Parameter
from modeling.memory.data import ChoiceData
from participants.errors import InputError

_BOUND = 50.0
_PLAUSIBLE = {"b0": (0.1, 1.0), "b1": (0.03, 0.6), "b2": (0.01, 0.3)}  # in the order of their powers of age
COEFFICIENTS = tuple(_PLAUSIBLE)


@dataclass(frozen=True)
class MemoryModel(Model):
    name: str
    coefficients: tuple[str, ...] = COEFFICIENTS
    lognormal: bool = True
    clock: bool = False  # ages are in clock time
    reference: bool = field(default=False, repr=False)
    any_sign: bool = False  # a coefficient may be negative, so long as the SD is not
    minimises: str = "likelihood"  # or the paper's chi2

    task = ChoiceData
    source = "Joo et al. (2021)"

    @property
    def declared(self) -> tuple[Parameter, ...]:  # type: ignore[override]
        low = -_BOUND if self.any_sign and len(self.coefficients) > 1 else 0
        return tuple(Parameter(name, low, _BOUND, plausible=_PLAUSIBLE[name], knee=0.1) for name in self.coefficients)

    def own_search(self) -> type[Any] | None:
        from modeling.memory.any_sign import AnySignSearch  # SciPy's optimisers are slow to import

        return AnySignSearch if self.declared[0].low < 0 else None

    def special_cases(self, design: Any) -> tuple[Model, ...]:
        kin = [model for model in memory_models() if (model.lognormal, model.clock) == (self.lognormal, self.clock)]
        return tuple(model for model in kin if set(model.coefficients) < set(self.coefficients))

    def vector(self, params: Mapping[str, Any]) -> Floats:
        if missing := [name for name in self.coefficients if name not in params]:
            raise InputError(
                f"The parameter {missing[0]} is needed. For the paper's a0, a1, a2, sigma0 see from_paper_form."
            )
        return np.array([params[name] for name in self.coefficients], float)

    def sd(self, b: Floats, age: Floats) -> Floats:
        return b @ age ** np.array([[COEFFICIENTS.index(name)] for name in self.coefficients])

    def moments(self, b: Floats, age: Floats) -> tuple[Floats, Floats]:
        """Mean and variance on the scale where recall is normal, for a vector of coefficients or for rows of them."""
        sd = self.sd(b, age)
        if not self.lognormal:
            return age + 0 * sd, sd**2 + 1e-12
        variance = np.log1p((sd / age) ** 2) + 1e-12
        return np.log(age) - variance / 2, variance

    def recall(self, params: Mapping[str, Any], age: Floats, rng: np.random.Generator) -> Floats:
        mean, variance = self.moments(self.vector(params), age)
        draws = rng.normal(mean, np.sqrt(variance))
        return np.exp(draws) if self.lognormal else draws

    def error_rates(self, b: Floats, ages: Floats) -> Floats:
        """The probability that the distractor, whose ages are the first row, is recalled as the older."""
        (mean_d, variance_d), (mean_t, variance_t) = (self.moments(b, age) for age in ages)
        return ndtr((mean_d - mean_t) / np.sqrt(variance_d + variance_t))

    def ages_in(self, data: ChoiceData) -> Floats:
        return data.clock_ages if self.clock else data.ages

    def kinds_in(self, data: ChoiceData) -> Integers:
        """A number for each trial, the same for those that this model cannot tell apart."""
        return np.arange(data.n_trials) if self.clock else data.bins()

    def predict(self, values: Values, data: ChoiceData, *, quick: bool = False) -> Floats:
        return self.error_rates(self.vector(values), self.ages_in(data))

    def simulate(self, values: Values, data: ChoiceData, rng: np.random.Generator) -> Floats:
        distractor, target = (self.recall(values, age, rng) for age in self.ages_in(data))
        return (distractor > target).astype(float)

    def likelihood(self, data: ChoiceData) -> Likelihood:
        return _Choices(self, data)

    def objective(self, data: ChoiceData) -> Likelihood:
        chi2 = self.minimises == "chi2"
        kinds = data.trial_types if chi2 else self.kinds_in(data)
        if len(np.unique(kinds)) < len(self.coefficients):
            raise InputError(f"There are too few pairs of ages for {len(self.coefficients)} parameters.")
        return _HalfChiSquared(self, data) if chi2 else self.likelihood(data)


class _Choices(Likelihood):
    """Choices, pooled where their ages and outcomes are equal."""

    def __init__(self, model: MemoryModel, data: ChoiceData) -> None:
        self.model = model
        _, self.first, counts = np.unique(
            2 * model.kinds_in(data) + data.response, return_index=True, return_counts=True
        )
        self.ages, self.error, self.counts = (
            model.ages_in(data)[:, self.first],
            data.response[self.first],
            counts.astype(float),
        )

    def error_rates(self, points: Floats) -> Floats:
        return self.model.error_rates(points, self.ages)

    def terms(self, points: Floats) -> Floats:
        return np.abs(1 - self.error - self.error_rates(points))


class _HalfChiSquared(Likelihood):
    """The paper's objective. Its terms are the standardised residuals of the trial types."""

    def __init__(self, model: MemoryModel, data: ChoiceData) -> None:
        self.choices, rates = _Choices(model, data), data.error_rates()
        types = data.trial_types[self.choices.first]
        members = (types[:, None] == rates.index.to_numpy()) * self.choices.counts[:, None]
        self.averaging, self.counts = members / members.sum(axis=0), self.choices.counts
        self.observed, self.se = rates["observed"].to_numpy(), rates["se"].to_numpy()

    def terms(self, points: Floats) -> Floats:
        return (self.choices.error_rates(points) @ self.averaging - self.observed) / self.se

    def loss(self, terms: Floats) -> Floats:
        return (terms**2).sum(axis=-1) / 2

    def slopes(self, terms: Floats) -> tuple[Floats, Floats]:
        return -terms, np.ones_like(terms)


def memory_models() -> list[MemoryModel]:
    return [model for model in built_in().values() if isinstance(model, MemoryModel)]


def memory_model(name: str | Model) -> MemoryModel:
    if not isinstance(model := name if isinstance(name, Model) else known(name), MemoryModel):
        raise InputError(f"There is no memory model {str(name)!r}. Choose from {', '.join(map(str, memory_models()))}.")
    return model


GEMM = MemoryModel("gemm", reference=True)


def from_paper_form(a0: float, a1: float, a2: float, sigma0: float) -> dict[str, float]:
    return {"b0": sigma0 / a0, "b1": a1 * sigma0 / a0, "b2": a2 * sigma0 / a0}


RAT_D = from_paper_form(a0=1.20, a1=0.32, a2=0.38, sigma0=0.38)  # as published


def error_probability(
    params: Mapping[str, Any], distractor_age: ArrayLike, target_age: ArrayLike, model: str | Model = GEMM
) -> Floats:
    """The probability that the distractor is recalled as the older."""
    ages = np.broadcast_arrays(*(np.atleast_1d(np.asarray(age, float)) for age in (distractor_age, target_age)))
    return (own := memory_model(model)).error_rates(own.vector(params), np.array(ages))
