"""The negative log-likelihood of pooled trials."""

from typing import NamedTuple

import numpy as np

from modeling.core.arrays import Floats
from modeling.observers.engine.compiler import entry_point, kernel, leaf, uncounted
from modeling.observers.engine.elementary import log
from modeling.observers.engine.lanes import fused, load, total, zeros
from modeling.observers.engine.layout import (
    BLOCK,
    CRITERION,
    FATE,
    GUESSED,
    HELD,
    LAPSE,
    SET_SIZE,
    SHOWN,
    WIDTH,
    Components,
    Pool,
    Resolution,
)
from modeling.observers.engine.rules import no_change_series, sum_series


class Problem(NamedTuple):
    observer: Components
    pool: Pool
    resolution: Resolution
    lower: Floats  # a parameter is held where its two bounds are equal
    upper: Floats
    # Extra entries at the end of a parameter vector: the lapse bias, then a criterion for each set size but the first.
    nuisance_count: int = 0


def holding(problem: Problem, index: int, value: float) -> Problem:
    """The same problem with one parameter held at a value."""
    lower, upper = problem.lower.copy(), problem.upper.copy()
    lower[index] = upper[index] = value
    return problem._replace(lower=lower, upper=upper)


@kernel
def before_lapses(
    observer: Components, thetas: Floats, assumed: Floats, nudges: Floats, pool: Pool, resolution: Resolution
) -> Floats:
    """Decisions x `padded` terms: the probability of each response, for an observer that attends."""
    series = no_change_series(observer, thetas, assumed, nudges, pool.mixture, resolution)
    probabilities = np.empty((len(series), len(pool.cosines)))
    for d in range(len(series)):
        own = probabilities[d]
        sum_series(series[d], pool.first, pool.cosines, own)
        for i in range(len(pool.response)):
            own[i] = abs((int(pool.response[i]) & 1) - min(max(own[i], 1e-12), 1 - 1e-12))
        for i in range(len(pool.response), len(own)):
            own[i] = 0.5
    return probabilities


@entry_point
def term_probabilities(
    observer: Components, thetas: Floats, assumed: Floats, pool: Pool, resolution: Resolution
) -> Floats:
    """Points x terms: the probability of each response. `thetas` and `assumed` are points x blocks x places."""
    result, no_nudges = np.empty((len(thetas), len(pool.response))), np.empty((0, 2))
    pool = uncounted(pool)
    for point in range(len(thetas)):
        attentive = before_lapses(observer, thetas[point], assumed[point], no_nudges, pool, resolution)[0]
        for group in range(len(pool.groups)):
            lapse = thetas[point, min(pool.groups[group, BLOCK], thetas.shape[1] - 1), LAPSE]
            for i in range(pool.first[group], pool.first[group + 1]):
                result[point, i] = attentive[i] + lapse * (0.5 - attentive[i])
    return result


@leaf
def count_core_parameters(problem: Problem) -> int:
    """Return the number of entries before the nuisance parameters, which is also the index of the lapse bias."""
    return len(problem.lower) - problem.nuisance_count


@leaf
def get_lapse_bias_offset(problem: Problem, theta: Floats) -> float:
    """Return P("change" | lapse) minus 0.5."""
    return theta[count_core_parameters(problem)] - 0.5 if problem.nuisance_count else 0.0


@leaf
def get_criterion_index(problem: Problem, group: int) -> int:
    """Return the index in a parameter vector of the criterion for row `group` of `problem.pool.groups`."""
    groups = problem.pool.groups
    set_size_rank = 0
    for row in range(group):
        set_size_rank += groups[row + 1, SET_SIZE] != groups[row, SET_SIZE]
    return count_core_parameters(problem) + set_size_rank if set_size_rank else CRITERION


@kernel
def expand_to_blocks(problem: Problem, theta: Floats) -> Floats:
    """Return blocks x core parameters, with each block's criterion. One row serves all blocks if that is shared."""
    core_count = count_core_parameters(problem)
    if problem.nuisance_count <= 1:
        return theta[:core_count].reshape((1, core_count))
    retained, links = problem.pool.mixture.held, problem.pool.mixture.links
    thetas = np.empty((retained[-1, BLOCK] + 1, core_count))
    for block in range(len(thetas)):
        for index in range(core_count):
            thetas[block, index] = theta[index]
    for group in range(0 if len(links) else len(retained)):
        thetas[retained[group, BLOCK], CRITERION] = theta[get_criterion_index(problem, group)]
    for link in range(len(links)):
        if links[link, FATE] != GUESSED:
            block = retained[links[link, HELD], BLOCK]
            thetas[block, CRITERION] = theta[get_criterion_index(problem, links[link, SHOWN])]
    return thetas


@kernel
def attentive_probabilities(problem: Problem, theta: Floats, nudges: Floats) -> Floats:
    thetas = expand_to_blocks(problem, theta)
    no_assumptions = theta[:0].reshape((len(thetas), 0))
    return before_lapses(problem.observer, thetas, no_assumptions, nudges, problem.pool, problem.resolution)


@leaf
def step_lapse_bias(problem: Problem, theta: Floats, lapse: float, attentive: Floats) -> float:
    """Take one Newton step on the lapse bias in `theta`, and return twice its predicted gain in log-likelihood."""
    pool, index = problem.pool, count_core_parameters(problem)
    bias = theta[index]
    slopes = curvatures = zeros()
    for i in range(0, len(pool.response), WIDTH):
        p, signs = load(attentive, i), load(pool.response_signs, i)
        score = lapse * signs / fused(lapse, fused(bias - 0.5, signs, 0.5) - p, p)
        weighted = load(pool.trials, i) * score
        slopes, curvatures = slopes + weighted, fused(weighted, score, curvatures)
    curvature = total(curvatures) + 1e-12
    # As for the lapse rate, a step stops short of 0 and 1, where the log-likelihood can be singular.
    theta[index] = min(max(bias + total(slopes) / curvature, bias / 8), 1 - (1 - bias) / 8)
    return (theta[index] - bias) ** 2 * curvature


@leaf
def with_best_lapse(problem: Problem, theta: Floats, attentive: Floats) -> float:
    """For descents alone: optimise the lapse rate and any lapse bias in `theta`, and return the nll."""
    counts, signs, n_terms = problem.pool.trials, problem.pool.response_signs, len(problem.pool.response)
    low, high = problem.lower[LAPSE], problem.upper[LAPSE]
    lapse = min(max(theta[LAPSE], low), high)
    for _ in range(30):  # Newton's method on a convex function
        bias_gain = step_lapse_bias(problem, theta, lapse, attentive) if problem.nuisance_count else 0.0
        offset = get_lapse_bias_offset(problem, theta)
        slopes = curvatures = zeros()
        for i in range(0, n_terms, WIDTH):
            p = load(attentive, i)
            gap = fused(offset, load(signs, i), 0.5) - p
            score = gap / fused(lapse, gap, p)
            weighted = load(counts, i) * score
            slopes, curvatures = slopes + weighted, fused(weighted, score, curvatures)
        curvature = total(curvatures) + 1e-9
        previous, lapse = lapse, min(max(lapse + total(slopes) / curvature, lapse / 8, low), high)
        if (lapse - previous) ** 2 * curvature + bias_gain < 1e-5:
            break
    theta[LAPSE] = lapse
    offset = get_lapse_bias_offset(problem, theta)
    logs = zeros()
    for i in range(0, n_terms, WIDTH):
        p = load(attentive, i)
        logs = fused(load(counts, i), log(fused(lapse, fused(offset, load(signs, i), 0.5) - p, p)), logs)
    return -total(logs)
