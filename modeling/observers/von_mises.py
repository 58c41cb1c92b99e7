"""Precision, concentration and the normalising constant of the von Mises distribution."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import i0e, i1e

MOST_ASSUMED = 1e5  # no observer takes a precision for more than this


def concentration(precision: ArrayLike) -> NDArray[np.float64]:
    """The kappa whose Fisher information, kappa I1(kappa) / I0(kappa), is `precision`."""
    j = np.maximum(np.asarray(precision, dtype=float), 1e-200)
    kappa = np.sqrt(j * (j + 1 + 1 / (1 + j / 2)))
    for _ in range(2):  # Newton's method, from a start that is right at both ends
        ratio = i1e(kappa) / i0e(kappa)
        kappa = kappa - (kappa * ratio - j) / (kappa * (1 - ratio**2))
    return kappa


def log_i0(x: ArrayLike) -> NDArray[np.float64]:
    """log I0(x) for x >= 0, without overflow or cancellation."""
    x = np.asarray(x, dtype=float)
    q = x**2 / 4
    return np.where(x < 0.02, q * (1 - q / 4 + q**2 / 9), x + np.log(i0e(x)))


def item_evidence(a: ArrayLike, b: ArrayLike, measured_change: ArrayLike) -> NDArray[np.float64]:
    """The log-likelihood ratio for "this item changed", assuming concentrations `a` and `b`."""
    a, b = np.asarray(a), np.asarray(b)
    resultant = np.sqrt(np.maximum(a**2 + b**2 + 2 * a * b * np.cos(measured_change), 0))
    return log_i0(a) + log_i0(b) - log_i0(resultant)
