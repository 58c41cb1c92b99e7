"""Elementary functions of lanes, which the C library would work out one number at a time."""

import math

import numpy as np

from modeling.observers.engine.compiler import leaf
from modeling.observers.engine.lanes import Lanes, binary_exponent, fused, if_below, power_of_two

_LOG_2 = math.log(2)
# Power series, from the highest term.
_EXP = tuple(1 / math.factorial(n) for n in range(13, -1, -1))
_ARTANH = tuple(2 / odd for odd in range(19, 0, -2))
_ARC = tuple(
    np.polynomial.Chebyshev.interpolate(lambda x: np.arccos(x) / np.sqrt(1 - x * x) / np.pi, 11, (0, 1))
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
)


@leaf
def polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """With an even number of terms. The odd and even powers are summed side by side, which halves the wait."""
    square = x * x
    odd, even = fused(coefficients[0], square, coefficients[2]), fused(coefficients[1], square, coefficients[3])
    for n in range(4, len(coefficients), 2):
        odd, even = fused(odd, square, coefficients[n]), fused(even, square, coefficients[n + 1])
    return fused(odd, x, even)


@leaf
def exp(x: Lanes) -> Lanes:
    """Arguments beyond ±700 count as those."""
    x = min(max(x, -700.0), 700.0)
    power = math.floor(fused(x, 1 / _LOG_2, 0.5))
    return power_of_two(power) * polynomial(_EXP, fused(power, -_LOG_2, x))


@leaf
def log(x: Lanes) -> Lanes:
    """Arguments under 1e-300 count as that."""
    x = max(x, 1e-300)
    power = binary_exponent(x * math.sqrt(2))
    near_one = x * power_of_two(0 - power)
    z = (near_one - 1) / (near_one + 1)
    return fused(power, _LOG_2, z * polynomial(_ARTANH, z * z))


@leaf
def sinh(x: Lanes) -> Lanes:
    rising = exp(x)
    return (rising - 1 / rising) / 2


@leaf
def asinh(x: Lanes) -> Lanes:
    return math.copysign(log(abs(x) + math.sqrt(fused(x, x, 1))), x)


@leaf
def sine_of(cosine: Lanes) -> Lanes:
    return math.sqrt(max(fused(-1 * cosine, cosine, 1), 0.0))


@leaf
def arc_fraction(cosine: Lanes, sine: Lanes) -> Lanes:
    """The angle over pi, to 1e-9."""
    value = sine * polynomial(_ARC, abs(cosine))
    return if_below(cosine, 0, 1 - value, value)
