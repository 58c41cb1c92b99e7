"""Keeping count of where a search's descents have ended."""

import numpy as np

from modeling.core.arrays import Floats
from modeling.inference.search import AGREEMENT
from modeling.observers.engine.descent import JOINED, descend_all
from modeling.observers.engine.objective import Problem

_LEVEL = 0.04  # nats within which two ends may be one valley
_NEAR = 3.0  # nats within which a valley is a rival of the best
_AGREEING_STARTS, _AGREEING_SHARE = 3, 0.6  # of those that end near the best
_DESCENT = (40, 0.02)  # the most steps, and the nats that are worth another


class Valleys:
    """The distinct ends of the descents so far, best first, and how many descents reached each.

    They are ranked on a finer grid than found them, because a search exploits its own grid's errors.
    """

    def __init__(self, n_places: int) -> None:
        self.theta, self.counts = np.empty((0, n_places)), np.empty(0, int)
        self.coarse_nll, self.nll = np.empty(0), np.empty(0)

    @property
    def best_nll(self) -> float:
        return float(self.nll.min(initial=np.inf))

    def within(self, nats: float) -> Floats:
        return self.theta[self.nll <= self.best_nll + nats]

    def rugged(self) -> bool:
        excess = self.nll - self.best_nll
        agreed, near = self.counts[excess < 2 * AGREEMENT].sum(), self.counts[excess < _NEAR].sum()
        return bool(agreed < _AGREEING_STARTS or agreed < _AGREEING_SHARE * near)

    def descend(self, coarse: Problem, medium: Problem, starts: Floats) -> None:
        known = self.within(_NEAR)[:2]  # descents that near these stop early
        ends, is_start = np.vstack([known, starts]), np.arange(len(known) + len(starts)) >= len(known)
        levels, ending = descend_all(coarse, ends, *_DESCENT).T
        own = np.flatnonzero(ending != JOINED)
        own = own[np.argsort(levels[own], kind="stable")]
        points = np.vstack([self.theta, ends[own]])
        coarse_nll = np.concatenate([self.coarse_nll, levels[own]])
        nll = np.concatenate([self.nll, descend_all(medium, ends[own], 0, 0.0)[:, 0]])
        # Two ends are one valley when both grids find them level. A descent that joined another has its level.
        level = np.maximum(np.abs(coarse_nll - coarse_nll[:, None]), np.abs(nll - nll[:, None])) < _LEVEL
        first = level.argmax(axis=1)
        joined = np.abs(coarse_nll - levels[(ending == JOINED) & is_start, None]).argmin(axis=1)
        weights = np.concatenate([self.counts, is_start[own], np.ones(len(joined))])
        counts = np.bincount(np.concatenate([first, first[joined]]), weights, len(points)).astype(int)
        kept = np.unique(first)
        kept = kept[np.argsort(nll[kept], kind="stable")]
        self.theta, self.nll, self.coarse_nll, self.counts = points[kept], nll[kept], coarse_nll[kept], counts[kept]
