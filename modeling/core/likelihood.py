"""The likelihood of one data set under one model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from modeling.core.arrays import Floats

LEAST_PROBABILITY = 1e-12
_NUMBERS_AT_ONCE = 2_000_000


class Likelihood(ABC):
    """A pure function of points: rows of parameter values, in the order of `Model.parameters`.

    Trials that are alike may be pooled, so each of its terms stands for `counts` trials.
    """

    counts: Floats

    @abstractmethod
    def terms(self, points: Floats) -> Floats:
        """Points x terms: the probability of the response that was given."""

    def nearby(self, points: Floats, terms: Floats, nudged: Floats) -> Floats:
        """Points x nudges x terms, where `terms` are those of the `points` that were nudged."""
        return self.terms(nudged.reshape(-1, nudged.shape[-1])).reshape(*nudged.shape[:2], -1)

    def loss(self, terms: Floats) -> Floats:
        """The negative log-likelihood of each row of terms."""
        return -np.log(np.maximum(terms, LEAST_PROBABILITY)) @ self.counts

    def slopes(self, terms: Floats) -> tuple[Floats, Floats]:
        """How fast the loss falls as each term rises, and its curvature there."""
        terms = np.maximum(terms, LEAST_PROBABILITY)
        return self.counts / terms, self.counts / terms**2

    def approximations(self) -> Sequence[Likelihood]:
        """Any quicker forms of this one, roughest first."""
        return ()

    def batches(self, n_points: int, evaluations_each: int = 1) -> Iterator[slice]:
        """Slices of so many points whose terms fit in a little memory."""
        size = max(_NUMBERS_AT_ONCE // (evaluations_each * len(self.counts)), 1)
        return (slice(start, start + size) for start in range(0, n_points, size))

    def nll(self, points: Floats) -> Floats:
        return np.concatenate([self.loss(self.terms(points[rows])) for rows in self.batches(len(points))])
