"""Pooling trials, so that the cost of a likelihood hardly grows with their number."""

from typing import NamedTuple

import numpy as np

from modeling.core.arrays import Floats, Integers
from modeling.observers.engine.layout import WIDE, WIDTH, Mixture, Pool, Resolution
from modeling.observers.engine.mixtures import Holding, mixture_of


class TrialArrays(NamedTuple):
    """What the likelihood needs to know of each trial."""

    kinds: tuple[str, ...]  # the precision of each kind of item, from the least reliable; a lone one is given twice
    set_size: Integers
    n_high: Integers
    counts: Integers  # trials x kinds: the items that are compared, of which a single probe has one
    target_kind: Integers  # without a change, any of those may stand in as the target
    change: Floats  # an angle from 0 to pi
    response: Floats  # 0 or 1, plus any even number that is to keep trials apart

    def groups(self, *, by_n_high: bool = False) -> tuple[Integers, Integers]:
        """The sorted table of groups, and each trial's row in it."""
        blocks = [self.set_size, self.counts.sum(axis=1), self.n_high * by_n_high]
        keys = np.column_stack([*blocks, self.counts, self.target_kind])
        codes = np.ravel_multi_index(tuple(keys.T), tuple(keys.max(axis=0) + 1))
        _, first, group = np.unique(codes, return_index=True, return_inverse=True)
        keys = keys[first]
        block = np.r_[0, np.diff(keys[:, : len(blocks)], axis=0).any(axis=1).cumsum()]
        table = np.column_stack([block, keys[:, 0], keys[:, 2], keys[:, -1], keys[:, len(blocks) : -1]])
        return table.astype(np.int64), group.astype(np.int64)

    def roughly(self, most_groups: int) -> "TrialArrays":
        """With about so many groups at most, by giving like trials the same items beside their targets.

        Many levels of reliability make nearly every trial a group of its own. Two never do, and are left as they are.
        """
        if len(self.kinds) == 2 or len(self.groups()[0]) <= most_groups:
            return self
        target = np.arange(len(self.kinds)) == self.target_kind[:, None]
        at_most = (self.counts - target).cumsum(axis=1)
        # Without a change the stand-in target says nothing, so those trials are a class of their own.
        keys = [self.set_size, at_most[:, -1], np.where(self.change > 0, self.target_kind, -1)]
        classes = np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel()
        counts, target_kind = self.counts.copy(), self.target_kind.copy()
        for rows in (np.flatnonzero(classes == number) for number in range(classes.max() + 1)):
            changed = self.change[rows[0]] > 0
            own = at_most[rows] if changed else self.counts[rows].cumsum(axis=1)
            order = np.lexsort([*own.T, own.sum(axis=1)])
            for alike in np.array_split(order, max(most_groups * len(rows) // len(classes), 1)):
                typical = np.diff(np.round(own[alike].mean(axis=0)), prepend=0).astype(np.int64)
                counts[rows[alike]] = typical + target[rows[0]] * changed
                target_kind[rows[alike]] = target_kind[rows[0]] if changed else np.flatnonzero(typical)[-1]
        return self._replace(counts=counts, target_kind=target_kind)


def pooled(
    trials: TrialArrays,
    resolution: Resolution,
    holding: Holding | None = None,
    *,
    by_n_high: bool = False,
    by_set_size: bool = False,
) -> Pool:
    """Replace the trials of each group, response and bin of change by their two-point Gauss rule.

    Two points match the bin's first three moments, so a bin with two sizes of change is kept exactly.
    """
    trials = trials.roughly(resolution.groups) if resolution.groups else trials
    groups, group = trials.groups(by_n_high=by_n_high)
    # Bins are narrower for small changes, where the response curve bends most.
    bins = np.ceil(resolution.bins * (trials.change / np.pi) ** 0.7).astype(np.int64)
    shape = (len(groups), int(trials.response.max(initial=1)) + 1, resolution.bins + 2)
    codes = np.ravel_multi_index((group, trials.response.astype(np.int64), bins), shape)
    codes, own_bin, count = np.unique(codes, return_inverse=True, return_counts=True)
    mean = np.bincount(own_bin, trials.change) / count
    deviation = trials.change - mean[own_bin]
    variance = np.bincount(own_bin, deviation * deviation) / count
    spread = variance > 1e-14
    shift = np.bincount(own_bin, deviation * deviation * deviation) / count / np.where(spread, 2 * variance, 1)
    radius = np.sqrt(variance + shift**2)
    upper_share = np.where(spread, (radius - shift) / np.where(spread, 2 * radius, 1), 0)

    change = np.column_stack([mean + shift - radius, mean + shift + radius]).ravel()
    weight = np.column_stack([count * (1 - upper_share), count * upper_share]).ravel()
    kept = weight > 0
    term_group, response, _ = np.unravel_index(np.repeat(codes, 2)[kept], shape)
    mixture = mixture_of(groups, holding, by_set_size=by_set_size)
    return _pool(groups, mixture, term_group, change[kept], response, weight[kept])


def one_by_one(trials: TrialArrays, holding: Holding | None, *, by_n_high: bool) -> tuple[Pool, Integers]:
    """A term for the response "change" on each trial, and the trial that each is of."""
    groups, group = trials.groups(by_n_high=by_n_high)
    order, ones = np.argsort(group.astype(np.min_scalar_type(len(groups))), kind="stable"), np.ones(len(group))
    return _pool(groups, mixture_of(groups, holding), group[order], trials.change[order], ones, ones), order


def _pool(
    groups: Integers, mixture: Mixture, group: Integers, change: Floats, response: np.ndarray, weight: Floats
) -> Pool:
    spare = np.zeros(WIDE + -len(change) % WIDTH)
    return Pool(
        groups=groups,
        mixture=mixture,
        first=np.searchsorted(group, np.arange(len(groups) + 1)).astype(np.int64),
        response=response.astype(float),
        cosines=np.concatenate([np.cos(change), spare]),
        response_signs=np.concatenate([2.0 * (response % 2) - 1, spare]),
        trials=np.concatenate([weight, spare]),
    )
