"""Random-effects Bayesian model selection (Stephan et al. 2009; Rigoux et al. 2014)."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import digamma, gammainc, gammainccinv, gammaincinv, gammaln, softmax

from modeling.core.arrays import Floats
from participants.errors import InputError

_SHARES = 2000


@dataclass(frozen=True)
class GroupBMS:
    """The variational posterior over how common each model is, from a Dirichlet prior of 1 a model."""

    alpha: pd.Series  # the posterior's Dirichlet counts
    frequency: pd.Series  # the expected share of the population that follows each model
    xp: pd.Series  # exceedance probability: that this model is the most common
    pxp: pd.Series  # the same, protected against all models being equally common
    bor: float  # Bayesian omnibus risk: the probability that they are


def group_bms(log_evidence: pd.DataFrame | ArrayLike) -> GroupBMS:
    """Group BMS of a table of log evidences, participants x models."""
    table = _checked(log_evidence)
    alpha, xp, pxp, bor = (value[0] for value in variational(table.to_numpy(), np.ones((1, len(table)))))
    labelled = [pd.Series(values, index=table.columns) for values in (alpha, alpha / alpha.sum(), xp, pxp)]
    return GroupBMS(labelled[0], labelled[1], labelled[2], labelled[3], float(bor))


def leave_one_out(log_evidence: pd.DataFrame) -> pd.DataFrame:
    """Each model's pxp without each participant in turn."""
    table = _checked(log_evidence)
    return pd.DataFrame(variational(table.to_numpy(), 1 - np.eye(len(table)))[2], table.index, table.columns)


def _checked(log_evidence: pd.DataFrame | ArrayLike) -> pd.DataFrame:
    table = pd.DataFrame(log_evidence).apply(pd.to_numeric, errors="coerce").astype(float)
    if table.empty:
        raise InputError("BMS needs at least one participant and one model.")
    if len(bad := np.argwhere(~np.isfinite(table.to_numpy()))):
        participant, model = table.index[bad[0, 0]], table.columns[bad[0, 1]]
        raise InputError(f"The log evidence of participant {participant}, model {model} is missing or not finite.")
    return table


def _likelihoods(log_evidence: Floats) -> Floats:
    return np.exp(np.maximum(log_evidence - log_evidence.max(axis=1, keepdims=True), -300))


def variational(log_evidence: Floats, counts: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """alpha, xp, pxp and omnibus risk of many groups at once.

    `counts` is groups x participants: how often each participant is in each group.
    """
    likelihood, n_models = _likelihoods(log_evidence), log_evidence.shape[1]
    alpha = np.ones((len(counts), n_models))
    moving = np.arange(len(counts))
    for _ in range(200_000):
        weight = np.exp(digamma(alpha[moving]))
        updated = 1 + weight * ((counts[moving] / (weight @ likelihood.T)) @ likelihood)
        change = np.abs(updated - alpha[moving]).max(axis=1)
        alpha[moving] = updated
        if not len(moving := moving[change > 1e-7]):
            break

    total = alpha.sum(axis=1)
    expected_log = digamma(alpha) - digamma(total)[:, None]
    divergence = gammaln(total) - gammaln(n_models) + ((alpha - 1) * expected_log - gammaln(alpha)).sum(axis=1)
    free_energy = (counts * np.log(np.exp(expected_log) @ likelihood.T)).sum(axis=1) - divergence
    bor = np.exp(-np.logaddexp(0, free_energy - counts @ np.log(likelihood.mean(axis=1))))
    xp = exceedance(alpha)
    return alpha, xp, (1 - bor[:, None]) * xp + bor[:, None] / n_models, bor


@cache
def _gauss_legendre() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(64)


def exceedance(alpha: Floats) -> Floats:
    """The probability that each component of a Dirichlet variable is the largest; alpha is groups x models."""
    # Dirichlet components are gamma variables over their sum, and the largest of them lies
    # within the range of the one with the largest alpha.
    nodes, weights = _gauss_legendre()
    largest = alpha.max(axis=1)[:, None, None]
    low, high = np.sqrt(gammaincinv(largest, 1e-10)), np.sqrt(gammainccinv(largest, 1e-10))
    x, shape = (low + (high - low) * (nodes + 1) / 2) ** 2, alpha[..., None]
    log_below = np.log(np.maximum(gammainc(shape, x), 1e-300))
    log_density = (shape - 0.5) * np.log(x) - x - gammaln(shape)  # of the square root, up to a constant
    xp = np.exp(log_density + log_below.sum(axis=1, keepdims=True) - log_below) @ weights
    return xp / xp.sum(axis=1, keepdims=True)


def exact_xp(log_evidence: pd.DataFrame, seed: int = 0) -> pd.Series:
    """Exceedance probabilities of the exact posterior, by Gibbs sampling, to within about 0.01.

    The variational ones overstate a small, steady lead of one model over a near-identical one.
    """
    table = _checked(log_evidence)
    likelihood, rng = _likelihoods(table.to_numpy()), np.random.default_rng(seed)
    n_people, n_models = likelihood.shape
    if n_models == 1:
        return pd.Series(1.0, index=table.columns)
    if n_models == 2:  # the posterior is then over one number, and can be summed
        share = (np.arange(_SHARES) + 0.5) / _SHARES
        density = softmax(np.log(np.column_stack([share, 1 - share]) @ likelihood.T).sum(axis=1))
        return pd.Series([density[share > 0.5].sum(), density[share < 0.5].sum()], index=table.columns)
    chains, burn_in, kept = int(np.clip(8000 // n_people, 48, 256)), 50, 200
    shares = likelihood / likelihood.sum(axis=1, keepdims=True)
    overlap = np.triu(shares.T @ shares + 1e-9, 1).ravel()
    frequency = rng.dirichlet(1 + shares.sum(axis=0), chains)
    wins, chain = np.zeros(n_models), np.arange(chains)
    # Times the frequencies, this gives each person's cumulative weights of the models.
    running_sums = (np.triu(np.ones((n_models, n_models)))[..., None] * likelihood.T[:, None]).reshape(n_models, -1)
    beyond, everyone = np.full((chains, n_models + 1), float(n_people)), np.ones(n_people, np.float32)
    pairs = np.divmod(rng.choice(len(overlap), (burn_in + kept, chains), p=overlap / overlap.sum()), n_models)
    for step, (first, second) in enumerate(zip(*pairs, strict=True)):
        # Each person's model given the frequencies, then the frequencies given the models.
        running = (frequency @ running_sums).reshape(chains, n_models, n_people)
        beyond[:, 1:] = (running < rng.random((chains, 1, n_people)) * running[:, -1:]) @ everyone
        frequency = rng.gamma(1 - np.diff(beyond))
        frequency /= frequency.sum(axis=1, keepdims=True)

        # Gibbs steps move slowly between near-identical models, so also redivide the share of a pair.
        proposal, pair = frequency.copy(), frequency[chain, first] + frequency[chain, second]
        proposal[chain, first] = pair * rng.random(chains)
        proposal[chain, second] = pair - proposal[chain, first]
        log_ratio = np.log((proposal @ likelihood.T) / (frequency @ likelihood.T)).sum(axis=1)
        frequency = np.where((np.log(rng.random(chains)) < log_ratio)[:, None], proposal, frequency)
        if step >= burn_in:
            wins += np.bincount(frequency.argmax(axis=1), minlength=n_models)
    return pd.Series(wins / wins.sum(), index=table.columns)
