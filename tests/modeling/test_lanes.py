"""The engine's own arithmetic, against NumPy's."""

import numba
import numpy as np
import pytest

from modeling.observers.engine import elementary
from modeling.observers.engine.algebra import cosine_sum
from modeling.observers.engine.bessel import squared_inverse_log_bessel
from modeling.observers.engine.lanes import load, store
from modeling.observers.engine.layout import WIDTH
from modeling.observers.von_mises import log_i0

SERIES = np.random.default_rng(0).normal(size=12)


@numba.njit
def applied(x, positive, cosine):
    results = np.empty((7, len(x)))
    for i in range(0, len(x), WIDTH):
        store(results[0], i, elementary.exp(load(x, i)))
        store(results[1], i, elementary.sinh(load(x, i)))
        store(results[2], i, elementary.asinh(load(x, i)))
        store(results[3], i, elementary.log(load(positive, i)))
        store(results[4], i, squared_inverse_log_bessel(load(positive, i)))
        store(results[5], i, elementary.arc_fraction(load(cosine, i), elementary.sine_of(load(cosine, i))))
        store(results[6], i, cosine_sum(SERIES, load(cosine, i)))
    return results


def test_functions_of_lanes_are_as_accurate_as_they_say():
    x, positive, cosine = np.sinh(np.linspace(-7, 7, 4000)), np.geomspace(1e-12, 2e5, 4000), np.linspace(-1, 1, 4000)
    exp, sinh, asinh, log, squared, arc, summed = applied(x, positive, cosine)
    for ours, theirs in ((exp, np.exp(x)), (sinh, np.sinh(x)), (asinh, np.arcsinh(x)), (log, np.log(positive))):
        np.testing.assert_allclose(ours, theirs, rtol=1e-12)
    np.testing.assert_allclose(log_i0(np.sqrt(squared)), positive, rtol=1e-9)
    assert arc == pytest.approx(np.arccos(cosine) / np.pi, abs=1e-9)
    assert summed == pytest.approx(np.polynomial.chebyshev.chebval(cosine, SERIES), abs=1e-12)
