"""Gibbs sampling of a population, in which each person's coefficients are chosen from among their own draws."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modeling.core.arrays import Floats, Integers

_CHAINS, _CANDIDATES, _KEPT = 4, 48, 1000
_SPREADS = np.geomspace(0.004, 4, 300)  # in units of the prior's SD
_TYPICAL_SPREAD = 0.25  # of those: the mode of its gamma prior, which has shape 2 and so keeps clear of zero
_POINTS_CHECKED = 24


@dataclass(frozen=True)
class Evidence:
    """What people's draws tell, and the prior."""

    draws: Floats  # people x draws x coefficients
    log_interim: Floats  # people x draws: the density of the prior that they were drawn under
    predictors: Floats  # people x coefficients x effects
    effect_means: Floats
    effect_sds: Floats
    spread_units: Floats  # for each SD between people
    spread_indices: Integers  # people x coefficients: the SD that each has


class Chains(NamedTuple):
    """Arrays are steps x chains x ..."""

    effects: Floats
    spreads: Floats
    people: Floats  # ... x people x coefficients

    @property
    def r_hat(self) -> float:
        """The worst split R-hat of the effects and spreads."""
        halves = np.concatenate(np.split(np.concatenate([self.effects, np.log(self.spreads)], axis=2), 2), axis=1)
        within = halves.var(axis=0, ddof=1).mean(axis=0)
        return float(np.sqrt(1 + halves.mean(axis=0).var(axis=0, ddof=1) / within).max())


def _choose(logs: Floats, rng: np.random.Generator) -> np.ndarray:
    """A place along the last axis, with these log weights."""
    totals = np.exp(logs - logs.max(axis=-1, keepdims=True)).cumsum(axis=-1)
    return (totals < rng.random((*logs.shape[:-1], 1)) * totals[..., -1:]).sum(axis=-1)


def run_chains(given: Evidence, n_steps: int, rng: np.random.Generator) -> Chains:
    """A fifth of the steps more are run first, and dropped."""
    (n_people, n_draws, _), predictors, everyone = given.draws.shape, given.predictors, np.arange(len(given.draws))
    membership = np.eye(len(given.spread_units))[given.spread_indices.ravel()]  # (people x coefficients) x spreads
    predictor_rows = predictors.reshape(-1, predictors.shape[-1])
    grams = np.array([predictor_rows.T @ (members[:, None] * predictor_rows) for members in membership.T])
    prior_precision = given.effect_sds**-2.0
    grid = given.spread_units[:, None] * _SPREADS
    log_grid = 2 * np.log(_SPREADS) - _SPREADS / _TYPICAL_SPREAD - membership.sum(axis=0)[:, None] * np.log(grid)
    chosen, spreads = rng.integers(n_draws, size=(_CHAINS, n_people)), np.tile(given.spread_units, (_CHAINS, 1))
    kept, every = [], n_steps // _KEPT
    for step in range(-n_steps // 5, every * _KEPT):
        own, precision = given.draws[everyone, chosen], spreads**-2.0
        root = np.linalg.cholesky(np.tensordot(precision, grams, 1) + np.diag(prior_precision))
        pull = (
            np.tensordot(own * precision[:, given.spread_indices], predictors, 2) + prior_precision * given.effect_means
        )
        halfway = np.linalg.solve(root, pull[..., None]) + rng.standard_normal((*pull.shape, 1))
        effects = np.linalg.solve(root.swapaxes(1, 2), halfway)[..., 0]

        means = np.tensordot(effects, predictors, (1, 2))
        squares = ((own - means) ** 2).reshape(_CHAINS, -1) @ membership
        spreads = given.spread_units * _SPREADS[_choose(log_grid - squares[..., None] / (2 * grid**2), rng)]
        if step >= 0 and step % every == 0:
            kept.append((effects, spreads, own))

        # Choosing by weight between the present draw and some at random leaves the conditional distribution as it is.
        precision, others = spreads[:, given.spread_indices] ** -2.0, rng.integers(n_draws, size=_CANDIDATES)
        slope, candidates = means * precision, given.draws[:, others].swapaxes(1, 2)
        logs = (slope.swapaxes(0, 1) @ candidates - precision.swapaxes(0, 1) @ candidates**2 / 2).swapaxes(0, 1)
        logs -= given.log_interim[:, others]
        present = (own * (slope - own * precision / 2)).sum(axis=2) - given.log_interim[everyone, chosen]
        choice = _choose(np.concatenate([logs, present[..., None]], axis=2), rng)
        chosen = np.where(choice < _CANDIDATES, others[choice % _CANDIDATES], chosen)
    return Chains(*map(np.array, zip(*kept, strict=True)))


def reuse_variance(given: Evidence, chains: Chains, worth: Floats) -> float:
    """The variance that reusing draws gives the population's log-likelihood. Past 1, it distorts the posterior.

    `worth` is the share of each person's draws that are effective.
    """
    found = []
    for step in np.linspace(0, len(chains.effects) - 1, _POINTS_CHECKED).astype(int):
        effects, spreads = chains.effects[step, step % _CHAINS], chains.spreads[step, step % _CHAINS]
        deviations = given.draws - (given.predictors @ effects)[:, None]
        logs = -((deviations / spreads[given.spread_indices][:, None]) ** 2).sum(axis=2) / 2 - given.log_interim
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        found.append((((weights**2).sum(axis=1) / weights.sum(axis=1) ** 2 - 1 / logs.shape[1]) / worth).sum())
    return float(np.median(found))
