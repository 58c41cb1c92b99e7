"""Starts that leave the best optimum so far, in the directions where better ones tend to lie."""

import numpy as np

from modeling.core.arrays import Floats
from modeling.observers.engine.descent import descend_all
from modeling.observers.engine.layout import CRITERION, J_ASSUMED_LINE, J_HIGH, J_LINE, J_LOW, SIGMA_D, TAU
from modeling.observers.engine.objective import holding
from modeling.observers.search.candidates import (
    ASSUMED_PRECISIONS,
    CANDIDATES,
    Candidates,
    between,
)

_NEAR_THE_TOP, _HIGH_ASSUMED = (90, 450), (2, 50)
_HIGH_TAU = (10, 150)
_MIDDLING_POWER, _MOST_MIDDLING, _ALIKE_GAIN = 0.4, 8, 1.5
_JITTER = (0.5, 2)

# The rough ridge, under V inference: tau is well above the mean precision, so most evidence is near zero.
_ON_RIDGE = 2  # tau over the weaker display's precision
_RIDGE_TAU_SHARE, _RIDGE_PRECISION = (2, 10), 30
_RIDGE_LOW_SHARE = (0.03, 0.3)
_RIDGE_CRITERION, _RIDGE_NOISE = (-0.01, 0.09), (0.002, 0.03)
_STRIDE, _TAU_POWER = (1.3, 4), 1.35  # along the ridge, tau grows as this power of the precisions

_FAR_TAU, _FAR_ENOUGH = 100, 2  # an end of a ridge is tried if it is this many times further out
_NOISE_FOR_PRECISION = 0.6  # of the criterion's height: the decision noise that stands in for encoding noise
_CRITERION_PER_NOISE, _LITTLE_NOISE = 0.7, 0.02
_NEXT_TO_NONE, _EDGE_IN_SDS = (0.001, 0.1), (0.1, 3)
_HELD_DESCENT = (8, 0.1)  # the most steps, and the nats that are worth another


def middling(of: Candidates, batch: int, optimum: Floats) -> Floats:
    """Moderate precisions, alike in the two displays."""
    jitter, level, noise = of.random(batch, "middling").random((3, 1, CANDIDATES))
    theta = np.tile(optimum, (1, CANDIDATES, 1))
    theta[..., of.true_precisions] = np.minimum(optimum[of.true_precisions] ** _MIDDLING_POWER, _MOST_MIDDLING)
    theta[..., of.true_precisions] *= between(jitter, *_JITTER)[..., None]
    theta[..., of.displays] = _ALIKE_GAIN**of.design.line * theta[..., of.displays].min(axis=-1, keepdims=True)
    return of.best_of_each(of.placed(theta, level, noise) if of.model.inference in "VFP" else theta)


def precise(of: Candidates, batch: int, optimum: Floats) -> Floats:
    """Precisions near their upper bound, with decision noise in place of encoding noise. None under V inference."""
    if of.model.follows_each_trial:
        return np.empty((0, len(optimum)))
    share, spread, assumed, level, noise = of.random(batch, "precise").random((5, 1, CANDIDATES))
    theta, highest = np.tile(optimum, (1, CANDIDATES, 1)), between(share, *_NEAR_THE_TOP)[..., None]
    if of.model.inference in "FP":
        theta[..., of.encoding] *= highest / optimum[of.displays].max()
    else:
        theta[..., of.displays], theta[..., ASSUMED_PRECISIONS] = highest, between(assumed, *_HIGH_ASSUMED)[..., None]
    theta[..., TAU] = np.maximum(theta[..., TAU], between(spread, *_HIGH_TAU))
    return _settled_while_held(of, [J_HIGH], of.best_of_each(of.placed(theta, level, np.sqrt(noise))))


def swapped(of: Candidates, batch: int, optimum: Floats) -> Floats:
    """The two displays' precisions exchanged. None where they are one."""
    exchanged = np.tile(optimum, (int(of.design.line), CANDIDATES, 1))
    jitter = between(of.random(batch, "swapped").random((CANDIDATES, len(of.true_precisions))), *_JITTER)
    exchanged[..., of.true_precisions] = optimum[[J_LINE, J_LINE, J_HIGH, *[J_LINE] * len(of.middles)]] * jitter
    return of.best_of_each(exchanged)


