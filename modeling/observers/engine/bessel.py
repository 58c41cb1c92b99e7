"""Bessel functions of the von Mises distribution, tabulated for the compiled code."""

import math

import numpy as np
from scipy.special import i0e, i1e

from modeling.core.arrays import Floats
from modeling.observers.engine.compiler import leaf
from modeling.observers.engine.lanes import (
    Lanes,
    binary_exponent,
    columns_at,
    fused,
    lane,
    load,
    load_four,
    power_of_two,
)
from modeling.observers.engine.layout import FINEST
from modeling.observers.von_mises import MOST_ASSUMED, concentration, log_i0

MIN_PRECISION, MAX_PRECISION = 1e-9, MOST_ASSUMED
_LOG_MIN = math.log(MIN_PRECISION)
_LOG_STEP = 0.125
_ROOT_STEP, _STEPS_AN_OCTAVE = 1 / 64, 64
_LARGEST = 2.2 * MAX_PRECISION  # a little over the sum of two concentrations
_ROW = FINEST.harmonics
# Power series of the four Lagrange weights: powers x nodes.
_LAGRANGE = np.ascontiguousarray(np.linalg.inv(np.vander([-1, 0, 1, 2], increasing=True)))


def _precision_table() -> Floats:
    """A row for each step in log J: the concentration, then I_n / I_0 for n = 1, 2, ..."""
    rows = math.ceil((math.log(MAX_PRECISION) - _LOG_MIN) / _LOG_STEP) + 4
    kappa = concentration(np.exp(_LOG_MIN + _LOG_STEP * (np.arange(rows) - 1)))
    table: Floats = np.ones((rows, FINEST.harmonics))
    # I_n / I_(n-1) by backward recurrence, which forgets the error of its asymptotic start.
    start = 3 * FINEST.harmonics
    ratio = kappa / (start + 0.5 + np.hypot(start + 1, kappa))
    for n in range(start, 0, -1):
        ratio = kappa / (2 * n + kappa * ratio)
        if n < FINEST.harmonics:
            table[:, n] = ratio
    np.cumprod(table, axis=1, out=table)
    table[table < 1e-30] = 0  # subnormal products are slow
    table[:, 0] = kappa
    return table


def _cubic_pieces(values: Floats) -> Floats:
    """Power-series coefficients of the cubic through each four neighbours, from the second on."""
    neighbours = np.lib.stride_tricks.sliding_window_view(values, 4)
    return np.ascontiguousarray(neighbours @ _LAGRANGE.T)


def _log_i0_table() -> Floats:
    """log I_0(r) / r^2 against r^(1/4)."""
    roots = _ROOT_STEP * np.arange(-1, _LARGEST**0.25 / _ROOT_STEP)
    r = np.maximum(roots**4, 1e-20)
    return _cubic_pieces(log_i0(r) / r**2)


def _inverse_table() -> Floats:
    """r^2 / y where y = log I_0(r), as cubics over even steps within each doubling of 1 + y."""
    shares = np.array([0, 0.25, 0.75, 1])
    octave, step = np.divmod(np.arange(math.ceil(math.log2(_LARGEST)) * _STEPS_AN_OCTAVE)[:, None], _STEPS_AN_OCTAVE)
    y = np.maximum(2.0**octave * (1 + (step + shares) / _STEPS_AN_OCTAVE) - 1, 1e-20)
    r = np.sqrt(y * (y + 4))
    for _ in range(8):
        r -= (log_i0(r) - y) * i0e(r) / i1e(r)
    return np.ascontiguousarray((r**2 / y) @ np.linalg.inv(np.vander(shares, increasing=True)).T)


_BY_PRECISION = _precision_table()
_LOG_I0, _LOG_I0_INVERSE = _log_i0_table(), _inverse_table()


@leaf
def cubic_weights(x: float) -> Lanes:
    """The four Lagrange weights at x of nodes -1, 0, 1 and 2."""
    high = fused(load_four(_LAGRANGE, 12), x, load_four(_LAGRANGE, 8))
    return fused(fused(high, x, load_four(_LAGRANGE, 4)), x, load_four(_LAGRANGE, 0))


@leaf
def table_row(log_precision: float) -> tuple[int, float, float, float, float]:
    """Where the first of four rows starts, and the weights by which they are interpolated."""
    place = min(max(log_precision - _LOG_MIN, 0.0) / _LOG_STEP, len(_BY_PRECISION) - 4.0)
    row = max(int(place), 0)
    weights = cubic_weights(place - row)
    return row * _ROW, lane(weights, 0), lane(weights, 1), lane(weights, 2), lane(weights, 3)


@leaf
def moments_from(row: tuple[int, float, float, float, float], n: int) -> Lanes:
    """I_n / I_0 and those that follow it. In place of n = 0 there is the concentration."""
    start, w0, w1, w2, w3 = row
    first_two = fused(w0, load(_BY_PRECISION, start + n), w1 * load(_BY_PRECISION, start + n + _ROW))
    return fused(
        w3, load(_BY_PRECISION, start + n + 3 * _ROW), fused(w2, load(_BY_PRECISION, start + n + 2 * _ROW), first_two)
    )


@leaf
def concentration_at(log_precision: float) -> float:
    return lane(moments_from(table_row(log_precision), 0), 0)


@leaf
def log_bessel(r: float) -> float:
    """log I_0(r)."""
    place = math.sqrt(math.sqrt(r)) / _ROOT_STEP
    row = np.uint64(place)
    x, c = place - row, _LOG_I0[row]
    return r * r * (c[0] + x * (c[1] + x * (c[2] + x * c[3])))


@leaf
def squared_inverse_log_bessel(y: Lanes) -> Lanes:
    """r^2, where log I_0(r) = y."""
    octave = binary_exponent(1 + y)
    place = min(_STEPS_AN_OCTAVE * fused(1 + y, power_of_two(0 - octave), octave - 1), len(_LOG_I0_INVERSE) - 1)
    row = math.floor(place)
    x, c = place - row, columns_at(_LOG_I0_INVERSE, row)
    return y * fused(fused(fused(c[3], x, c[2]), x, c[1]), x, c[0])
