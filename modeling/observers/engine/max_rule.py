"""The rule that compares the largest evidence of any item with the criterion."""

import math

import numpy as np

from modeling.core.arrays import Floats, Integers
from modeling.observers.engine.algebra import aligned_zeros, padded
from modeling.observers.engine.compiler import kernel
from modeling.observers.engine.distribution import distribution
from modeling.observers.engine.grid import normal_weights, panel_edges, panel_nodes
from modeling.observers.engine.items import Item
from modeling.observers.engine.lanes import load, store
from modeling.observers.engine.layout import WIDTH, Resolution


@kernel
def max_rule(
    items: list[Item], others: Integers, decisions: Floats, distance: bool, resolution: Resolution
) -> tuple[Floats, list[Floats]]:
    """The headroom weights of each decision and group in turn, and the distribution of each item as the target.

    `others` is groups x items: how many of each there are beside the target. `decisions` are rows of a criterion and
    its noise, which differ so little that the grid of the first serves them all.
    """
    least, most, space = math.inf, -math.inf, np.empty(4 * len(items) + 2)
    singularities, edges = space[: 2 * len(items)], space[2 * len(items) :]
    for k, item in enumerate(items):
        least, most = min(least, item.least), max(most, item.most)
        singularities[2 * k], singularities[2 * k + 1] = item.typical_least, item.typical_most
    criterion, reach = decisions[0, 0], resolution.reach * decisions[0, 1]
    edges = edges[: panel_edges(max(criterion - reach, least), min(criterion + reach, most), singularities, edges)]
    steps = (5 if distance else 3) * resolution.steps // 2
    size = padded((len(edges) - 1) * steps + 1)
    space = aligned_zeros((2 + len(decisions) * len(others)) * size)
    nodes, weights, headroom = space[:size], space[size : 2 * size], space[2 * size :]
    panel_nodes(edges, steps, nodes)
    series = [distribution(item, nodes, distance) for item in items]

    for d in range(len(decisions)):
        normal_weights(edges, steps, nodes, edges[0] > least, decisions[d, 0], decisions[d, 1], weights)
        for g in range(len(others)):
            for j in range(0, size, WIDTH):
                store(headroom, (d * len(others) + g) * size + j, load(weights, j))
    for k, below in enumerate(series):
        for row in range(len(decisions) * len(others)):
            for _ in range(others[row % len(others), k]):
                for j in range(0, size, WIDTH):
                    store(headroom, row * size + j, load(headroom, row * size + j) * load(below, j))
    return headroom, series
