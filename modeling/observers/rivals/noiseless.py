"""Models to which a change is all or none, whatever its size and its item's reliability."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from modeling.core.arrays import Floats, Integers
from modeling.core.likelihood import Likelihood
from modeling.core.model import Model, Values
from modeling.core.parameter import Parameter
from modeling.observers.data import ChangeData
from modeling.observers.design import Design
from modeling.observers.likelihood import ByResponse
from modeling.observers.parameters import LIMIT, PARAMETERS, limit_in
from modeling.observers.rivals.limits import LIMITED
from stimuli.trials import MAX_SET_SIZE

_GUESS, _JUST_UNDER = PARAMETERS["guess"], 1e-6
Numbers = Mapping[str, Any]


class Trials(NamedTuple):
    set_size: Integers
    changed: np.ndarray
    single: np.ndarray  # one item is probed

    @classmethod
    def of(cls, data: ChangeData) -> Trials:
        return cls(data.arrays.set_size, data.column("target") > 0, data.items.single[data.rows])


class Noiseless(Model):
    """One set size gives only two rates, so each of these then holds one parameter at its `neutral` value."""

    task = ChangeData
    neutral: Mapping[str, float]

    @abstractmethod
    def probability(self, values: Numbers, trials: Trials) -> Floats:
        """Of "change". Values may be columns, one for each point."""

    @abstractmethod
    def respond(self, values: Values, trials: Trials, rng: np.random.Generator) -> np.ndarray:
        """What happens on each trial."""

    def is_usual(self, design: Design) -> bool:
        return design.tests_capacity

    def parameters(self, design: Design) -> dict[str, Parameter]:
        return {own.name: own for own in self.declared if len(design.set_sizes) > 1 or own.name not in self.neutral}

    def values_from(self, params: Mapping[str, Any], design: Design) -> Values:
        given = {own.name: own.checked(params[own.name]) for own in self.declared if pd.notna(params.get(own.name))}
        return given | super().values_from(params, design)

    def predict(self, values: Values, data: ChangeData, *, quick: bool = False) -> Floats:
        return self.probability({**self.neutral, **values}, Trials.of(data))

    def simulate(self, values: Values, data: ChangeData, rng: np.random.Generator) -> Floats:
        return self.respond({**self.neutral, **values}, Trials.of(data), rng).astype(float)

    def likelihood(self, data: ChangeData) -> Likelihood:
        return _Counted(self, data)


class _Counted(ByResponse):
    def __init__(self, model: Noiseless, data: ChangeData) -> None:
        kinds, counts = np.unique(
            np.column_stack([*Trials.of(data), data.response]).astype(int), axis=0, return_counts=True
        )
        self.trials = Trials(kinds[:, 0], kinds[:, 1] > 0, kinds[:, 2] > 0)
        self.model, self.names = model, list(model.parameters(data.design))
        self.responses, self.counts = kinds[:, -1], counts.astype(float)

    def terms(self, points: Floats) -> Floats:
        values = {**self.model.neutral, **dict(zip(self.names, points.T[..., None], strict=True))}
        return np.abs(1 - self.responses % 2 - self.model.probability(values, self.trials))


@dataclass(frozen=True)
class Slots(Noiseless):
    name, source, neutral = "slots", "Rouder et al. (2008), after Pashler (1988)", {"attention": 1.0}
    key = ("slots holds up to its capacity without noise, if it attends, and otherwise guesses.",)
    declared = (
        Parameter("capacity", 0, MAX_SET_SIZE, plausible=(1.5, 5), prior="lognorm(0.6, scale=3.5)"),
        Parameter("attention", 0, 1, plausible=(0.7, 0.99), prior="beta(9, 1)"),
        _GUESS,
    )

    def probability(self, values: Numbers, trials: Trials) -> Floats:
        share = np.minimum(1, values["capacity"] / trials.set_size)
        knows = values["attention"] * np.where(trials.changed | trials.single, share, share == 1)
        return knows * trials.changed + (1 - knows) * values["guess"]

    def respond(self, values: Values, trials: Trials, rng: np.random.Generator) -> np.ndarray:
        attends, item, guess = rng.random((3, len(trials.changed)))
        holds_it = (attends < values["attention"]) & (item < values["capacity"] / trials.set_size)
        holds_all = (attends < values["attention"]) & (values["capacity"] >= trials.set_size)
        sure_of_none = ~trials.changed & np.where(trials.single, holds_it, holds_all)
        return (trials.changed & holds_it) | (~sure_of_none & (guess < values["guess"]))

    def landmarks(self, design: Design) -> dict[str, Sequence[float]]:
        return {"capacity": [size - gap for size in design.set_sizes for gap in (_JUST_UNDER, 0)]}

    def families(self) -> dict[str, str]:
        return {"encoding": "All-or-none"} | LIMITED


@dataclass(frozen=True)
class ItemLimit(Noiseless):
    name, source, neutral = "item_limit", "Keshvari, van den Berg & Ma (2013)", {LIMIT.name: MAX_SET_SIZE}
    key = ("item_limit holds k items without noise, misses a share epsilon of their changes, and otherwise guesses.",)
    declared = (LIMIT, Parameter("epsilon", 0, 1, plausible=(0.02, 0.3), prior="beta(1, 4)"), _GUESS)

    def parameters(self, design: Design) -> dict[str, Parameter]:
        return {name: limit_in(design).get(name, own) for name, own in super().parameters(design).items()}

    def probability(self, values: Numbers, trials: Trials) -> Floats:
        seen = np.minimum(1, values["k"] / trials.set_size) * trials.changed
        return seen * (1 - values["epsilon"]) + (1 - seen) * values["guess"]

    def respond(self, values: Values, trials: Trials, rng: np.random.Generator) -> np.ndarray:
        holds_it, chance = rng.integers(trials.set_size) < values["k"], rng.random(len(trials.changed))
        return np.where(trials.changed & holds_it, chance >= values["epsilon"], chance < values["guess"])

    def families(self) -> dict[str, str]:
        return {"encoding": "All-or-none"} | LIMITED


@dataclass(frozen=True)
class SignalDetection(Noiseless):
    """The criterion is measured from midway between the two means, as the usual bias c is."""

    name, source, neutral = "sdt", "Green & Swets (1966)", {"alpha": 0.0}
    key = ("sdt is signal detection with equal variances, one criterion, and a d′ that falls as a power of set size.",)
    declared = (
        Parameter("d_prime", 1e-3, 100, plausible=(2, 8), prior="lognorm(1, scale=3)"),
        PARAMETERS["alpha"],
        Parameter(
            "criterion", -5, 5, plausible=(-0.3, 0.7), limits=PARAMETERS["criterion"].limits, prior="norm(0, 0.7)"
        ),
    )

    def _mean(self, values: Numbers, trials: Trials) -> Floats:
        return values["d_prime"] * trials.set_size ** (-1.0 * values["alpha"]) * (trials.changed - 0.5)

    def probability(self, values: Numbers, trials: Trials) -> Floats:
        return ndtr(self._mean(values, trials) - values["criterion"])

    def respond(self, values: Values, trials: Trials, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(self._mean(values, trials)) > values["criterion"]

    def own_search(self) -> type[Any]:
        from modeling.observers.rivals.detection_controls import DetectionSearch  # which needs this module

        return DetectionSearch

    def exponents(self, design: Design) -> dict[str, tuple[str, tuple[str, ...]]]:
        return {"alpha": ("set_size", ("d_prime",))}

    def implied_families(self) -> dict[str, str]:
        return {**super().implied_families(), "limit": "No limit"}


@dataclass(frozen=True)
class FixedCriterionDetection(SignalDetection):
    """The criterion is measured from the no-change mean, so false alarms do not depend on set size."""

    name = "sdt_fixed"
    key = ("sdt_fixed is signal detection with a d′ that falls as a power of set size, and one false-alarm rate.",)
    declared = (
        *SignalDetection.declared[:2],
        replace(SignalDetection.declared[2], plausible=(0.4, 1.6), prior="norm(1, 0.8)"),
    )

    def is_usual(self, design: Design) -> bool:
        return design.period_deg is None

    def _mean(self, values: Numbers, trials: Trials) -> Floats:
        return values["d_prime"] * trials.set_size ** (-1.0 * values["alpha"]) * trials.changed
