"""A grid of Chebyshev panels, whose nodes crowd towards the singularities between them.

These functions fill the start of arrays that they are given, since making an array costs as much as they do.
"""

import math

import numpy as np

from modeling.core.arrays import Floats
from modeling.observers.engine.compiler import leaf
from modeling.observers.engine.elementary import arc_fraction, asinh, exp, sine_of
from modeling.observers.engine.lanes import Lanes, fused, if_below, load, load_four, load_wide, store
from modeling.observers.engine.layout import WIDE, WIDTH


@leaf
def panel_edges(bottom: float, top: float, singularities: Floats, edges: Floats) -> int:
    """`bottom`, the distinct singularities within the range in rising order, and `top`. Returns how many those are."""
    edges[0], count = bottom, 1
    top = max(top, bottom + 1e-6)
    while edges[count - 1] < top:
        edges[count] = top
        for value in singularities:
            if edges[count - 1] + 1e-7 < value < edges[count] - 1e-7:
                edges[count] = value
        count += 1
    return count


@leaf
def panel_nodes(edges: Floats, steps: int, nodes: Floats) -> int:
    """The nodes of every panel, and then the last again to fill the array. Returns their number.

    Neighbouring panels share a node.
    """
    turn = math.cos(math.pi / steps)
    cosine, previous = 1.0, turn
    for i in range(steps):
        fraction = (1 - cosine) / 2
        cosine, previous = 2 * turn * cosine - previous, cosine
        for panel in range(len(edges) - 1):
            nodes[panel * steps + i] = edges[panel] + (edges[panel + 1] - edges[panel]) * fraction
    last = (len(edges) - 1) * steps
    for i in range(last, len(nodes)):
        nodes[i] = edges[-1]
    return last + 1


@leaf
def locate(edges: Floats, steps: int, count: int, values: Floats, firsts: Floats) -> None:
    """For interpolating at `count` values, on a grid that is laid out in their asinh.

    Each gets the first of four nodes of one panel, and is replaced by how many steps it is past the second.
    """
    for i in range(0, count, WIDE):
        x = asinh(load_wide(values, i))
        bottom, top, start = fused(0, x, edges[0]), fused(0, x, edges[1]), min(abs(x), 0.0)
        for panel in range(1, len(edges) - 1):
            edge = edges[panel]
            bottom, top = if_below(edge, x, edge, bottom), if_below(edge, x, edges[panel + 1], top)
            start = if_below(edge, x, panel * steps, start)
        cosine = min(max((bottom + top - 2 * x) / (top - bottom), -1.0), 1.0)
        place = steps * arc_fraction(cosine, sine_of(cosine))
        second = min(max(math.floor(place), 1), steps - 2)
        store(firsts, i, start + second - 1)
        store(values, i, place - second)


@leaf
def spread(mass: float, weights: Lanes, array: Floats, first: int) -> None:
    """Share a mass out between four nodes."""
    store(array, first, fused(mass, weights, load_four(array, first)))


@leaf
def normal_weights(
    edges: Floats, steps: int, nodes: Floats, is_cut: bool, mean: float, sd: float, weights: Floats
) -> None:
    """For averaging over a normal distribution at the `panel_nodes`.

    The last node takes all that lies above the edges. The first takes what lies below them if the range `is_cut` short
    there. Otherwise nothing there counts.
    """
    last = (len(edges) - 1) * steps
    for i in range(0, last + 1, WIDTH):
        z = (load(nodes, i) - mean) / sd
        store(weights, i, exp(-0.5 * z * z))
    above = math.erfc((edges[0] - mean) / sd / math.sqrt(2)) / 2
    carried = (1 - above) * is_cut  # by the node that a panel shares with the one before
    for panel in range(len(edges) - 1):
        bottom, top, start, stop = (
            edges[panel],
            edges[panel + 1],
            np.uint64(panel * steps),
            np.uint64((panel + 1) * steps),
        )
        # The trapezoid rule in the Chebyshev angle, with its end correction.
        at_an_end = (top - bottom) * math.pi / (24 * steps)
        weights[start] *= at_an_end
        whole = weights[start] + at_an_end * weights[stop] + 1e-300
        for i in range(start + np.uint64(1), stop):
            weights[i] *= math.sqrt(abs((nodes[i] - bottom) * (top - nodes[i])))
            whole += weights[i]
        beyond = math.erfc((top - mean) / sd / math.sqrt(2)) / 2
        scale = (above - beyond) / whole
        for i in range(start, stop):
            weights[i] *= scale
        weights[start] += carried
        carried, above = scale * at_an_end * weights[stop], beyond
    weights[last] = carried + above
    for i in range(last + 1, len(weights)):
        weights[i] = 0.0
