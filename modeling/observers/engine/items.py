"""One kind of item, as a mixture of parts that each have one pair of precisions."""

import math
from typing import NamedTuple

import numpy as np

from modeling.core.arrays import Floats
from modeling.observers.engine.algebra import padded
from modeling.observers.engine.bessel import MIN_PRECISION, concentration_at, log_bessel, moments_from, table_row
from modeling.observers.engine.compiler import kernel, leaf
from modeling.observers.engine.elementary import exp, log
from modeling.observers.engine.lanes import fused, lane, load, store, zeros
from modeling.observers.engine.layout import (
    ASSUMED_1,
    ASSUMED_2,
    DISTANCE,
    POWER,
    TRUE_1,
    TRUE_2,
    VARIABLE,
    WIDTH,
    Components,
    Resolution,
)

_ROOT = 5  # gamma nodes are evenly spaced in this root of the precision
_GOLDEN = (math.sqrt(5) - 1) / 2
_COUNTING = np.arange(WIDTH, dtype=float)

# Columns of Item.parts. From MOMENTS on: the part's weight times E cos(n * measurement noise), for n = 0, 1, ...
KAPPA_1, KAPPA_2, NORMALISER, LEAST, MOST, HARMONICS = range(6)
MOMENTS = WIDTH


class Item(NamedTuple):
    """A mixture whose parts each have one pair of assumed concentrations."""

    parts: Floats
    harmonics: int  # the most that any part needs, which is one more than a multiple of 4
    least: float  # the range of the evidence
    most: float
    typical_least: float  # the range under the modal precisions, where the density is singular
    typical_most: float


@leaf
def gamma_nodes(mean: float, scale: float, size: int, reach: float, whole_tail: bool, nodes: Floats) -> None:
    """Fill rows of log precisions and of weights. The node after `size` holds the lower tail, however heavy.

    Where precisions near zero still differ in what is assumed of them, the `whole_tail` gets nodes.
    """
    shape = mean / scale
    power = max(_ROOT, 1 / shape) if whole_tail else _ROOT
    spread = reach * reach / 2 / shape
    root = math.sqrt(2 * spread)
    # About where the density of log(J / mean) has fallen as a normal one has at `reach`.
    top = (1 + root + 2 * spread / 3 + spread * spread / (3 * spread + 30)) ** (1 / power)
    bottom = math.exp(-(root + spread * (1 + root) / (3 + root)) / power)
    step = (top - bottom) / size
    log_mean = math.log(mean)
    constant = shape * math.log(shape) - math.lgamma(shape)
    for i in range(0, size, WIDTH):
        w = fused(load(_COUNTING, 0) + (i + 0.5), step, bottom)
        x = power * log(w)
        ratio = exp(x) if whole_tail else w * (w * w) * (w * w)
        store(nodes, i, log_mean + x)
        store(nodes, nodes.shape[1] + i, exp(fused(shape, x - ratio, constant)) * (power * step) / w)
    remainder = 1.0
    for i in range(size):
        remainder -= nodes[1, i]
    nodes[0, size], nodes[1, size] = log_mean + power * math.log(max(bottom, 1e-30)), remainder


@leaf
def evidence_range(a: float, b: float) -> tuple[float, float, float]:
    """log I0(a) + log I0(b), then the evidence at a measured change of 0 and of pi."""
    normaliser = log_bessel(a) + log_bessel(b)
    return normaliser, normaliser - log_bessel(a + b), normaliser - log_bessel(abs(a - b))


@leaf
def assumed_range(inference: int, kind: Floats, tau: float, gamma: float) -> tuple[float, float, float, float, float]:
    """The start of a row of Item.parts, for the precisions that the observer most often assumes for a kind of item.

    `tau` is 0 unless they follow each trial's true precisions, as the power `gamma` of those.
    """
    if inference == DISTANCE:
        return 0.0, 0.0, 0.0, 0.0, math.pi
    j_1, j_2 = kind[ASSUMED_1], kind[ASSUMED_2]
    if tau:
        j_1 *= (max(kind[TRUE_1] - tau, MIN_PRECISION) / kind[TRUE_1]) ** gamma
        j_2 *= (max(kind[TRUE_2] - tau, MIN_PRECISION) / kind[TRUE_2]) ** gamma
    a = concentration_at(math.log(j_1))
    b = a if j_2 == j_1 else concentration_at(math.log(j_2))
    normaliser, least, most = evidence_range(a, b)
    return a, b, normaliser, least, most


