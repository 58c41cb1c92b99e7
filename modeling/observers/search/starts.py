"""Starts that owe nothing to this search's own optima. Ranges are drawn log-uniformly."""

import numpy as np

from modeling.core.arrays import Floats
from modeling.observers.engine.layout import (
    ALPHA,
    CRITERION,
    GAMMA,
    GUESS,
    J_ASSUMED,
    J_ASSUMED_LINE,
    J_HIGH,
    J_LINE,
    J_LOW,
    LAPSE,
    SIGMA_D,
    TAU,
)
from modeling.observers.observer import Observer
from modeling.observers.parameters import MOST_PRECISION, PARAMETERS
from modeling.observers.search.candidates import ASSUMED_PRECISIONS, CANDIDATES, Candidates, between

_WEAKER_DISPLAY = (0.1, MOST_PRECISION)
_DISPLAY_RATIO = 30  # the most, either way
_LOW_SHARE, _TAU_SHARE = (0.06, 1.3), (0.1, 6)
_ASSUMED, _ASSUMED_RATIO = (0.02, 100), (1, 100)
_ALPHA, _GAMMA, _GUESS = (0.2, 1.6), PARAMETERS["gamma"].bounds, 0.4
_LAPSE = 0.1  # each descent optimises it at once

_EXTREME_PRECISION, _EXTREME_TAU = (0.01, 1e5), (0.05, 600)  # past the upper bound, so that many sit on it
_EXTREME_ASSUMED = (1e-4, 100)
_CRITERIA = 12  # in a set that scans the criterion

_VARIABLE_GAIN, _VARIABLE_TAU_SHARE = (1.2, 4.2), (0.3, 1.5)
_POOLED_SHARE = (0.4, 1)  # of the max rule's noise, and of the log set size by which its criterion is higher


def scattered(of: Candidates, batch: int, n_sets: int) -> Floats:
    """Spread over the parameter space."""
    rng, shape = of.random(batch, "scattered"), (n_sets, CANDIDATES)
    # These decide which valley a descent ends in, so each set keeps to its own stratum of them.
    strata = rng.permuted(np.tile(np.arange(n_sets), (4, 1)), axis=1)[..., None]
    weaker, ratio, assumed, noise = (strata + rng.random((4, *shape))) / n_sets
    which, low, spread, alpha, level = rng.random((5, *shape))
    weaker = between(weaker**0.7, *_WEAKER_DISPLAY)
    ratio = between(ratio, 1 / _DISPLAY_RATIO, _DISPLAY_RATIO) ** of.design.line
    theta = np.full((*shape, len(of.problem.lower)), _LAPSE)
    theta[..., J_HIGH] = high = np.minimum(weaker * np.maximum(ratio, 1), MOST_PRECISION)
    theta[..., J_LINE] = np.minimum(weaker / np.minimum(ratio, 1), MOST_PRECISION)
    theta[..., J_LOW] = np.where(which < 0.5, high, weaker) * between(low, *_LOW_SHARE)
    of.fill_middles(theta)
    theta[..., TAU] = weaker * between(spread, *_TAU_SHARE)
    theta[..., J_ASSUMED] = between(assumed, *_ASSUMED)
    theta[..., J_ASSUMED_LINE] = theta[..., J_ASSUMED] * between(spread, *_ASSUMED_RATIO)
    theta[..., GUESS] = _GUESS
    if of.model.inference == "P":  # the assumed precision is then that of the weaker display
        theta[..., GAMMA] = np.interp(rng.random(shape), (0, 1), _GAMMA)
        theta[..., J_ASSUMED] /= weaker ** theta[..., GAMMA]
    if len(of.design.set_sizes) > 1:
        theta[..., ALPHA] = np.interp(alpha, (0, 1), _ALPHA)
        theta[..., of.true_precisions] *= of.set_size ** (theta[..., [ALPHA]] - 0.5)
    return of.best_of_each(of.placed(theta, level, noise))


def extremes(of: Candidates, batch: int, n_sets: int) -> Floats:
    """With precisions of any size, often on a bound. Within a set only the criterion differs."""
    rng = of.random(batch, "extremes")
    theta, draw = np.zeros((n_sets, _CRITERIA, len(of.problem.lower))), rng.random((n_sets, 1, len(of.problem.lower)))
    theta[..., of.true_precisions] = between(draw[..., of.true_precisions], *_EXTREME_PRECISION)
    theta[..., TAU] = between(np.sqrt(draw[..., TAU]), *_EXTREME_TAU)
    theta[..., J_ASSUMED] = between(draw[..., J_ASSUMED], *_EXTREME_ASSUMED)
    theta[..., J_ASSUMED_LINE] = theta[..., J_ASSUMED] * between(draw[..., J_ASSUMED_LINE] ** 2, *_ASSUMED_RATIO)
    theta[..., ALPHA], theta[..., LAPSE] = _ALPHA[1] * draw[..., ALPHA], _LAPSE
    theta[..., GAMMA], theta[..., GUESS] = _GAMMA[1] * draw[..., GAMMA], _GUESS
    level = (np.arange(_CRITERIA) + rng.random((n_sets, _CRITERIA))) / _CRITERIA
    return of.best_of_each(of.placed(theta, level, draw[..., SIGMA_D] ** 3, anywhere=True))


def borrowed(of: Candidates, relative: Observer, optima: Floats) -> Floats:
    """Near each optimum of a relative, which differs from the model in one part."""
    theta, ladder = np.repeat(optima[:, None], CANDIDATES, axis=1), np.linspace(0, 1, CANDIDATES)
    first, second = of.random(0, relative.name).random((2, *theta.shape[:2]))
    if relative.encoding != of.model.encoding:  # variable precision does as well as fixed when its mean is higher
        theta[..., of.true_precisions] *= np.linspace(*_VARIABLE_GAIN, CANDIDATES)[:, None]
        weaker = np.minimum(theta[..., of.displays].min(axis=-1), MOST_PRECISION)
        theta[..., TAU] = weaker * between(first, *_VARIABLE_TAU_SHARE)
    elif of.model.inference in "VFP":
        theta[..., CRITERION] -= np.log(of.n_compared) * (share := np.linspace(*_POOLED_SHARE, CANDIDATES))
        theta[..., SIGMA_D] *= share
    else:
        theta[..., ASSUMED_PRECISIONS] = between(ladder, *_ASSUMED)[:, None]
        theta = of.placed(theta, first, second)
    return of.best_of_each(theta)
