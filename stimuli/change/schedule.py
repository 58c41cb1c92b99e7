"""What each change-detection trial of a study shows."""

from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from stimuli.change.settings import EACH_ITEM_DRAWS, Settings
from stimuli.schedule import Part, balanced_orders, generator
from stimuli.settings import RESPONSE_SECONDS
from stimuli.trials import Trials, draw_trials

_HAND = 20


class Cell(NamedTuple):
    """One level of each factor."""

    set_size: int
    delay_ms: float
    first_display_ms: float
    change_rate: float
    probe: str
    reliability: int


class Planned(NamedTuple):
    items: Trials
    cell: Cell
    probed: int | None  # from 1
    lines: bool  # in the second display


def _crossed(levels: dict[str, tuple[Any, ...]]) -> list[dict[str, Any]]:
    return [dict(zip(levels, values, strict=True)) for values in product(*levels.values())]


def cells_of_block(settings: Settings, part: Part, participant: str, rotation: int, block: int) -> dict[int, Cell]:
    """By place. Cells are as equally many as can be, in each block and over all the blocks of one kind.

    `rotation` chooses the order of the kinds of block, and each round takes the next order.
    """
    blocked, blocks = settings.blocked(part.task, part.condition), part.blocks(settings)
    kinds, levels = _crossed(blocked), settings.levels(part.task, part.condition)
    free = _crossed({name: own for name, own in levels.items() if name not in blocked})
    orders = balanced_orders(len(kinds))
    kind_of = [orders[(rotation + n // len(kinds)) % len(orders)][n % len(kinds)] for n in range(block + 1)]
    dealt = sum(len(own) for own, kind in zip(blocks, kind_of[:-1], strict=False) if kind == kind_of[-1])
    deck = generator(settings, participant, part, "deck", kind_of[-1]).permutation(len(free))
    cards = (dealt + generator(settings, participant, part, "block", block).permutation(len(blocks[block]))) % len(free)
    return {
        place: Cell(**kinds[kind_of[-1]], **free[deck[card]]) for place, card in zip(blocks[block], cards, strict=True)
    }


def eccentricities(task: str, settings: Settings, low: float | None) -> tuple[float, ...]:
    """Those that a part can show. In main trials the most reliable is first."""
    high, threshold, n = settings.stimuli.high_eccentricity, settings.threshold, settings.stimuli.reliabilities
    if n == 1:
        return (high,)
    if task != "main" or low is None:
        return tuple(np.linspace(threshold.lowest_eccentricity, high, threshold.levels).round(6).tolist())
    if settings.threshold_method == "fixed" and len(threshold.fixed_eccentricity) > 1:
        return (high, *sorted(threshold.fixed_eccentricity, reverse=True))
    return tuple(np.linspace(high, low, n).round(6).tolist())


def planned_trial(
    settings: Settings, part: Part, cell: Cell, low: float | None, participant: str, run: str, place: int
) -> Planned:
    """One trial. It depends on the run, so a display seen just before a crash does not come again.

    In an adaptive test `low` is the eccentricity of this trial's items.
    """
    rng, rate, share = generator(settings, participant, run, place), cell.change_rate, None
    possible = eccentricities(part.task, settings, low)
    if part.task == "threshold" and settings.threshold_method == "adaptive" and low:
        # Each hand has its fair share of changes of every size, so that a lucky run of large ones cannot sway the test.
        hand, card = divmod(place - 1, _HAND)
        share = 2 * (generator(settings, participant, part, hand).permutation(_HAND)[card] + rng.random()) / _HAND
        possible, rate = (low,), float(share < 1)
    items = draw_trials(
        1,
        rng,
        set_sizes=(cell.set_size,),
        eccentricities=possible if cell.reliability == EACH_ITEM_DRAWS else (possible[-cell.reliability],),
        shared_eccentricity=part.task != "main",
        change_rate=rate,
        radius_deg=settings.stimuli.radius_deg,
        jitter_deg=settings.stimuli.jitter_deg,
    )
    if share is not None:
        items = replace(items, change_deg=np.sign(items.change_deg) * 90 * share)
    probed = int(items.target[0] or rng.integers(1, cell.set_size + 1)) if cell.probe == "single" else None
    return Planned(items, cell, probed, settings.second_display(part.condition) == "line")


def testing_hours(settings: Settings, main_trials: int, n_conditions: int | None = None) -> float:
    """About how long one participant sits at the task, with this many main trials a condition.

    With `n_conditions`, each of so many has its own threshold test.
    """
    n_tests = n_conditions or len(set(map(settings.tested_in, settings.conditions)))
    with_feedback = settings.practice.trials + n_tests * settings.threshold.trials * settings.has_threshold_test
    each = settings.trial_seconds + settings.main.break_seconds / settings.main.block_trials
    for_feedback = settings.timing.feedback_ms / 1000 - RESPONSE_SECONDS * settings.main.confidence_rating
    main = (n_conditions or len(settings.conditions)) * main_trials
    return (main * each + with_feedback * (each + for_feedback)) / 3600