@leaf
def average_moments(nodes: Floats, count: int, moments: Floats) -> None:
    for n in range(0, len(moments), WIDTH):
        store(moments, n, zeros())
    for i in range(count):
        row = table_row(nodes[0, i])
        for n in range(0, len(moments), WIDTH):
            store(moments, n, fused(nodes[1, i], moments_from(row, n), load(moments, n)))


@leaf
def fill_independent_part(first: Floats, second: Floats, count: int, alike: bool, parts: Floats) -> None:
    """The moments of an item whose two displays' averages separate. The second row of `parts` is spare."""
    average_moments(first, count, parts[0, MOMENTS:])
    if not alike:
        average_moments(second, count, parts[1, MOMENTS:])
    for n in range(MOMENTS, parts.shape[1], WIDTH):
        store(parts, n, load(parts, n) * load(parts, n if alike else parts.shape[1] + n))
    parts[0, MOMENTS] = 1.0


@leaf
def fill_joint_parts(
    observer: Components,
    kind: Floats,
    gamma: float,
    first: Floats,
    second: Floats,
    size: int,
    negligible: float,
    parts: Floats,
) -> int:
    """A part for each pair of precisions that is not of `negligible` weight. Returns their number.

    A Fibonacci lattice pairs each node of one display with one of the other. Unlike a product rule it repeats no
    precision, so the integrand's kinks average out.
    """
    stride, remainder, count = int(size * _GOLDEN + 0.5), 1.0, 0
    offset_1 = math.log(kind[ASSUMED_1]) - gamma * math.log(kind[TRUE_1])
    offset_2 = math.log(kind[ASSUMED_2]) - gamma * math.log(kind[TRUE_2])
    for p in range(size + 1):
        q = p * stride % size if p < size else size
        weight = size * first[1, p] * second[1, q] if p < size else remainder
        if not observer.line and p != q:  # the displays are alike, and the lattice is symmetric
            weight *= 2 * (p < q)
        if p < size and weight < negligible:
            continue
        remainder -= weight
        row_1, row_2 = table_row(first[0, p]), table_row(second[0, q])
        for n in range(0, parts.shape[1] - MOMENTS, WIDTH):
            moments = weight * moments_from(row_1, n) * moments_from(row_2, n)
            store(parts, count * parts.shape[1] + MOMENTS + n, moments)
            if abs(lane(moments, 5)) < negligible:  # the last of these that can end the series
                break
        if observer.inference == POWER:
            a, b = concentration_at(offset_1 + gamma * first[0, p]), concentration_at(offset_2 + gamma * second[0, q])
        else:
            a, b = lane(moments_from(row_1, 0), 0), lane(moments_from(row_2, 0), 0)
        parts[count, KAPPA_1], parts[count, KAPPA_2], parts[count, MOMENTS] = a, b, weight
        parts[count, NORMALISER], parts[count, LEAST], parts[count, MOST] = evidence_range(a, b)
        count += 1
    return count


@kernel
def make_item(observer: Components, kind: Floats, tau: float, gamma: float, resolution: Resolution) -> Item:
    """The item of one row of a table of kinds."""
    powered = observer.inference == POWER
    joint = observer.inference == VARIABLE or (powered and observer.variable_encoding)
    typical = assumed_range(observer.inference, kind, tau * joint, gamma if powered else 1.0)
    size = (resolution.pairs if joint else resolution.precisions) * observer.variable_encoding
    nodes = np.empty((2, 2, padded(size + 1)))
    for display in range(1 + observer.line):
        mean = kind[TRUE_2 if display else TRUE_1]
        if size:
            gamma_nodes(mean, tau, size, resolution.reach, powered, nodes[display])
        else:
            nodes[display, 0, 0], nodes[display, 1, 0] = math.log(mean), 1.0

    # The size below which a weight, or a term of a cosine series, is dropped.
    negligible = 1e-3 * math.exp(-0.5 * resolution.reach**2)
    parts, count = np.empty((size + 1 if joint else 2, MOMENTS + resolution.harmonics)), 1
    if joint:
        count = fill_joint_parts(observer, kind, gamma, nodes[0], nodes[int(observer.line)], size, negligible, parts)
    else:
        fill_independent_part(nodes[0], nodes[1], size + 1, not observer.line, parts)
        for column in range(len(typical)):
            parts[0, column] = typical[column]

    least, most, harmonics = typical[LEAST], typical[MOST], 1
    for p in range(count):
        n = 1
        while n < resolution.harmonics - 3 and abs(parts[p, MOMENTS + n]) >= negligible:
            n += 4
        parts[p, HARMONICS] = n
        least, most, harmonics = min(least, parts[p, LEAST]), max(most, parts[p, MOST]), max(harmonics, n)
    return Item(parts[:count], harmonics, least, most, typical[LEAST], typical[MOST])
