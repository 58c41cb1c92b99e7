"""Bounded Levenberg-Marquardt descent on the likelihood, from many starts."""

import math

import numpy as np

from modeling.core.arrays import Floats
from modeling.observers.engine.algebra import dot, padded
from modeling.observers.engine.compiler import entry_point, kernel, leaf, uncounted
from modeling.observers.engine.coordinates import LAPSE_UNIT, evidence_frame, moved, room_to_move
from modeling.observers.engine.lanes import fused, load, store, total, zeros
from modeling.observers.engine.layout import CRITERION, LAPSE, SIGMA_D, WIDTH
from modeling.observers.engine.objective import (
    Problem,
    attentive_probabilities,
    count_core_parameters,
    get_criterion_index,
    get_lapse_bias_offset,
    with_best_lapse,
)

# How a descent ended.
OUT_OF_STEPS, CONVERGED, JOINED, ABANDONED = range(4)
_DIFFERENCE = 2e-4
_DECIDING = (CRITERION, SIGMA_D)  # as the columns of nudges
_MOST_NUDGE = 0.01  # in SDs of the decision noise, since the grid stays where it is
_SAME_PREDICTIONS = 0.5  # twice the nats that separate two sets of predictions


@kernel
def linearise(problem: Problem, theta: Floats, room: Floats, attentive: Floats, jacobian: Floats) -> None:
    """Derivatives of the terms' probabilities along each free search coordinate: parameters x terms.

    The criterion and its noise do not touch the items, so their derivatives come with another parameter's.
    """
    step, lengths, kept = np.zeros(len(theta)), np.zeros(len(theta)), 1 - theta[LAPSE]
    nudges, carrier = np.zeros((2, 2)), LAPSE
    for k in range(count_core_parameters(problem)):
        if problem.lower[k] < problem.upper[k] and k != LAPSE:
            lengths[k] = min(_DIFFERENCE, room[1, k]) if room[1, k] > -room[0, k] else max(-_DIFFERENCE, room[0, k])
            carrier = carrier if k in _DECIDING else k
    for d, k in enumerate(_DECIDING):
        step[k] = lengths[k]
        if change := moved(problem, theta, step)[k] - theta[k] if lengths[k] else 0.0:
            nudges[d, d] = math.copysign(min(abs(change), _MOST_NUDGE * theta[SIGMA_D]), change)
            lengths[k] *= nudges[d, d] / change
        step[k] = 0.0
    for k in range(len(theta)):
        if k == carrier or (lengths[k] and k not in _DECIDING):
            step[k] = lengths[k]
            nearby = attentive_probabilities(problem, moved(problem, theta, step), nudges[: 2 * (k == carrier)])
            step[k] = 0.0
            fill_slopes(nearby[0], attentive, kept, lengths[k], jacobian[k])
            for d in range(len(nearby) - 1):
                fill_slopes(nearby[d + 1], nearby[0], kept, lengths[_DECIDING[d]], jacobian[_DECIDING[d]])
    if problem.lower[LAPSE] < problem.upper[LAPSE]:
        offset, signs = get_lapse_bias_offset(problem, theta), problem.pool.response_signs
        for i in range(jacobian.shape[1]):
            jacobian[LAPSE, i] = (0.5 + offset * signs[i] - attentive[i]) * LAPSE_UNIT
    if problem.nuisance_count:
        fill_nuisance_derivatives(problem, theta, jacobian)


@kernel
def fill_nuisance_derivatives(problem: Problem, theta: Floats, jacobian: Floats) -> None:
    """Fill the row of the lapse bias, and split the row of the criterion between the set sizes' criteria."""
    pool, core_count = problem.pool, count_core_parameters(problem)
    for i in range(jacobian.shape[1]):
        jacobian[core_count, i] = theta[LAPSE] * pool.response_signs[i] * LAPSE_UNIT
    origin, unit, _ = evidence_frame(problem.observer, theta[:core_count])
    for group in range(len(pool.groups) if problem.nuisance_count > 1 else 0):
        index = get_criterion_index(problem, group)
        if index != CRITERION:
            # A criterion is origin + unit * sinh(coordinate), whose derivative is this hypotenuse.
            scale = math.hypot(theta[index] - origin, unit) / math.hypot(theta[CRITERION] - origin, unit)
            for i in range(pool.first[group], pool.first[group + 1]):
                jacobian[index, i] = scale * jacobian[CRITERION, i]
                jacobian[CRITERION, i] = 0.0


