"""The parts of a protocol, their blocks, and the orders in which people get them."""

import hashlib
import math
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np

from stimuli.settings import StudySettings

Task = Literal["practice", "threshold", "main"]
TASKS: tuple[Task, ...] = ("practice", "threshold", "main")


@dataclass(frozen=True)
class Part:
    """A stretch of like trials: practice, one try at a threshold, or a condition's main trials."""

    task: Task
    condition: str
    attempt: int = 1

    def __str__(self) -> str:
        return f"{self.condition} {self.task}" + (f", try {self.attempt}" if self.attempt > 1 else "")

    def n_trials(self, settings: StudySettings) -> int:
        return int(getattr(settings, self.task).trials)

    def blocks(self, settings: StudySettings) -> list[range]:
        """The places of the trials between breaks. Each kind of block comes once in a round, and is as long."""
        kinds = settings.kinds_of_block(self.task, self.condition)
        each, left_over = divmod(self.n_trials(settings), kinds)
        rounds = max(1, round(each / settings.main.block_trials))
        ends = (round(each * number / rounds) for number in range(rounds + 1))
        sizes = [stop - start for start, stop in pairwise(ends) for _ in range(kinds)]
        sizes[:left_over] = [size + 1 for size in sizes[:left_over]]
        return [range(start, stop) for start, stop in pairwise(accumulate(sizes, initial=1))]


def balanced_orders(n: int) -> list[tuple[int, ...]]:
    """Williams' design: over these orders each of n things has each place, and follows each other, equally often."""
    first = [(step + 1) // 2 if step % 2 else -(step // 2) % n for step in range(n)]
    orders = [tuple((thing + shift) % n for thing in first) for shift in range(n)]
    return list(dict.fromkeys(orders + [order[::-1] for order in orders if n % 2]))


def generator(settings: StudySettings, *names: object) -> np.random.Generator:
    """The same for the same study and names, on any booth."""
    key = hashlib.sha256("/".join(map(str, (settings.study.seed, *names))).encode()).digest()
    return np.random.default_rng(int.from_bytes(key, "big"))


def n_frames(duration_ms: float, refresh_hz: float) -> int:
    return max(1, math.floor(duration_ms * refresh_hz / 1000 + 0.5))


def inexact_durations(settings: StudySettings, refresh_hz: float) -> dict[float, float]:
    """The durations that whole frames put more than 5% off, and what each would be."""
    shown = {ms: 1000 * n_frames(ms, refresh_hz) / refresh_hz for ms in sorted(settings.exact_durations_ms)}
    return {ms: actual for ms, actual in shown.items() if abs(actual - ms) > 0.05 * ms}
