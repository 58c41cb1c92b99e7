"""What is held in memory of a display, as a mixture of the displays that an observer with no limit could be shown."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from math import comb, prod
from typing import NamedTuple

import numpy as np

from modeling.core.arrays import Integers
from modeling.observers.engine.layout import COUNTS, GUESSED, SEEN, SET_SIZE, TARGET_KIND, UNSEEN, Mixture


class Held(NamedTuple):
    chance: float
    fate: int
    set_size: int = 0  # by which precision is divided
    counts: tuple[int, ...] = ()
    target_kind: int = 0


Holding = Callable[
    [int, tuple[int, ...], int], Iterable[Held]
]  # of a set size, the counts compared and a target's kind


def mixture_of(groups: Integers, holding: Holding | None, *, by_set_size: bool = False) -> Mixture:
    """With `by_set_size`, displays of different set sizes share no block, so each can have its own criterion."""
    if holding is None:
        return Mixture(groups, np.empty((0, 3), np.int64), np.empty(0))
    found = [
        (shown, held)
        for shown, group in enumerate(groups.tolist())
        for held in holding(group[SET_SIZE], tuple(group[COUNTS:]), group[TARGET_KIND])
        if held.chance > 0
    ]
    shown_sizes = (groups[:, SET_SIZE] * by_set_size).tolist()
    keys = [
        (held.set_size, sum(held.counts), shown_sizes[shown], held.counts, held.target_kind) for shown, held in found
    ]
    rows = {key: row for row, key in enumerate(sorted({key for key in keys if key[1]}))}
    blocks = {key: block for block, key in enumerate(dict.fromkeys(key[:3] for key in rows))}
    table = [[blocks[size, compared, shown], size, 0, kind, *counts] for size, compared, shown, counts, kind in rows]
    links = [[shown, rows.get(key, 0), held.fate] for (shown, held), key in zip(found, keys, strict=True)]
    return Mixture(np.array(table, np.int64), np.array(links, np.int64), np.array([held.chance for _, held in found]))


@dataclass(frozen=True)
class AtRandom:
    """So many items at most are held, and any are as likely as any others."""

    limit: int

    def __call__(self, set_size: int, counts: tuple[int, ...], target: int) -> Iterator[Held]:
        held = min(self.limit, set_size)
        if sum(counts) < set_size:  # a single probe
            yield from (Held(held / set_size, SEEN, held, counts, target), Held(1 - held / set_size, GUESSED))
            return
        others, ways = [n - (kind == target) for kind, n in enumerate(counts)], comb(set_size, held)
        for some in product(*(range(n + 1) for n in others)):
            if sum(some) == held - 1:
                with_target = tuple(n + (kind == target) for kind, n in enumerate(some))
                yield Held(prod(map(comb, others, some)) / ways, SEEN, held, with_target, target)
            elif sum(some) == held:
                yield Held(prod(map(comb, others, some)) / ways, UNSEEN, held, some, int(np.flatnonzero(some)[-1]))


@dataclass(frozen=True)
class InChunks:
    """So many chunks are spread over items that are all alike. The high kind of item has one more than the low."""

    chunks: int

    def __call__(self, set_size: int, counts: tuple[int, ...], target: int) -> Iterator[Held]:
        if set_size >= self.chunks:
            for held in AtRandom(self.chunks)(set_size, counts, target):
                yield held._replace(counts=held.counts[::-1], target_kind=0)
            return
        more = self.chunks % set_size
        for kind, n in enumerate(both := (set_size - more, more)):
            yield Held(n / set_size, SEEN, set_size, both if sum(counts) == set_size else (1 - kind, kind), kind)
