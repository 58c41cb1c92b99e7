"""Response probabilities and the pooled likelihood of an observer or a variant, from the compiled engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from modeling.core.arrays import Floats, Integers
from modeling.core.likelihood import Likelihood
from modeling.observers.engine.layout import (
    ALPHA,
    COARSE,
    GAMMA,
    GUESS,
    J_LINE,
    MEDIUM,
    PLACES,
    SIGMA_D,
    TAU,
    Components,
    Pool,
    Resolution,
)
from modeling.observers.engine.mixtures import Holding
from modeling.observers.engine.pooling import TrialArrays, one_by_one, pooled
from modeling.observers.parameters import NEAR_ZERO

_MANY_TRIALS = 4000  # past these, the coarse grid's bins are too wide


class ByResponse(Likelihood):
    """That of any model of change detection. Its terms pool no trials whose `response` differs.

    A response is odd for "change". So adding even numbers to some keeps those trials apart, for an overlay.
    """

    responses: Floats  # of each term


class Setting(NamedTuple):
    """How a model sets the engine."""

    components: Components
    # From points and a table of groups, to arrays of points x blocks x places: the parameters, and any assumptions.
    inputs: Callable[[Floats, Integers], tuple[Floats, Floats]]
    holding: Holding | None = None
    by_n_high: bool = False  # blocks are split by it


def places_of(kinds: tuple[str, ...]) -> list[str]:
    """The parameter in each place of the engine's vector. A lone level is the high one."""
    least, *middle, most = kinds
    return [most, least if least != most else "", *PLACES[J_LINE:], *middle]


def thetas_of(values: Mapping[str, Floats | float], kinds: tuple[str, ...]) -> Floats:
    """Parameters in the engine's order along a last axis, with harmless values for those that a model lacks."""
    places = places_of(kinds)
    thetas = np.ones((*np.broadcast(0, *values.values()).shape, len(places)))
    thetas[..., [ALPHA, GAMMA]], thetas[..., GUESS] = 0, 0.5
    for place, name in enumerate(places):
        if name in values:
            thetas[..., place] = values[name]
    thetas[..., [TAU, SIGMA_D]] = np.maximum(thetas[..., [TAU, SIGMA_D]], NEAR_ZERO)
    return thetas


def coarse_grid(n_trials: int) -> Resolution:
    return COARSE._replace(bins=2 * COARSE.bins) if n_trials > _MANY_TRIALS else COARSE


def _terms(setting: Setting, points: Floats, pool: Pool, resolution: Resolution) -> Floats:
    from modeling.observers.engine.objective import term_probabilities  # loads Numba

    return term_probabilities(setting.components, *setting.inputs(points, pool.mixture.held), pool, resolution)


def probabilities(setting: Setting, point: Floats, trials: TrialArrays, resolution: Resolution) -> Floats:
    """P(report "change") on each trial."""
    pool, order = one_by_one(trials, setting.holding, by_n_high=setting.by_n_high)
    result = np.empty(len(order))
    result[order] = _terms(setting, point[None], pool, resolution)[0]
    return result


class PooledLikelihood(ByResponse):
    def __init__(self, setting: Setting, trials: TrialArrays, resolution: Resolution) -> None:
        self.setting, self.trials, self.resolution = setting, trials, resolution
        self.pool = pooled(trials, resolution, setting.holding, by_n_high=setting.by_n_high)
        self.counts, self.responses = self.pool.trials[: len(self.pool.response)], self.pool.response

    def terms(self, points: Floats) -> Floats:
        return _terms(self.setting, points, self.pool, self.resolution)

    def approximations(self) -> list[Likelihood]:
        return [
            PooledLikelihood(self.setting, self.trials, grid) for grid in (coarse_grid(len(self.trials.change)), MEDIUM)
        ]
