"""From an observer's parameters to the probability of its responses.

An observer reports "no change" when the target's evidence fits in the headroom that the criterion,
the decision noise and the other items leave. Each rule puts that headroom's distribution on a grid,
so that the answer is a weighted sum of the target's distribution function.
"""

import numpy as np

from modeling.core.arrays import Floats, Integers
from modeling.observers.engine.algebra import cosine_sum, dot
from modeling.observers.engine.compiler import kernel, leaf
from modeling.observers.engine.items import make_item
from modeling.observers.engine.kinds import item_kinds
from modeling.observers.engine.lanes import load_wide, store
from modeling.observers.engine.layout import (
    BLOCK,
    COUNTS,
    CRITERION,
    DISTANCE,
    FATE,
    GAMMA,
    GUESS,
    GUESSED,
    HELD,
    SEEN,
    SET_SIZE,
    SHOWN,
    SIGMA_D,
    TARGET_KIND,
    TAU,
    WIDE,
    Components,
    Mixture,
    Resolution,
)
from modeling.observers.engine.max_rule import max_rule
from modeling.observers.engine.optimal_rule import optimal_rule


@kernel
def fill_block(
    observer: Components,
    kinds: Floats,
    theta: Floats,
    nudges: Floats,
    groups: Integers,
    resolution: Resolution,
    first_row: int,
    result: Floats,
) -> None:
    """The `no_change_series` of groups of one set size, for any table of kinds."""
    present, n_items = np.empty(len(kinds), np.int64), 0
    for kind in range(len(kinds)):
        used = False
        for g in range(len(groups)):
            used |= groups[g, COUNTS + kind] > 0
        present[n_items] = kind
        n_items += used
    others, target = np.empty((len(groups), n_items), np.int64), np.empty(len(groups), np.int64)
    for g in range(len(groups)):
        for k in range(n_items):
            is_target = present[k] == groups[g, TARGET_KIND]
            others[g, k] = groups[g, COUNTS + present[k]] - is_target
            if is_target:
                target[g] = k
    items = [make_item(observer, kinds[present[k]], theta[TAU], theta[GAMMA], resolution) for k in range(n_items)]

    decisions = np.empty((len(result), 2))
    decisions[0, 0], decisions[0, 1] = theta[CRITERION], theta[SIGMA_D]
    for d in range(len(nudges)):
        decisions[d + 1, 0], decisions[d + 1, 1] = theta[CRITERION] + nudges[d, 0], theta[SIGMA_D] + nudges[d, 1]
    if observer.max_rule:
        headroom, series = max_rule(items, others, decisions, observer.inference == DISTANCE, resolution)
    else:
        headroom, series = optimal_rule(items, others, target, decisions, resolution)
    size = len(headroom) // (len(decisions) * len(groups))
    for k, terms in enumerate(series):
        for g in range(len(groups)):
            for d in range(len(decisions) * (target[g] == k)):
                for n in range(len(terms) // size - 1):
                    result[d, first_row + g, n] = dot(
                        terms, (n + 1) * size, headroom, (d * len(groups) + g) * size, size
                    )


@kernel
def no_change_series(
    observer: Components, thetas: Floats, assumed: Floats, nudges: Floats, mixture: Mixture, resolution: Resolution
) -> Floats:
    """Cosine series in the change of P(report "no change") before lapses: decisions x groups shown x harmonics.

    `thetas` and `assumed` have a row for each block of the groups that are held, or one for all. Each row of `nudges`
    adds a decision to theirs, with the criterion and its noise moved by so much. That costs far less than a new call.
    """
    groups, links = mixture.held, mixture.links
    series = np.zeros((1 + len(nudges), len(groups), resolution.harmonics))
    start = 0
    for stop in range(1, len(groups) + 1):
        if stop == len(groups) or groups[stop, BLOCK] != groups[start, BLOCK]:
            row = min(groups[start, BLOCK], len(thetas) - 1)
            kinds = item_kinds(observer, thetas[row], assumed[row], groups[start, SET_SIZE])
            fill_block(observer, kinds, thetas[row], nudges, groups[start:stop], resolution, start, series)
            start = stop
    if not len(links):
        return series
    mixed = np.zeros((len(series), links[-1, SHOWN] + 1, resolution.harmonics))
    for d in range(len(series)):
        for link, chance in enumerate(mixture.chances):
            shown, held, fate = links[link, SHOWN], links[link, HELD], links[link, FATE]
            if fate == GUESSED:
                mixed[d, shown, 0] += chance * (1 - thetas[0, GUESS])
            else:  # a change that is not held is no change, and so adds only a constant
                for n in range(resolution.harmonics):
                    mixed[d, shown, n if fate == SEEN else 0] += chance * series[d, held, n]
    return mixed


@leaf
def sum_series(series: Floats, first: Integers, cosines: Floats, result: Floats) -> None:
    """Each group's series at the cosines of its terms. Both arrays have room for wide lanes to run over."""
    for group in range(len(series)):
        used = series.shape[1]
        while used > 2 and series[group, used - 1] == 0 and series[group, used - 2] == 0:
            used -= 2
        for i in range(first[group], first[group + 1], WIDE):
            store(result, i, cosine_sum(series[group, :used], load_wide(cosines, i)))
