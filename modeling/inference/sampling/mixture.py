"""Mixtures of multivariate t distributions, and fitting one to weighted points.

A quadratic form is linear in a point's products of coordinates, so each step for all the parts is one matrix product.
scikit-learn's mixtures take no weights, and one of their fits would cost as much as a whole posterior.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import gammaln

from modeling.core.arrays import Floats

FREEDOM = 7
_STEPS = 10
_MOST_PARTS, _POINTS_A_PART_AND_DIMENSION = 20, 7
_POOLING = 3  # points' worth of the parts' mean covariance that each is given


_pairs = cache(np.triu_indices)


def _products(points: Floats) -> Floats:
    """In the order of `_pairs`, of one and the coordinates."""
    rows = np.vstack([np.ones(len(points)), points.T])
    products, start = np.empty((len(rows) * (len(rows) + 1) // 2, len(points))), 0
    for k, row in enumerate(rows):
        np.multiply(row, rows[k:], out=products[start : (start := start + len(rows) - k)])
    return products


@dataclass(frozen=True)
class Mixture:
    shares: Floats
    means: Floats
    scales: Floats  # parts x dimensions x dimensions

    @staticmethod
    def of(*parts: tuple[float, Mixture]) -> Mixture:
        shares = np.concatenate([share * own.shares for share, own in parts])
        return Mixture(
            shares / shares.sum(),
            *(np.concatenate([getattr(own, name) for _, own in parts]) for name in ("means", "scales")),
        )

    def widened(self, factor: float) -> Mixture:
        return Mixture(self.shares, self.means, self.scales * factor**2)

    @cached_property
    def _roots(self) -> Floats:
        return np.asarray(np.linalg.cholesky(self.scales), float)

    @cached_property
    def _forms(self) -> tuple[Floats, Floats]:
        """Each part's squared distance as weights on `_products`, and the log of its share over its volume."""
        whiten = np.linalg.inv(self._roots)
        whiten = np.concatenate([-whiten @ self.means[..., None], whiten], axis=2)
        first, second = _pairs(whiten.shape[2])
        forms = (whiten.swapaxes(1, 2) @ whiten)[:, first, second] * np.where(first == second, 1, 2)
        return forms, np.log(self.shares) - np.log(np.diagonal(self._roots, axis1=1, axis2=2)).sum(axis=1)

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        counts = rng.multinomial(n, self.shares)
        steps = rng.standard_normal((n, self.means.shape[1])) / np.sqrt(rng.chisquare(FREEDOM, (n, 1)) / FREEDOM)
        parts = zip(self.means, self._roots, np.split(steps, counts.cumsum()[:-1]), strict=True)
        return np.vstack([mean + own @ root.T for mean, root, own in parts])

    def log_density(self, points: Floats) -> Floats:
        (forms, heights), size = self._forms, points.shape[1]
        constant = gammaln((FREEDOM + size) / 2) - gammaln(FREEDOM / 2) - size / 2 * np.log(FREEDOM * np.pi)
        logs = np.log1p(np.maximum(forms @ _products(points), 0) / FREEDOM) * (-(FREEDOM + size) / 2)
        return constant + heights.max() + np.log(np.exp(heights - heights.max()) @ np.exp(logs) + 1e-300)


def effective_number(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def resampled(weights: Floats, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The places that `n` equally weighted draws fall on, and how many fall on each."""
    edges = np.floor(np.r_[0, weights.cumsum()] * (n / weights.sum()) + rng.random()).clip(max=n)
    edges[-1] = n
    counts = np.diff(edges).astype(np.int64)
    return np.flatnonzero(counts), counts[counts > 0]


def fitted_mixture(points: Floats, weights: Floats, rng: np.random.Generator, most_parts: int = _MOST_PARTS) -> Mixture:
    """By expectation-maximisation of normal parts, as many as the weights, which sum to the points' worth, can bear."""
    size, worth = points.shape[1], weights.sum()
    n_parts = int(np.clip(worth // (_POINTS_A_PART_AND_DIMENSION * size), 1, most_parts))
    products, (first, second) = _products(points), _pairs(size + 1)
    whole = np.atleast_2d(np.cov(points.T, aweights=weights, ddof=0)) + 1e-9 * np.eye(size)
    centres = points[rng.choice(len(points), n_parts, replace=False, p=weights / weights.sum())]
    mixture = Mixture(np.full(n_parts, 1 / n_parts), centres, np.tile(whole / 2, (n_parts, 1, 1)))
    for _ in range(_STEPS if n_parts > 1 else 1):
        forms, heights = mixture._forms
        belongs = heights[:, None] - forms @ products / 2
        belongs = np.exp(np.maximum(belongs - belongs.max(axis=0), -50))
        moments = np.empty((len(belongs), size + 1, size + 1))
        moments[:, first, second] = moments[:, second, first] = (belongs * (weights / belongs.sum(axis=0))) @ products.T
        moments = moments[moments[:, 0, 0] > min(1, moments[:, 0, 0].max() / 2)]
        n, means = moments[:, 0, 0], moments[:, 0, 1:] / moments[:, :1, 0]
        scatter = moments[:, 1:, 1:] - n[:, None, None] * means[:, :, None] * means[:, None]
        pooled = scatter.sum(axis=0) / n.sum() + 1e-6 * whole
        mixture = Mixture(n / n.sum(), means, (scatter + _POOLING * pooled) / (n + _POOLING)[:, None, None])
    return mixture
