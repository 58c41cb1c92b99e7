"""The rule that sums the items' likelihood ratios, by taking each in turn from the headroom.

Each ratio is measured from its item's typical least value. That puts the sharpest feature of every item, and of every
sum of items, at zero, where the grid is finest.
"""

import math

import numpy as np

from modeling.core.arrays import Floats, Integers
from modeling.observers.engine.algebra import aligned_zeros, multiply, padded
from modeling.observers.engine.bessel import cubic_weights
from modeling.observers.engine.compiler import kernel, leaf
from modeling.observers.engine.distribution import distribution
from modeling.observers.engine.elementary import exp, log, sinh
from modeling.observers.engine.grid import locate, normal_weights, panel_edges, panel_nodes, spread
from modeling.observers.engine.items import Item
from modeling.observers.engine.lanes import fused, load, store, zeros
from modeling.observers.engine.layout import WIDE, WIDTH, Resolution

# A distribution function starts as a square root. Moving the midpoint next to that start by this
# share, 1 - 2 (2^-1/2 - zeta(-1/2, 1/2))^2, cancels the leading error.
_ROOT_CORRECTION = 0.165
_LARGEST_EVIDENCE = 300.0  # whose likelihood ratio, squared, is still finite


@leaf
def midpoint_masses(below: Floats, steps: int, masses: Floats) -> None:
    """Weights for a midpoint rule: each step's probability, less the part due to its curvature."""
    for i in range(len(masses)):
        masses[i] = below[i + 1] - below[i]
    for start in range(0, len(masses), steps):
        for i in range(start, start + steps - 1):
            slope = (below[i + 2] - 2 * below[i + 1] + below[i]) * (1 / 24)
            masses[i] -= slope
            masses[i + 1] += slope


@leaf
def fill_matrices(
    edges: Floats, steps: int, nodes: Floats, midpoints: Floats, masses: Floats, spare: Floats, matrices: Floats
) -> None:
    """For each item: where headroom at each node goes once the item takes its share. `masses` is items x steps."""
    n_steps, size, lowest = masses.shape[1], len(nodes), 0
    left, firsts = spare[: size + WIDE], spare[size + WIDE :]
    for i in range(n_steps):
        share, any_mass = midpoints[i], False
        for k in range(len(masses)):
            any_mass |= masses[k, i] != 0
        while lowest <= n_steps and nodes[lowest] - share <= nodes[0]:
            lowest += 1
        if not any_mass:
            continue
        count = n_steps + 1 - lowest
        for j in range(0, count, WIDTH):
            store(left, j, load(nodes, lowest + j) - share)
        if share > 0 and lowest <= i + 1:
            left[i + 1 - lowest] *= 1 - _ROOT_CORRECTION * share / nodes[i + 1]
        locate(edges, steps, count, left, firsts)
        for j in range(count):
            weights, place = cubic_weights(left[j]), (lowest + j) * size + int(firsts[j])
            for k in range(len(masses)):
                spread(masses[k, i], weights, matrices, k * size * size + place)


@leaf
def fill_initial(
    edges: Floats,
    widths: Floats,
    offset: float,
    depth: float,
    unit: float,
    set_size: int,
    highest: float,
    decisions: Floats,
    resolution: Resolution,
    spare: Floats,
    initial: Floats,
) -> None:
    """A row for each decision: the headroom that the criterion and its noise leave, past the items' `offset`."""
    steps, third = 3 * resolution.steps // 2, len(spare) // 3
    room, firsts, weights = spare[:third], spare[third : 2 * third], spare[2 * third :]
    least = math.log(max(offset - set_size * depth, 1e-3 * offset) / set_size)
    lowest = max(least, decisions[0, 0] - resolution.reach * decisions[0, 1])
    corners = weights[: len(widths) + 1]
    for k in range(len(corners)):
        corners[k] = math.log((offset + (widths[k] if k < len(widths) else 0.0)) / set_size)
    panels = firsts[: panel_edges(lowest, highest, corners, firsts)]
    count = (len(panels) - 1) * steps + 1
    stride = padded(count)
    panel_nodes(panels, steps, room[:stride])
    for d in range(len(decisions)):
        own = weights[d * stride : (d + 1) * stride]
        normal_weights(panels, steps, room, lowest > least, decisions[d, 0], decisions[d, 1], own)
    for i in range(0, count, WIDTH):
        store(room, i, fused(set_size, exp(load(room, i)), -offset) / unit)
    locate(edges, resolution.steps, count, room, firsts)
    for j in range(0, len(initial), WIDTH):
        store(initial, j, zeros())
    size = len(initial) // len(decisions)
    for i in range(count):
        shares, first = cubic_weights(room[i]), int(firsts[i])
        for d in range(len(decisions)):
            spread(weights[d * stride + i], shares, initial, d * size + first)