@leaf
def fill_slopes(there: Floats, here: Floats, share: float, length: float, slopes: Floats) -> None:
    for i in range(0, len(slopes) * (length != 0), WIDTH):
        store(slopes, i, (load(there, i) - load(here, i)) * (share / length))


@leaf
def fill_products(problem: Problem, jacobian: Floats, weights: Floats, result: Floats) -> None:
    """result = jacobian @ weights, for its first rows. Those of held parameters are zero."""
    for k in range(len(result)):
        is_free = problem.lower[k] < problem.upper[k]
        result[k] = dot(jacobian, k * len(weights), weights, 0, len(weights)) if is_free else 0.0


@leaf
def squared_distance(a: Floats, b: Floats, weights: Floats) -> float:
    sums = zeros()
    for i in range(0, len(weights), WIDTH):
        gap = load(a, i) - load(b, i)
        sums = fused(gap * gap, load(weights, i), sums)
    return total(sums)


@kernel
def bounded_step(room: Floats, hessian: Floats, slope: Floats, damping: float) -> Floats:
    """The damped Newton step, with each parameter that would cross a bound stopped on it."""
    size = len(slope)
    step, held, system = np.zeros(size), np.zeros(size), np.empty((size, size + 1))
    for k in range(size):
        held[k] = room[1 if slope[k] > 0 else 0, k] == 0
    while True:
        for k in range(size):
            for j in range(size):
                system[k, j] = 0.0 if held[k] else hessian[k, j]
            system[k, k] += 1.0 if held[k] else damping
            system[k, size] = step[k] if held[k] else slope[k]
        for k in range(size):  # Gauss-Jordan; the free block is positive definite
            for row in range(size):
                if row != k and system[row, k] != 0:
                    factor = system[row, k] / system[k, k]
                    for j in range(k, size + 1):
                        system[row, j] -= factor * system[k, j]
        first, first_share = -1, 1.0
        for k in range(size):
            step[k] = system[k, size] / system[k, k]
            if not held[k] and step[k] != 0:
                share = room[1 if step[k] > 0 else 0, k] / step[k]
                if share < first_share:
                    first, first_share = k, share
        if first < 0:
            return step
        held[first], step[first] = 1.0, step[first] * first_share