def rough_ridge(of: Candidates, batch: int, optimum: Floats) -> Floats:
    """Onto the rough ridge, or in odd batches along it, since descents stall there. None but under V inference."""
    if not of.model.follows_each_trial:
        return np.empty((0, len(optimum)))
    gain, low, spread, level, noise = of.random(batch, "ridge").random((5, 1, CANDIDATES))
    theta = np.tile(optimum, (1, CANDIDATES, 1))
    if optimum[TAU] > _ON_RIDGE * optimum[of.displays].min() and batch % 2:
        theta[..., of.true_precisions] *= (stride := between(gain, *_STRIDE))[..., None]
        theta[..., TAU] *= stride**_TAU_POWER
    else:
        theta[..., of.true_precisions] *= between(gain, 1, max(_RIDGE_PRECISION / optimum[J_HIGH], _STRIDE[0]))[
            ..., None
        ]
        theta[..., J_LOW] = np.maximum(theta[..., J_LOW], theta[..., J_HIGH] * between(low, *_RIDGE_LOW_SHARE))
        theta[..., TAU] = theta[..., of.displays].min(axis=-1) * between(spread, *_RIDGE_TAU_SHARE)
        theta[..., CRITERION] = np.interp(level**3, (0, 1), _RIDGE_CRITERION)
        theta[..., SIGMA_D] = between(noise, *_RIDGE_NOISE)
    return of.best_of_each(theta)


def ridge_ends(of: Candidates, optimum: Floats) -> Floats:
    """The far ends of the long ridges along which parameters trade off."""
    ends, upper = {}, of.problem.upper
    for index in [index for index in (J_HIGH, J_LINE, J_ASSUMED_LINE, TAU) if of.problem.lower[index] < upper[index]]:
        if (gain := min(upper[index], _FAR_TAU if index == TAU else np.inf) / optimum[index]) > _FAR_ENOUGH:
            start = ends[index] = optimum.copy()
            if index != J_HIGH:
                start[index] *= gain
            elif of.model.inference in "VFP":  # it uses its precisions, so they rise together
                start[of.encoding] *= gain
            else:
                start[[J_HIGH, J_LINE, *of.middles]] *= gain
                start[SIGMA_D] += _NOISE_FOR_PRECISION * abs(optimum[CRITERION] - of.evidence(optimum, 0.0))
    if of.model.follows_each_trial and (excess := optimum[SIGMA_D] - _LITTLE_NOISE) > _FAR_ENOUGH * _LITTLE_NOISE:
        start = ends[SIGMA_D] = optimum.copy()
        start[[SIGMA_D, CRITERION]] -= excess, _CRITERION_PER_NOISE * excess
    return _settled_while_held(of, list(ends), np.array(list(ends.values())))


def to_bounds(of: Candidates, batch: int, optimum: Floats) -> Floats:
    """Each precision, tau and the decision noise in turn on its lower bound, or in odd batches on its upper one."""
    problem, places = of.problem, [*of.encoding, *ASSUMED_PRECISIONS, SIGMA_D]
    bound = problem.upper if batch % 2 else problem.lower
    places = [
        index for index in places if problem.lower[index] < problem.upper[index] and optimum[index] != bound[index]
    ]
    level, noise = of.random(batch, "bounds").random((2, len(places), 2 * CANDIDATES))
    theta = np.tile(optimum, (len(places), 2 * CANDIDATES, 1))
    theta[np.arange(len(places)), :, places] = bound[places, None]
    # The first of each set keeps its criterion, and the rest try others.
    theta[:, 1:] = of.placed(theta, level, noise**2, anywhere=True)[:, 1:]
    theta[np.arange(len(places)), :, places] = bound[places, None]
    return _settled_while_held(of, places, of.best_of_each(theta))


def just_above_zero(of: Candidates, batch: int, optimum: Floats) -> Floats:
    """No decision noise, and a criterion at the edge of the pile of evidence from items with no precision."""
    scale, low, spread = of.random(batch, "zero").random((3, 1, 2 * CANDIDATES))
    theta = np.tile(optimum, (1, 2 * CANDIDATES, 1))
    theta[..., of.encoding] *= between(scale, *_JITTER)[..., None]
    theta[..., J_LOW] = between(low**2, *_NEXT_TO_NONE)
    theta[..., SIGMA_D] = noise = max(of.problem.lower[SIGMA_D], _NEXT_TO_NONE[0])
    theta[..., CRITERION] = noise * between(spread, *_EDGE_IN_SDS)
    return _settled_while_held(of, [SIGMA_D], of.best_of_each(theta))


def _settled_while_held(of: Candidates, places: list[int], starts: Floats) -> Floats:
    """The other parameters adjust first, or the one that was moved would slide straight back."""
    problem = of.problem
    starts = starts.reshape(-1, len(problem.lower)).clip(problem.lower, problem.upper)
    for index, start in zip(places, starts, strict=True):
        descend_all(holding(problem, index, start[index]), start[None], *_HELD_DESCENT)
    return starts
