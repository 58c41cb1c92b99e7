"""The distribution of an item's evidence for a change, given the true change.

Evidence rises with the measured change. So it is below a value just when the measured change is within an angle, and
the probability of that is a cosine series in the true change, with terms in sin(n * angle) / n.
"""

import math

import numpy as np

from modeling.core.arrays import Floats
from modeling.observers.engine.algebra import aligned_zeros
from modeling.observers.engine.bessel import squared_inverse_log_bessel
from modeling.observers.engine.compiler import kernel, leaf
from modeling.observers.engine.elementary import arc_fraction, sine_of
from modeling.observers.engine.items import HARMONICS, KAPPA_1, KAPPA_2, LEAST, MOMENTS, MOST, NORMALISER, Item
from modeling.observers.engine.lanes import Lanes, fused, if_below, load, store, zeros
from modeling.observers.engine.layout import WIDTH

# Grid nodes sit on the limits of the evidence, where a square root would magnify rounding errors.
_MARGIN = 1e-11


@leaf
def add_to(sums: Floats, n: int, weight: float, values: Lanes) -> None:
    store(sums, n * WIDTH, fused(weight, values, load(sums, n * WIDTH)))


@leaf
def add_sines(part: Floats, cosine: Lanes, sine: Lanes, sums: Floats) -> None:
    """Add each of a part's moments times sin(n * angle), by four recurrences that can advance at once."""
    twice = 2 * cosine
    s1, s2, double = sine, twice * sine, fused(twice, twice, -2)
    s3, s4, quadruple = fused(double, s1, s1), double * s2, fused(double, double, -2)
    last_1, last_2, last_3, last_4 = -1 * s3, -1 * s2, -1 * s1, zeros()
    for n in range(1, int(part[HARMONICS]), 4):
        add_to(sums, n, part[np.uint64(MOMENTS + n)], s1)
        add_to(sums, n + 1, part[np.uint64(MOMENTS + n + 1)], s2)
        add_to(sums, n + 2, part[np.uint64(MOMENTS + n + 2)], s3)
        add_to(sums, n + 3, part[np.uint64(MOMENTS + n + 3)], s4)
        s1, last_1 = fused(quadruple, s1, -1 * last_1), s1
        s2, last_2 = fused(quadruple, s2, -1 * last_2), s2
        s3, last_3 = fused(quadruple, s3, -1 * last_3), s3
        s4, last_4 = fused(quadruple, s4, -1 * last_4), s4


@leaf
def fill_series(parts: Floats, evidence: Floats, distance: bool, sums: Floats, spare: Floats, series: Floats) -> None:
    size, harmonics, n_parts = len(evidence), len(sums) // WIDTH, len(parts)
    within, cosines, sines = spare[2 * n_parts * WIDTH :], spare, spare[n_parts * WIDTH :]
    for j in range(0, size, WIDTH):
        # Each step is a loop of its own, so that the processor can work on several parts at once.
        count, passed = 0, 0.0
        for p in range(n_parts):
            is_passed = evidence[j] >= parts[p, MOST] - _MARGIN
            passed += parts[p, MOMENTS] * is_passed
            within[count] = p
            count += (not is_passed) & (evidence[j + WIDTH - 1] > parts[p, LEAST] + _MARGIN)
        values = load(evidence, j)
        for i in range(count):
            part = parts[np.uint64(within[i])]
            if distance:
                for k in range(WIDTH):
                    cosines[i * WIDTH + k] = math.cos(evidence[j + k])
                cosine = load(cosines, i * WIDTH)
            else:
                a, b = part[KAPPA_1], part[KAPPA_2]
                resultant = squared_inverse_log_bessel(max(part[NORMALISER] - values, 0.0))
                cosine = min(max((resultant - a * a - b * b) * (0.5 / (a * b)), -1.0), 1.0)
            cosine = if_below(part[LEAST] + _MARGIN, values, cosine, 1)
            store(cosines, i * WIDTH, if_below(values, part[MOST] - _MARGIN, cosine, -1))
        unchanged = zeros() + passed
        for i in range(count):
            cosine = load(cosines, i * WIDTH)
            sine = sine_of(cosine)
            store(sines, i * WIDTH, sine)
            unchanged = fused(parts[np.uint64(within[i]), MOMENTS], arc_fraction(cosine, sine), unchanged)
        for i in range(count):
            add_sines(parts[np.uint64(within[i])], load(cosines, i * WIDTH), load(sines, i * WIDTH), sums)
        store(series, size + j, unchanged)
        for n in range(1, harmonics):
            term = load(sums, n * WIDTH) * (2 / math.pi / n)
            unchanged = unchanged + term
            store(series, (n + 1) * size + j, term)
            store(sums, n * WIDTH, zeros())
        store(series, j, unchanged)


@kernel
def distribution(item: Item, evidence: Floats, distance: bool) -> Floats:
    """P(evidence <= each of some rising values, which are `padded`), in rows that follow one another.

    The first row is for no change. The others are the terms of the cosine series.
    """
    n_series, n_sums = (item.harmonics + 1) * len(evidence), item.harmonics * WIDTH
    space = aligned_zeros(n_series + n_sums + len(item.parts) * (2 * WIDTH + 1))
    series = space[:n_series]
    fill_series(item.parts, evidence, distance, space[n_series : n_series + n_sums], space[n_series + n_sums :], series)
    return series
