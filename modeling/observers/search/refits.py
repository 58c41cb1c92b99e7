"""Refitting an observer with one parameter held, for a profile."""

from collections.abc import Callable

import numpy as np

from modeling.core.arrays import Floats
from modeling.observers.engine.descent import JOINED, descend_all
from modeling.observers.engine.layout import COARSE, CRITERION, MEDIUM, SIGMA_D, TAU, Resolution
from modeling.observers.engine.objective import Problem
from modeling.observers.search import hops
from modeling.observers.search.candidates import Candidates

_NOISE_STRETCHES = (0.08, 0.5, 3)  # values of sigma_d that divide the main ridge
_NO_TAU = 0.01
# The coarse grid can misplace an optimum by more than an interval allows, and the medium one is slow.
_BETWEEN = COARSE._replace(steps=14, pairs=144, reach=4.0)
_NEAR_GOAL, _CLOSE = 0.15, 0.5  # nats
_POLISHED = 2  # other valleys
_DESCENT, _POLISH = (30, 0.015), (8, 0.03)  # the most steps, and the nats that are worth another


def refit(
    of: Candidates, problem: Callable[[Resolution], Problem], inside: Floats, thorough: bool, goal: float
) -> tuple[Floats, Floats]:
    """As `Search.refit`, given the held problem on any grid."""
    between, medium = problem(_BETWEEN), problem(MEDIUM)
    inside = inside.clip(medium.lower, medium.upper)
    starts = inside[:1].copy()
    descend_all(between if thorough else of.problem, starts, *_DESCENT)
    nll = descend_all(medium, starts, 0, 0.0)[:, 0]
    if not thorough or nll[0] < goal - _NEAR_GOAL:  # well inside, whatever other valleys hold
        return starts, nll

    others = [_along_the_ridge(inside).clip(medium.lower, medium.upper)]
    if nll[0] < goal + _NEAR_GOAL:  # about to be accepted as the end, unless the region reaches further along a ridge
        others += [hops.ridge_ends(of, starts[0]), hops.rough_ridge(of, 1, starts[0])]
    ends = np.vstack([starts, *others])
    ends = ends[1:][descend_all(of.problem, ends, *_DESCENT)[1:, 1] != JOINED]
    scores = descend_all(medium, ends, 0, 0.0)[:, 0]
    for close in np.argsort(scores)[:_POLISHED]:
        if scores[close] < nll[0] + _CLOSE:
            descend_all(between, ends[close : close + 1], *_DESCENT)
            scores[close] = descend_all(medium, ends[close : close + 1], 0, 0.0)[0, 0]
    starts, nll = np.vstack([starts, ends]), np.r_[nll, scores]
    if abs(nll[best := nll.argmin()] - goal) < _NEAR_GOAL:
        nll[best] = descend_all(medium, starts[best : best + 1], *_POLISH)[0, 0]
    return starts, nll


def _along_the_ridge(inside: Floats) -> Floats:
    """The nearest point of each other stretch of the main ridge and of tau = 0, and the ridge's noiseless end."""
    stretch = np.where(inside[:, TAU] < _NO_TAU, -1, np.digitize(inside[:, SIGMA_D], _NOISE_STRETCHES))
    starts = inside[np.sort(np.unique(stretch, return_index=True)[1])]
    starts = np.roll(starts, -1, axis=0)
    starts[-1, SIGMA_D], starts[-1, CRITERION] = 0, starts[-1, CRITERION] - starts[-1, SIGMA_D] / 2
    return starts
