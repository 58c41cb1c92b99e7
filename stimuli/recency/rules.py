"""Which places are cued, and what a bet earns."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

PORTS = "ABCDEF"
CONDITION = "memory"  # the task has one
EPOCH_TRIALS = 70
_DISTRACTOR_AGES = (1, 2, 3)


def reward(bet: ArrayLike) -> NDArray[np.float64]:
    """Seconds of flow for a bet of so many seconds on a correct choice."""
    t = np.asarray(bet, float)
    return np.where(t < 2.2, 0.27 * np.exp(0.34 * (np.minimum(t, 2.2) + 0.8)), 2.6 * np.log(0.44 * (t + 0.8)))


class Epoch:
    """It opens with one cued visit to every port. After that, two neighbours are cued."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._opening = rng, rng.permutation(len(PORTS))
        self._visited = np.zeros(len(PORTS), int)
        self._distractor_ages: list[int] = []
        self.trial = 0

    @property
    def is_opening(self) -> bool:
        return self.trial < len(PORTS)

    @property
    def ages(self) -> NDArray[np.int_]:
        """The trials since each port was visited."""
        return self.trial - self._visited

    def cue(self) -> list[int]:
        """The ports for the next trial. It avoids the last three trials' distractor ages, the latest first."""
        if self.is_opening:
            return [int(self._opening[self.trial])]
        ages, neighbours = self.ages.tolist(), ((port, (port + 1) % len(PORTS)) for port in range(len(PORTS)))
        pairs = {(a, b): age for a, b in neighbours if (age := min(ages[a], ages[b])) in _DISTRACTOR_AGES}
        for shown in reversed(self._distractor_ages[-3:]):
            pairs = {pair: age for pair, age in pairs.items() if age != shown} or pairs
        pair = list(pairs)[self._rng.integers(len(pairs))]
        self._distractor_ages.append(pairs[pair])
        return list(pair)

    def visit(self, port: int) -> None:
        self._visited[port] = self.trial
        self.trial += 1
