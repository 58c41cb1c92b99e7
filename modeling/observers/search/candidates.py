"""Sets of candidate starts for one search, and giving each a criterion that suits its precisions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modeling.core.arrays import Floats
from modeling.inference.search import generator_for
from modeling.observers.design import Design
from modeling.observers.engine.descent import descend_all
from modeling.observers.engine.layout import (
    ALPHA,
    CRITERION,
    GAMMA,
    J_ASSUMED,
    J_ASSUMED_LINE,
    J_HIGH,
    J_LINE,
    J_LOW,
    MIDDLE,
    SIGMA_D,
    TAU,
)
from modeling.observers.engine.objective import Problem
from modeling.observers.observer import Observer
from modeling.observers.von_mises import concentration, item_evidence

CANDIDATES = 6  # in a set, of which the best is descended from
ASSUMED_PRECISIONS = [J_ASSUMED, J_ASSUMED_LINE]

# A criterion is the evidence of some measured change: usually of a few SDs of the noise, within these limits.
_USUAL_SDS, _USUAL_LIMITS = (2, 8), (1.5, 2.8)
_ANY_CHANGE = (0.1, 3.1)
_NOISE_SHARE = (0.02, 0.92)  # of the criterion's height over an unchanged display's evidence


def between(share: Floats, low: float | Floats, high: float | Floats) -> Floats:
    """The value that is `share` of the way from `low` to `high`, on a logarithmic scale."""
    return low * (high / low) ** share


@dataclass(frozen=True)
class Candidates:
    """Arrays of candidates are sets x candidates x parameters."""

    model: Observer
    design: Design
    problem: Problem  # on the coarse grid
    seed: int

    def random(self, batch: int, purpose: str) -> np.random.Generator:
        return generator_for(self.model, self.seed, batch, *purpose.encode())

    @cached_property
    def middles(self) -> list[int]:
        return list(range(MIDDLE, len(self.problem.lower)))

    @cached_property
    def true_precisions(self) -> list[int]:
        return [J_HIGH, J_LOW, J_LINE, *self.middles]

    @cached_property
    def encoding(self) -> list[int]:
        return [*self.true_precisions, TAU]

    def fill_middles(self, theta: Floats) -> None:
        """Space any levels between the least and the most reliable evenly."""
        shares = np.linspace(0, 1, len(self.middles) + 2)[1:-1]
        theta[..., MIDDLE:] = between(shares, theta[..., [J_LOW]], theta[..., [J_HIGH]])

    @cached_property
    def displays(self) -> list[int]:
        """The places of a high item's precisions in the two displays."""
        return [J_HIGH, J_LINE if self.design.line else J_HIGH]

    @cached_property
    def set_size(self) -> int:
        middle = self.design.set_sizes[len(self.design.set_sizes) // 2]
        return min(middle, self.model.limit or middle)

    @property
    def n_compared(self) -> int:
        return 1 if self.design.compares_one_item else self.set_size

    def evidence(self, theta: Floats, change: Floats | float) -> Floats:
        """The better item's evidence at a measured change."""
        if self.model.uses_distance:
            return change + 0 * theta[..., CRITERION]
        if self.model.inference in "VF":
            assumed = self._true_precisions(theta)
        elif self.model.inference == "P":
            assumed = theta[..., [J_ASSUMED]] * self._true_precisions(theta) ** theta[..., [GAMMA]]
        else:
            assumed = theta[
                ..., [J_ASSUMED, J_ASSUMED_LINE if self.model.inference == "L" and self.design.line else J_ASSUMED]
            ]
        concentrations = concentration(assumed)
        return item_evidence(concentrations[..., 0], concentrations[..., 1], change)

    def _true_precisions(self, theta: Floats) -> Floats:
        precisions = theta[..., self.displays]
        if self.design.reliabilities > 1:  # the criterion must suit the better item, whichever that is
            better = theta[..., [J_HIGH, J_LOW, *self.middles]].max(axis=-1, keepdims=True)
            precisions = np.where(np.equal(self.displays, J_HIGH), better, precisions)
        return precisions * self.set_size ** -theta[..., [ALPHA]]

    def placed(self, theta: Floats, level: Floats, noise: Floats, *, anywhere: bool = False) -> Floats:
        """Within the bounds, with a criterion that the evidence can cross, and decision noise to scale.

        `level` and `noise` run from 0 to 1. Held parameters are set first, since the evidence depends on them.
        """
        theta = theta.clip(self.problem.lower, self.problem.upper)
        noise_sd = np.sqrt((1 / self._true_precisions(theta)).sum(axis=-1))
        usual = (np.minimum(sds * noise_sd, limit) for sds, limit in zip(_USUAL_SDS, _USUAL_LIMITS, strict=True))
        change = np.interp(level, (0, 1), _ANY_CHANGE) if anywhere else between(level, *usual)
        criterion, unchanged = self.evidence(theta, np.stack([change, np.minimum(noise_sd, change / 2)]))
        if self.model.rule == "O" and self.n_compared > 1:
            criterion = np.logaddexp(criterion, unchanged + np.log(self.n_compared - 1)) - np.log(self.n_compared)
        theta[..., CRITERION] = criterion
        theta[..., SIGMA_D] = (criterion - unchanged) * np.interp(noise**1.5, (0, 1), _NOISE_SHARE)
        return theta

    def best_of_each(self, sets: Floats) -> Floats:
        """The candidate of each set that scores best as it stands."""
        if not len(sets):
            return sets[:, 0]
        sets = np.ascontiguousarray(sets.clip(self.problem.lower, self.problem.upper))
        scores = descend_all(self.problem, sets.reshape(-1, sets.shape[-1]), 0, 0.0)[:, 0]
        return sets[np.arange(len(sets)), scores.reshape(sets.shape[:2]).argmin(axis=1)]