@leaf
def take_others(others: Integers, matrices: Floats, initial: Floats, spare: Floats, headroom: Floats) -> None:
    size, remaining, turn = len(headroom), initial, 0
    # The least reliable go first: after a better item, the grid is too coarse to see their small shares.
    for k in range(len(others)):
        for _ in range(others[k]):
            multiply(remaining, matrices, k * size * size, size, spare[turn:])
            remaining, turn = spare[turn:], size - turn
    for j in range(0, size, WIDTH):
        store(headroom, j, load(remaining, j))


@kernel
def optimal_rule(
    items: list[Item], others: Integers, target: Integers, decisions: Floats, resolution: Resolution
) -> tuple[Floats, list[Floats]]:
    """As `max_rule`. `target` is each group's item."""
    steps, n_items, set_size = resolution.steps, len(items), 1
    criterion, sd = decisions[0, 0], decisions[0, 1]
    table = np.zeros((4, n_items + 4))
    origins, widths, singularities, edges = table[0], table[1, :n_items], table[2], table[3]
    origin, narrowest, depth, most = math.inf, math.inf, 0.0, -math.inf
    for k, item in enumerate(items):
        origins[k] = math.exp(item.typical_least)
        widths[k] = math.exp(min(item.typical_most, _LARGEST_EVIDENCE + 10)) - origins[k]
        origin, narrowest = min(origin, origins[k]), min(narrowest, widths[k])
        depth, most = max(depth, origins[k] - math.exp(item.least)), max(most, item.most)
        set_size += others[0, k]
    unit = origin * min(1.0, 3 * (abs(criterion - math.log(origin)) + sd))
    if len(items[0].parts) == 1:  # sums of items far narrower than the rest need nodes too
        unit = min(unit, max(2 * set_size * narrowest, 1e-3 * unit))
    highest = min(criterion + resolution.reach * sd, most, _LARGEST_EVIDENCE)
    top = set_size * (math.exp(highest) - origin) + (set_size - 1) * depth
    for k in range(n_items):
        singularities[k] = math.asinh(widths[k] / unit)
    singularities[-1] = math.asinh(-depth / unit)
    edges = edges[: panel_edges(math.asinh(-set_size * depth / unit), math.asinh(top / unit), singularities, edges)]

    n_steps, n_decisions = (len(edges) - 1) * steps, len(decisions)
    size = padded(n_steps + 1)
    rows = aligned_zeros((3 + n_decisions * (1 + len(others))) * size)
    nodes, midpoints, evidence = rows[:size], rows[size : 2 * size], rows[2 * size : 3 * size]
    initial, headroom = rows[3 * size : (3 + n_decisions) * size], rows[(3 + n_decisions) * size :]
    spare = aligned_zeros(3 * n_decisions * (padded((n_items + 3) * 3 * steps // 2) + WIDE))
    panel_nodes(edges, 2 * steps, spare[: 2 * size])
    for j in range(0, 2 * size, WIDTH):
        store(spare, j, sinh(load(spare, j)))
    for j in range(size):
        nodes[j], midpoints[j] = spare[2 * j], spare[2 * j + 1]

    series, masses = [evidence for _ in items], np.empty((n_items, n_steps))
    for k, item in enumerate(items):
        for j in range(0, size, WIDTH):
            store(evidence, j, log(fused(unit, load(nodes, j), origins[k])))
        series[k] = distribution(item, evidence, False)
        midpoint_masses(series[k], steps, masses[k])
    matrices = aligned_zeros(n_items * size * size * (set_size > 1))
    if set_size > 1:
        fill_matrices(edges, steps, nodes, midpoints, masses, spare, matrices)

    last_offset = -1.0
    for g in range(len(others)):
        offset = set_size * origin
        for k in range(n_items):
            offset += (others[g, k] + (k == target[g])) * (origins[k] - origin)
        if offset != last_offset:
            last_offset = offset
            fill_initial(edges, widths, offset, depth, unit, set_size, highest, decisions, resolution, spare, initial)
        for d in range(n_decisions):
            start = (d * len(others) + g) * size
            take_others(others[g], matrices, initial[d * size :], spare, headroom[start : start + size])
    return headroom, series
