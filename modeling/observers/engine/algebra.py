"""Sums and products of arrays that are too small to repay a call to BLAS. Rows are `padded`."""

import numpy as np

from modeling.core.arrays import Floats
from modeling.observers.engine.compiler import kernel, leaf
from modeling.observers.engine.lanes import Lanes, fused, load, store, total, zeros
from modeling.observers.engine.layout import WIDE, WIDTH


@leaf
def padded(size: int) -> int:
    """The next multiple of the number of lanes."""
    return (size + WIDTH - 1) // WIDTH * WIDTH


@kernel
def aligned_zeros(size: int) -> Floats:
    """They start a line of the processor's cache, and wide lanes may run over their end."""
    spare = np.zeros(size + WIDTH + WIDE)
    skipped = -np.int64(spare.ctypes.data) // 8 % WIDTH
    return spare[skipped : skipped + size]


@leaf
def dot(a: Floats, a_start: int, b: Floats, b_start: int, size: int) -> float:
    sums = zeros()
    for j in range(0, size, WIDTH):
        sums = fused(load(a, a_start + j), load(b, b_start + j), sums)
    return total(sums)


@leaf
def multiply(vector: Floats, matrices: Floats, start: int, size: int, result: Floats) -> None:
    """result = vector @ the square matrix at `start`."""
    for k in range(0, size, WIDTH):
        s0 = s1 = s2 = s3 = zeros()
        for j in range(0, size, 4):
            place = start + j * size + k
            s0 = fused(vector[np.uint64(j)], load(matrices, place), s0)
            s1 = fused(vector[np.uint64(j + 1)], load(matrices, place + size), s1)
            s2 = fused(vector[np.uint64(j + 2)], load(matrices, place + 2 * size), s2)
            s3 = fused(vector[np.uint64(j + 3)], load(matrices, place + 3 * size), s3)
        store(result, k, (s0 + s1) + (s2 + s3))


@leaf
def cosine_sum(series: Floats, cosine: Lanes) -> Lanes:
    """The sum of series[n] cos(n x), from cos x. The series has an even length.

    Clenshaw's recurrence in steps of 2x, for the even and the odd terms side by side.
    """
    double = fused(2 * cosine, cosine, -1)
    twice = 2 * double
    even = last_even = odd = last_odd = 0 * cosine
    for n in range(len(series) - 2, 0, -2):
        even, last_even = fused(twice, even, series[np.uint64(n)] - last_even), even
        odd, last_odd = fused(twice, odd, series[np.uint64(n + 1)] - last_odd), odd
    return fused(double, even, series[0] - last_even) + cosine * (fused(twice, odd, series[1] - last_odd) - odd)
