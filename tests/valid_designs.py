"""Forty valid designs that could be taken for faulty input, simulated without the product's code."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd


class Observer(NamedTuple):
    noise_deg: float  # at set size 1
    threshold_deg: float
    lapse: float
    guess: float = 0.5


OBSERVERS = {
    "typical": Observer(8, 20, 0.08),
    "near chance": Observer(8, 20, 0.95),
    "near ceiling": Observer(1, 3.5, 0.01),
    "consistent errors": Observer(0.5, 25, 0.01),
    "biased guesses": Observer(8, 20, 0.6, 0.7),
}


def draw_displays(rng, trial_count, sizes=None, set_sizes=(2, 4, 6)):
    set_size = rng.choice(set_sizes, trial_count)
    is_change = rng.permutation(np.arange(trial_count) % 2) == 1
    change = rng.uniform(-90, 90, trial_count).round(2) if sizes is None else rng.choice(sizes, trial_count)
    target = rng.integers(1, set_size + 1) * is_change
    return pd.DataFrame({"set_size": set_size, "target": target, "change_deg": change * is_change})


def list_constant_stimuli(repeat_count):
    cells = list(product((1, 2, 4), (0, 0, 0, 0, -60, -30, -4, 4, 30, 60))) * repeat_count
    displays = pd.DataFrame(cells, columns=["set_size", "change_deg"])
    return displays.assign(target=1 * (displays["change_deg"] != 0))


# Each returns one participant's files. `fixed` is a list that everyone sees.
PROTOCOLS = {
    "a fixed list, four times in one file": lambda rng, fixed: [pd.concat([fixed] * 4)],
    "a fixed list on three days": lambda rng, fixed: [fixed] * 3,
    "a fixed list, shuffled on two days": lambda rng, fixed: [fixed.sample(frac=1, random_state=rng) for _ in range(2)],
    "constant stimuli": lambda rng, fixed: [list_constant_stimuli(2).sample(frac=1, random_state=rng)],
    "constant stimuli in order, on two days": lambda rng, fixed: [list_constant_stimuli(4)] * 2,
    "small changes": lambda rng, fixed: [draw_displays(rng, 120, sizes, (1, 2)) for sizes in ((-5, 5), (2, 4, 6))],
    "short sessions": lambda rng, fixed: [draw_displays(rng, 12 + 4 * day, (90,), (4,)) for day in range(6)],
    "counts of two sessions": lambda rng, fixed: [draw_displays(rng, 40, (90,), (4,)) for _ in range(2)],
}
DESIGNS = list(product(PROTOCOLS, OBSERVERS))


def simulate_responses(rng, displays, observer):
    measured = displays["change_deg"] + rng.normal(0, observer.noise_deg * np.sqrt(displays["set_size"]))
    is_lapse = rng.random(len(displays)) < observer.lapse
    guess = rng.random(len(displays)) < observer.guess
    return np.where(is_lapse, guess, measured.abs() > observer.threshold_deg).astype(int)


def write_design(directory, design, seed):
    """Write one study of `design`, and return its number of trials. One study in three has response times."""
    protocol, observer = design
    rng = np.random.default_rng([DESIGNS.index(design), seed])
    fixed = draw_displays(rng, 60, None if seed % 2 else (10, 20, 40, 80))
    trial_count = 0
    for participant_index in range(1 + seed % 4):
        for day, displays in enumerate(PROTOCOLS[protocol](rng, fixed)):
            table = displays.assign(participant=f"p{participant_index}")
            table["response"] = simulate_responses(rng, displays, OBSERVERS[observer])
            trial_count += len(table)
            if protocol.startswith("counts"):
                table = table.assign(target=table["target"].clip(upper=1)).value_counts().rename("row_count")
                table = table.sort_index().reset_index()
            elif seed % 3 == 0:
                table["rt_ms"] = rng.lognormal(6.5, 0.3, len(table)) // 17 * 17  # locked to frames
            table.to_csv(directory / f"p{participant_index}_day{day}.csv", index=False)
    return trial_count
