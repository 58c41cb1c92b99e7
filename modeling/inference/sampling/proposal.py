"""A proposal: a mixture, in coordinates that are bent to follow the posterior's ridges."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from modeling.core.arrays import Floats
from modeling.inference.sampling.mixture import Mixture, effective_number, fitted_mixture, resampled

_MOST_POINTS = 2500
_LEVELLING = 2.5  # SDs; beyond the points that it was fitted to, a bend levels off
_BENT_BY = 5  # the widest axes
_RIDGE = 8.0  # points' worth of belief in no bend
_GUARD, _GUARD_WIDTH = 0.08, 1.8  # the share of the bent mixture that is a wider copy, and by how much
_PLAIN_SHARE, _PLAIN_WIDTH, _PLAIN_PARTS = 0.12, 1.3, 3


def _terms(axes: Floats) -> Floats:
    """Of axes x points: each one's own curves and its products with earlier ones, so a prefix needs only a prefix."""
    level = axes / np.sqrt(1 + (axes / _LEVELLING) ** 2)
    rows = [np.ones((1, axes.shape[1]))]
    for k in range(len(axes)):
        rows += [
            axes[k : k + 1],
            np.sqrt(axes[k : k + 1] ** 2 + 0.25),
            level[k : k + 1] ** 2 * level[k] / 4,  # NumPy is slow to cube a negative number
            level[k] * level[: k + 1],
        ]
    return np.vstack(rows)


def _n_terms(n_axes: int) -> int:
    return 1 + 3 * n_axes + n_axes * (n_axes + 1) // 2


@dataclass(frozen=True)
class Bend:
    """Along the principal axes, widest first, each less a smooth function of those before it. Volume is kept."""

    centre: Floats
    to_axes: Floats
    weights: Floats  # axes x terms

    @classmethod
    def fitted(cls, points: Floats, weights: Floats) -> Bend:
        size, centre = points.shape[1], np.average(points, axis=0, weights=weights)
        variances, vectors = np.linalg.eigh(np.atleast_2d(np.cov(points.T, aweights=weights, ddof=0)))
        to_axes = (vectors / np.sqrt(variances + 1e-12))[:, ::-1].T
        terms = _terms((axes := to_axes @ (points - centre).T)[:_BENT_BY])
        gram, moments = (terms * weights) @ terms.T + _RIDGE * np.eye(len(terms)), (terms * weights) @ axes.T
        found = np.zeros((size, len(terms)))
        for k in range(1, size):
            n = _n_terms(min(k, _BENT_BY))
            found[k, :n] = np.linalg.solve(gram[:n, :n], moments[:n, k])
        return cls(centre, to_axes, found)

    def straightened(self, points: Floats) -> Floats:
        axes = self.to_axes @ (points - self.centre).T
        return (axes - self.weights @ _terms(axes[:_BENT_BY])).T

    def bent(self, straight: Floats) -> Floats:
        axes, last = straight.T.copy(), min(_BENT_BY, straight.shape[1])
        for k in range(1, last + 1):
            rows = slice(k, None if k == last else k + 1)
            axes[rows] += self.weights[rows, : _n_terms(k)] @ _terms(axes[:k])
        return self.centre + (np.linalg.inv(self.to_axes) @ axes).T


@dataclass(frozen=True)
class Corners:
    """Two precisions in series trade off around a corner. Their joint precision and ratio do not. Volume is kept."""

    pairs: Sequence[tuple[int, int, float]] = ()  # as `Space.series` gives them

    def straightened(self, points: Floats) -> Floats:
        points = points.copy()
        for first, second, rate in self.pairs:
            points[:, first] -= points[:, second]
            points[:, second] -= np.logaddexp(0, -rate * points[:, first]) / rate
        return points

    def bent(self, straight: Floats) -> Floats:
        for first, second, rate in self.pairs:
            straight[:, second] += np.logaddexp(0, -rate * straight[:, first]) / rate
            straight[:, first] += straight[:, second]
        return straight


@dataclass(frozen=True)
class Proposal:
    """Most points come from the mixture that is bent, and the rest from a wider one that is not, to guard the tails."""

    plain: Mixture
    corners: Corners = field(default_factory=Corners)
    bent: tuple[Mixture, Bend] | None = None

    @classmethod
    def fitted(cls, points: Floats, weights: Floats, corners: Corners, rng: np.random.Generator) -> Proposal:
        kept, counts = resampled(weights, _MOST_POINTS, rng)
        points = corners.straightened(points[kept])
        weights = counts * (effective_number(counts.astype(float)) / counts.sum())
        bend = Bend.fitted(points, weights)
        mixture = fitted_mixture(bend.straightened(points), weights, rng)
        guarded = Mixture.of((1 - _GUARD, mixture), (_GUARD, mixture.widened(_GUARD_WIDTH)))
        return cls(fitted_mixture(points, weights, rng, _PLAIN_PARTS).widened(_PLAIN_WIDTH), corners, (guarded, bend))

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        points = self.plain.draw(n_plain := int(rng.binomial(n, _PLAIN_SHARE)) if self.bent else n, rng)
        if self.bent:
            points = np.vstack([points, self.bent[1].bent(self.bent[0].draw(n - n_plain, rng))])
        return self.corners.bent(points)

    def log_density(self, points: Floats) -> Floats:
        plain = self.plain.log_density(points := self.corners.straightened(points))
        if not self.bent:
            return plain
        mixture, bend = self.bent
        bent = mixture.log_density(bend.straightened(points)) + np.linalg.slogdet(bend.to_axes)[1]
        return np.logaddexp(plain + np.log(_PLAIN_SHARE), bent + np.log(1 - _PLAIN_SHARE))
