"""One posterior and its marginal likelihood. docs/evidence.md describes the method."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import logsumexp

from modeling.core.arrays import Floats
from modeling.core.likelihood import Likelihood
from modeling.inference.sampling.mixture import effective_number, resampled
from modeling.inference.sampling.proposal import Corners, Proposal
from modeling.inference.sampling.space import Space

WORST_TAIL = 0.7  # of Pareto's k, past which an importance sample cannot be trusted (Vehtari et al. 2024)
_BATCH_A_DIMENSION, _LEAST_BATCH = 170, 500
_EXPLORING = (0.45, 0.7)  # the powers of the likelihood in the first rounds, which look beyond the modes
_MOST_ROUNDS, _GOOD_YIELD = 8, 0.25
_FEWEST_TO_FIT = 20  # effective points a dimension; weights are flattened until there are so many
_SPARE = 1.35  # thinning and the finer likelihood cost some effective draws
_POOR_YIELD, _MOST_ATTEMPTS = 0.2, 6
_NEGLIGIBLE = 14  # nats
_TOO_ROUGH = 0.4  # the share of effective draws that a finer likelihood leaves, below which it takes over
_ALLOWANCE = 2  # weights say nothing of mass that was never visited; benchmarks/evidence.py checks this factor
_FEWEST_REWEIGHED = 60
_ON_FINEST = 16  # draws


@dataclass(frozen=True)
class Weighted:
    coordinates: Floats
    points: Floats
    log_joint: Floats  # of the likelihood and the prior, in coordinates
    log_weights: Floats
    nll: Floats

    @staticmethod
    def joined(parts: Sequence[Weighted]) -> Weighted:
        return Weighted(*(np.concatenate([getattr(part, name) for part in parts]) for name in Weighted.__annotations__))


@dataclass(frozen=True)
class Sampled:
    draws: Floats  # equally weighted points
    log_evidence: float
    se: float
    n_effective: float
    pareto_k: float
    n_attempts: int
    trusted: bool
    rough: Weighted = field(repr=False)  # what the draws were thinned from, on the roughest likelihood

    @property
    def correction(self) -> float:
        """What the finer likelihoods added to the log evidence."""
        return self.log_evidence - log_mean(self.rough.log_weights)


def log_mean(logs: Floats) -> float:
    return float(logsumexp(logs) - np.log(len(logs)))


def weights_of(logs: Floats) -> Floats:
    return np.exp(logs - logs.max())


def pareto_k(weights: Floats) -> float:
    """The shape of the largest weights' tail, by Zhang & Stephens (2009). Their variance is finite below a half."""
    size = int(min(len(weights) / 5, 3 * np.sqrt(len(weights))))
    cut, *tail = np.sort(weights)[-size - 1 :]
    if (excess := np.array(tail) - cut)[size // 4] <= 0:
        return 0.0 if excess[-1] < cut else np.inf
    grid = 1 / excess[-1] + (1 - np.sqrt(40 / (np.arange(40) + 0.5))) / (3 * excess[size // 4])
    shapes = np.log1p(-grid[:, None] * excess).mean(axis=1)
    support = weights_of(size * (np.log(-grid / shapes) - shapes - 1))
    return float(np.log1p(-(grid @ support / support.sum()) * excess).mean())


class Sampler:
    """`stages` are the likelihood from its roughest form to the exact one. `width` is that of the prior."""

    def __init__(self, space: Space, stages: Sequence[Likelihood], rng: np.random.Generator, width: float = 1) -> None:
        self.space, self.stages, self.rng, self.width = space, list(stages), rng, width
        self.batch = max(_BATCH_A_DIMENSION * len(space.free), _LEAST_BATCH)
        self._seen: Weighted | None = None
        self._sources: list[tuple[float, Proposal]] = []  # each with the log of the number drawn from it
        self._log_drawn = np.empty(0)  # their summed density at the points that were seen

    def _log_proposal(self, proposal: Proposal, coordinates: Floats) -> Floats:
        each = [proposal.log_density(image) for image in self.space.images(coordinates)]
        return np.logaddexp.reduce(each) - np.log(len(each)) if len(each) > 1 else each[0]

    def _draw(self, proposal: Proposal, n: int) -> Weighted:
        coordinates = self.space.folded(proposal.draw(n, self.rng))
        points, log_prior = self.space.at(coordinates)
        possible, nll = np.isfinite(log_prior), np.full(n, np.inf)
        if possible.any():
            nll[possible] = np.nan_to_num(self.stages[0].nll(points[possible]), nan=np.inf)
            if self.width != 1:
                log_prior[possible] += self.rewidened(points[possible], self.width)
        log_joint = log_prior - nll
        return Weighted(coordinates, points, log_joint, log_joint - self._log_proposal(proposal, coordinates), nll)

    def rewidened(self, points: Floats, width: float) -> Floats:
        """The log ratio of the prior of this width to the usual one."""
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(self.space.log_density(points, width) - self.space.log_density(points), nan=-np.inf)

    def proposal_for(self, coordinates: Floats, log_weights: Floats) -> Proposal:
        if not np.isfinite(log_weights.max()):
            raise ArithmeticError("No parameters that the prior allows are possible.")
        power, needed = 1.0, _FEWEST_TO_FIT * coordinates.shape[1]
        while effective_number(weights := weights_of(power * log_weights)) < needed and power > 1e-4:
            power *= 0.7
        return Proposal.fitted(coordinates, weights, Corners(self.space.series), self.rng)

    def _learn(self, sample: Weighted, source: Proposal, power: float = 1) -> Proposal:
        """From these points and all earlier ones, each weighed against every proposal so far."""
        self._sources.append((np.log(len(sample.nll)), source))
        if self._seen is not None:
            self._log_drawn = np.logaddexp(
                self._log_drawn, self._sources[-1][0] + self._log_proposal(source, self._seen.coordinates)
            )
        own = self._sources[-1][0] + sample.log_joint - np.where(np.isfinite(sample.log_joint), sample.log_weights, 0)
        # Points of no weight would only slow the later rounds.
        useful = sample.log_weights > sample.log_weights.max() - _NEGLIGIBLE
        sample = Weighted(*(getattr(sample, name)[useful] for name in Weighted.__annotations__))
        earlier = [size + self._log_proposal(proposal, sample.coordinates) for size, proposal in self._sources[:-1]]
        self._log_drawn = np.r_[self._log_drawn, np.logaddexp.reduce([own[useful], *earlier])]
        self._seen = seen = sample if self._seen is None else Weighted.joined([self._seen, sample])
        return self.proposal_for(seen.coordinates, seen.log_joint + (1 - power) * seen.nll - self._log_drawn)

    def _adapted(self, proposal: Proposal, powers: Sequence[float]) -> Proposal:
        for power in powers:
            proposal = self._learn(self._draw(proposal, self.batch), proposal, power)
        best_yield = 0.0
        for _ in range(_MOST_ROUNDS):
            proposal = self._learn(sample := self._draw(proposal, self.batch), proposal)
            found = effective_number(weights_of(sample.log_weights)) / self.batch
            if found > _GOOD_YIELD or _GOOD_YIELD / 2 < found < 1.1 * best_yield:
                break
            best_yield = max(best_yield, found)
        return proposal

    def _enough(self, proposal: Proposal, goal: float, attempt: int) -> Weighted:
        """Fresh points from one fixed proposal, so that their mean weight is unbiased.

        A poor yield ends an attempt, so that a better proposal can be learnt. The last attempt spends its whole budget.
        """
        sample, least_yield = self._draw(proposal, max(int(2 * goal), self.batch)), _POOR_YIELD / 2 ** (attempt - 1)
        while (found := effective_number(weights_of(sample.log_weights))) < goal:
            if least_yield * len(sample.nll) >= (goal if attempt == _MOST_ATTEMPTS else found):
                break
            more = np.clip(1.05 * (goal / found - 1), 0.1, 1) * len(sample.nll)
            sample = Weighted.joined([sample, self._draw(proposal, int(more))])
        return sample

    def run(self, proposal: Proposal, n_effective: int, *, is_near: bool = False) -> Sampled:
        """A run that is not to be trusted is learnt from, and made again at greater length.

        A proposal that `is_near` the posterior needs no exploring.
        """
        spare, proposal = _SPARE, self._adapted(proposal, () if is_near else _EXPLORING)
        for attempt in range(1, _MOST_ATTEMPTS + 1):
            rough = self._enough(proposal, spare * n_effective, attempt)
            weights, last = weights_of(rough.log_weights), attempt == _MOST_ATTEMPTS
            if last or (effective_number(weights) >= spare * n_effective and pareto_k(weights) <= WORST_TAIL):
                found, kept = self._refined(rough, n_effective, spare, attempt)
                if found.trusted or last:
                    break
                if kept < _TOO_ROUGH and len(self.stages) > 1:
                    self.stages, self._seen, self._sources, self._log_drawn = self.stages[1:], None, [], np.empty(0)
                    proposal = self._adapted(proposal, ())
                    continue
                spare *= 1.15 * n_effective / found.n_effective
            proposal = self._learn(rough, proposal)
        return found

    def evidence_at(self, width: float, found: Sampled) -> float:
        """The log evidence under a prior of another width: by reweighing, or where that leaves too little, afresh."""
        rough, logs = found.rough, found.rough.log_weights.copy()
        possible = np.isfinite(logs)
        logs[possible] += self.rewidened(rough.points[possible], width)
        if effective_number(weights_of(logs)) >= _FEWEST_REWEIGHED:
            return log_mean(logs) + found.correction
        other = Sampler(self.space, self.stages[:1], self.rng, width)
        again = other.run(other.proposal_for(rough.coordinates, logs), _FEWEST_REWEIGHED, is_near=True)
        return again.log_evidence + found.correction

    def _refined(self, rough: Weighted, n_effective: int, spare: float, attempt: int) -> tuple[Sampled, float]:
        """Thinned, and reweighed by the finer likelihoods. Also the share of effective draws that those leave."""
        weights = weights_of(rough.log_weights)
        log_evidence, variance = log_mean(rough.log_weights), weights.var() / weights.mean() ** 2 / len(weights)
        tail, points, nll, kept = pareto_k(weights), rough.points, rough.nll, 1.0
        if len(self.stages) > 1:
            places, counts = resampled(weights, int(1.6 * spare * n_effective), self.rng)
            points, nll = points[places], self.stages[1].nll(points[places])
            gain = np.nan_to_num(rough.nll[places] - nll, nan=-np.inf)
            weights = counts * weights_of(gain)
            log_evidence += gain.max() + np.log(weights.sum() / counts.sum())
            variance += ((weights / weights.sum() - counts / counts.sum()) ** 2).sum()
            kept = effective_number(weights) / effective_number(counts.astype(float))
        places, counts = resampled(weights, 2 * n_effective, self.rng)
        order = self.rng.permutation(np.repeat(places, counts))
        if len(self.stages) > 2:
            gain = nll[order[:_ON_FINEST]] - self.stages[-1].nll(points[order[:_ON_FINEST]])
            log_evidence, variance = log_evidence + log_mean(gain), variance + gain.var(ddof=1) / len(gain)
        found = effective_number(counts.astype(float))
        trusted = bool(found >= n_effective and tail <= WORST_TAIL)
        return Sampled(
            points[order],
            float(log_evidence),
            _ALLOWANCE * float(np.sqrt(variance)),
            found,
            tail,
            attempt,
            trusted,
            rough,
        ), kept