@kernel
def descend(
    problem: Problem,
    theta: Floats,
    max_steps: int,
    tolerance: float,
    known: Floats,
    known_nll: Floats,
    fitted: Floats,
) -> tuple[float, int]:
    """Move `theta` to a local optimum, leave its terms' probabilities in `fitted`, and say how it ended.

    A descent stops early when its predictions reach those of a `known` optimum, or when it is
    settling far above the best of them.
    """
    count, size, no_nudges = problem.pool.trials[: len(fitted)], len(theta), np.empty((0, 2))
    signs = problem.pool.response_signs
    attentive = attentive_probabilities(problem, theta, no_nudges)[0]
    nll = with_best_lapse(problem, theta, attentive)
    if not max_steps:
        return nll, OUT_OF_STEPS
    jacobian = np.zeros((size, len(count)))
    weight, scratch = np.empty(len(count)), np.empty(len(count))
    slope, pull, hessian = np.empty(size), np.empty(size), np.zeros((size, size))
    best_known = math.inf
    for value in known_nll:
        best_known = min(best_known, value)
    damping, gain = -1.0, math.inf
    for iteration in range(max_steps + 1):
        offset = get_lapse_bias_offset(problem, theta)
        for i in range(len(count)):
            fitted[i] = attentive[i] + theta[LAPSE] * (0.5 + offset * signs[i] - attentive[i])
            weight[i] = count[i] / fitted[i] ** 2
        for k in range(len(known)):
            if nll >= known_nll[k] and squared_distance(fitted, known[k], weight) < _SAME_PREDICTIONS:
                return known_nll[k], JOINED
        if iteration == max_steps:
            break

        room = room_to_move(problem, theta)
        linearise(problem, theta, room, attentive, jacobian)
        for i in range(len(count)):
            scratch[i] = weight[i] * fitted[i]
        fill_products(problem, jacobian, scratch, slope)
        for k in range(size):
            if problem.lower[k] == problem.upper[k]:  # its row and column stay zero
                continue
            for i in range(len(count)):
                scratch[i] = weight[i] * jacobian[k, i]
            fill_products(problem, jacobian, scratch, hessian[k, : k + 1])
            for j in range(k):
                hessian[j, k] = hessian[k, j]
        bold = bounded_step(room, hessian, slope, 0.03)
        promise = 0.0
        for k in range(size):
            promise += slope[k] * bold[k] / 2
        if promise < tolerance:
            return nll, CONVERGED
        if iteration > 2 and nll - 4 * max(promise, gain) > best_known + 3:
            return nll, ABANDONED
        if damping < 0:
            damping = 0.1 + promise / 2

        previous_gain, gain = gain, 0.0
        for _ in range(7):
            step = bounded_step(room, hessian, slope, damping)
            expected = length = 0.0
            for k in range(size):
                expected += (slope[k] + damping * step[k]) * step[k] / 2
                length = max(length, abs(step[k]))
            if length > 2:
                damping *= 2 * length
                continue
            trial = moved(problem, theta, step)
            trial_attentive = attentive_probabilities(problem, trial, no_nudges)[0]
            stepped_lapse, stepped_offset = trial[LAPSE], get_lapse_bias_offset(problem, trial)
            trial_nll = with_best_lapse(problem, trial, trial_attentive)
            if nll - trial_nll < 0.6 * expected:
                # The valley may curve: correct for what the linear prediction missed.
                for i in range(len(count)):
                    scratch[i] = weight[i] * (
                        fitted[i]
                        - trial_attentive[i]
                        - stepped_lapse * (0.5 + stepped_offset * signs[i] - trial_attentive[i])
                    )
                fill_products(problem, jacobian, scratch, pull)
                for k in range(size):
                    pull[k] += slope[k]
                    for j in range(size):
                        pull[k] += hessian[k, j] * step[j]
                other = moved(problem, theta, bounded_step(room, hessian, pull, damping))
                other_attentive = attentive_probabilities(problem, other, no_nudges)[0]
                other_nll = with_best_lapse(problem, other, other_attentive)
                if other_nll < trial_nll:
                    trial, trial_attentive, trial_nll = other, other_attentive, other_nll
            if trial_nll < nll:
                gain = nll - trial_nll
                damping *= 0.2 if gain > 0.6 * expected else 1.0 if gain > 0.25 * expected else 3.0
                nll, attentive = trial_nll, trial_attentive
                for k in range(size):
                    theta[k] = trial[k]
                break
            damping = 6 * max(damping, 0.02)
        if gain == 0 or gain + previous_gain < tolerance / 2:
            return nll, CONVERGED
    return nll, OUT_OF_STEPS


@entry_point
def descend_all(problem: Problem, starts: Floats, max_steps: int, tolerance: float) -> Floats:
    """Descend from each row of `starts`, in place. Returns columns of nll and of how each ended.

    With `max_steps` 0 this only scores the starts, at their best lapse rates.
    """
    problem, outcomes = uncounted(problem), np.empty((len(starts), 2))
    known = np.empty((len(starts) if max_steps else 1, padded(len(problem.pool.response))))
    known_nll, n_known = np.empty(len(starts)), 0
    for s in range(len(starts)):
        nll, ending = descend(
            problem, starts[s], max_steps, tolerance, known[:n_known], known_nll[:n_known], known[n_known]
        )
        outcomes[s, 0], outcomes[s, 1] = nll, ending
        if ending == CONVERGED:
            known_nll[n_known] = nll
            n_known += 1
    return outcomes
