"""A first proposal: a t distribution at each mode of the posterior."""

import numpy as np

from modeling.core.arrays import Floats
from modeling.core.likelihood import Likelihood
from modeling.core.parameter import Parameter
from modeling.core.priors import REACH
from modeling.inference.box import Box
from modeling.inference.descent import descend
from modeling.inference.sampling.mixture import Mixture
from modeling.inference.sampling.proposal import Proposal
from modeling.inference.sampling.space import Space

_FROM_PRIOR, _BEST_OF_THOSE = 300, 6
_FURTHEST_START = 2.5  # in SDs of the prior; a fit is often on a bound, where no mode is
_PATIENCE, _NUDGE = (12, 0.2), 0.02
_FAR_BEHIND, _FLATTENING = 12.0, 3  # nats; and how far the modes' heights are evened out, since their widths are unsure


class _Penalised(Likelihood):
    """Of coordinates. Its last terms are the coordinates themselves, as the residuals of a standard normal prior."""

    def __init__(self, space: Space, likelihood: Likelihood) -> None:
        self.space, self.likelihood, self.size = space, likelihood, len(space.free)
        self.counts = np.r_[likelihood.counts, np.ones(self.size)]

    def terms(self, points: Floats) -> Floats:
        return np.hstack([self.likelihood.terms(self.space.at(points)[0]), points])

    def loss(self, terms: Floats) -> Floats:
        return self.likelihood.loss(terms[..., : -self.size]) + (terms[..., -self.size :] ** 2).sum(axis=-1) / 2

    def slopes(self, terms: Floats) -> tuple[Floats, Floats]:
        (pull, weight), z = self.likelihood.slopes(terms[..., : -self.size]), terms[..., -self.size :]
        return np.concatenate([pull, -z], axis=-1), np.concatenate([weight, np.ones_like(z)], axis=-1)


def around_modes(space: Space, likelihood: Likelihood, optima: Floats, rng: np.random.Generator) -> Proposal:
    """Descents start from the likelihood's `optima`, and from the best of some draws from the prior."""
    penalised, size = _Penalised(space, likelihood), len(space.free)
    drawn = space.coordinates_of(space.from_prior(_FROM_PRIOR, rng))
    drawn = drawn[np.argsort(penalised.nll(drawn), kind="stable")[:_BEST_OF_THOSE]]
    starts = space.folded(np.vstack([space.coordinates_of(optima).clip(-_FURTHEST_START, _FURTHEST_START), drawn]))
    box = Box([Parameter("z", -REACH, REACH, plausible=(-1.5, 1.5))] * size, *np.outer([-REACH, REACH], np.ones(size)))
    ends = descend(penalised, box, starts, *_PATIENCE)
    first = np.unique(ends.nll, return_index=True)[1]
    modes, nll = ends.points[kept := first[ends.nll[first] < ends.nll.min() + _FAR_BEHIND]], ends.nll[kept]
    if not len(modes):
        raise ArithmeticError("No parameters that the prior allows are possible.")
    terms = penalised.terms(modes)
    slopes = (
        np.nan_to_num(penalised.nearby(modes, terms, modes[:, None] + _NUDGE * np.eye(size)) - terms[:, None]) / _NUDGE
    )
    curvature = (slopes * penalised.slopes(terms)[1][:, None]) @ slopes.swapaxes(1, 2)
    strength, axes = np.linalg.eigh(curvature)
    shares = np.exp((nll.min() - nll) / _FLATTENING)
    return Proposal(
        Mixture(shares / shares.sum(), modes, (axes / strength.clip(1, 1e10)[:, None]) @ axes.swapaxes(1, 2))
    )
