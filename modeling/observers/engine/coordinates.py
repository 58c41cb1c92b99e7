"""The coordinates in which the likelihood is searched.

They are logarithmic for large values and linear for small ones (for sigma_d, linear in the variance):
a pure logarithm has a plateau near zero, from which a search never returns. The criterion and its
noise are measured against the range of the evidence, which straightens the ridge along which they
trade off with the assumed precision.
"""

import math

import numpy as np

from modeling.core.arrays import Floats
from modeling.observers.engine.compiler import entry_point, kernel, leaf
from modeling.observers.engine.items import LEAST, MOST, assumed_range
from modeling.observers.engine.kinds import item_kinds
from modeling.observers.engine.layout import (
    ALPHA,
    CRITERION,
    GAMMA,
    GUESS,
    J_HIGH,
    J_LINE,
    J_LOW,
    LAPSE,
    MIDDLE,
    POWER,
    SIGMA_D,
    TAU,
    VARIABLE,
    Components,
)
from modeling.observers.engine.objective import Problem, count_core_parameters

LAPSE_UNIT, _ALPHA_UNIT, _GAMMA_UNIT = 0.2, 0.7, 0.3
_PRECISION_KNEE, _TAU_KNEE, _SIGMA_KNEE = 0.05, 0.5, 0.04
# Where the observer does not use its precision, a high one matters only as a small variance, 1 / J.
_CEILING = 40.0

Frame = tuple[float, float, float]


@kernel
def evidence_frame(observer: Components, theta: Floats) -> Frame:
    """The origin and unit of the criterion and its noise, and 1 / the ceiling of the precisions."""
    inference, line = observer.inference, observer.line
    kind = item_kinds(observer, theta, theta[:0], 1)[-1]
    evidence = assumed_range(inference, kind, 0.0, 1.0)
    width = evidence[MOST] - evidence[LEAST]
    origin, unit = evidence[LEAST], 0.3 * width / (1 + width / 4)
    if inference == VARIABLE:  # a large tau piles the evidence up near zero
        shape = (min(theta[J_HIGH], theta[J_LINE]) if line else theta[J_HIGH]) / theta[TAU]
        share = 1 / (1 + 0.1 / shape**3)
        origin, unit = origin * share**2, unit * max(share, 0.02)
    return origin, unit, 0.0 if inference <= POWER else 1 / _CEILING


@entry_point
def evidence_frames(observer: Components, thetas: Floats) -> Floats:
    """Rows of the origin and of the unit at each point."""
    frames = np.empty((2, len(thetas)))
    for point in range(len(thetas)):
        frames[0, point], frames[1, point], _ = evidence_frame(observer, thetas[point])
    return frames


@leaf
def get_role(problem: Problem, index: int) -> int:
    """Return the index of the core parameter whose coordinate scale entry `index` uses."""
    core_count = count_core_parameters(problem)
    if index < core_count:
        return index
    return GUESS if index == core_count else CRITERION


@leaf
def is_true_precision(index: int) -> bool:
    return index in (J_HIGH, J_LOW, J_LINE) or index >= MIDDLE


@leaf
def linear_unit(index: int) -> float:
    """0 for a parameter that is not searched in even steps."""
    if index in (LAPSE, GUESS):
        return LAPSE_UNIT
    if index == ALPHA:
        return _ALPHA_UNIT
    return _GAMMA_UNIT if index == GAMMA else 0.0


@leaf
def to_coordinate(index: int, value: float, frame: Frame) -> float:
    if index == CRITERION:
        return math.asinh((value - frame[0]) / frame[1])
    if index == SIGMA_D:
        return math.log((value / frame[1]) ** 2 + _SIGMA_KNEE**2) / 2
    if linear_unit(index) > 0:
        return value / linear_unit(index)
    return -math.log(
        1 / (value + (_TAU_KNEE if index == TAU else _PRECISION_KNEE)) + frame[2] * is_true_precision(index)
    )


@leaf
def from_coordinate(index: int, coordinate: float, frame: Frame) -> float:
    if index == CRITERION:
        return frame[0] + frame[1] * math.sinh(coordinate)
    if index == SIGMA_D:
        return frame[1] * math.sqrt(max(math.exp(2 * coordinate) - _SIGMA_KNEE**2, 0.0))
    if linear_unit(index) > 0:
        return coordinate * linear_unit(index)
    return 1 / max(math.exp(-coordinate) - frame[2] * is_true_precision(index), 1e-9) - (
        _TAU_KNEE if index == TAU else _PRECISION_KNEE
    )


@kernel
def room_to_move(problem: Problem, theta: Floats) -> Floats:
    """Rows of the steps that take each parameter to its lower and to its upper bound."""
    frame = evidence_frame(problem.observer, theta[: count_core_parameters(problem)])
    room = np.zeros((2, len(theta)))
    for k in range(len(theta)):
        role = get_role(problem, k)
        here = to_coordinate(role, theta[k], frame)
        if theta[k] > problem.lower[k]:
            room[0, k] = to_coordinate(role, problem.lower[k], frame) - here
        if theta[k] < problem.upper[k]:
            room[1, k] = to_coordinate(role, problem.upper[k], frame) - here
    return room


@kernel
def moved(problem: Problem, theta: Floats, step: Floats) -> Floats:
    """The parameters one step away, within the bounds."""
    result = theta.copy()
    core_count = count_core_parameters(problem)
    old_frame = new_frame = evidence_frame(problem.observer, theta[:core_count])
    for k in range(len(theta)):
        low, high = problem.lower[k], problem.upper[k]
        role = get_role(problem, k)
        if k == SIGMA_D:  # all that the frame depends on has moved by now
            new_frame = evidence_frame(problem.observer, result[:core_count])
        # Near a bound, following the frame would be cut short, and so would spoil the step.
        follows = (role == CRITERION and low < theta[k] < high) or (k == SIGMA_D and 5 * low < theta[k] < high)
        if step[k] != 0 or follows:
            coordinate = to_coordinate(role, theta[k], old_frame) + step[k]
            value = from_coordinate(role, coordinate, new_frame if follows else old_frame)
            near = 1e-8 * abs(value) + 1e-12
            result[k] = low if value < low + near else high if value > high - near else value
    return result
