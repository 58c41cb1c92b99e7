"""From an observer's parameters to the table of its kinds of item, which is all that the rules know of them."""

import math

import numpy as np

from modeling.core.arrays import Floats
from modeling.observers.engine.compiler import kernel
from modeling.observers.engine.layout import (
    ALPHA,
    ASSUMED_1,
    ASSUMED_2,
    FIXED,
    GAMMA,
    J_ASSUMED,
    J_ASSUMED_LINE,
    J_HIGH,
    J_LINE,
    J_LOW,
    LIMITED,
    MIDDLE,
    POWER,
    TRUE_1,
    TRUE_2,
    Components,
)


@kernel
def item_kinds(observer: Components, theta: Floats, assumed: Floats, set_size: int) -> Floats:
    """Kinds x (true and assumed mean precision in each display).

    `assumed` is empty, or has a variant's for each kind and then for lines, where NaN leaves one to its base.
    """
    kinds, share = np.empty((len(theta) - MIDDLE + 2, 4)), set_size ** -theta[ALPHA]
    matched = observer.inference <= FIXED
    for k in range(len(kinds)):
        first = theta[J_LOW if k == 0 else J_HIGH if k == len(kinds) - 1 else MIDDLE + k - 1]
        kinds[k, TRUE_1], kinds[k, TRUE_2] = share * first, share * (theta[J_LINE] if observer.line else first)
        if observer.inference == POWER:
            for true, column in ((TRUE_1, ASSUMED_1), (TRUE_2, ASSUMED_2)):
                kinds[k, column] = theta[J_ASSUMED] * kinds[k, true] ** theta[GAMMA]
            continue
        shape = first if matched else theta[J_ASSUMED]
        line = theta[J_LINE if matched else J_ASSUMED_LINE if observer.inference == LIMITED else J_ASSUMED]
        if len(assumed):
            shape = shape if math.isnan(assumed[k]) else assumed[k]
            line = line if math.isnan(assumed[-1]) else assumed[-1]
        follows = share if matched else 1.0
        kinds[k, ASSUMED_1], kinds[k, ASSUMED_2] = follows * shape, follows * (line if observer.line else shape)
    return kinds
