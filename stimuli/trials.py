"""Drawing trials: what each display holds, and what changes between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_SET_SIZE = 12
MAX_RELIABILITIES = 6
CONDITIONS = ("ellipse", "line")
HIGH_ECCENTRICITY = 0.9  # the paper's


@dataclass(frozen=True)
class Trials:
    """One row a trial, and for items one column each. Columns past a trial's set size are NaN."""

    set_size: NDArray[np.int64]
    target: NDArray[np.int64]  # the changed item, counted from 1; 0 for none
    change_deg: NDArray[np.float64]
    eccentricity: NDArray[np.float64]
    orientation_deg: NDArray[np.float64]  # in the first display, anticlockwise from horizontal
    x_deg: NDArray[np.float64]  # rightward from fixation
    y_deg: NDArray[np.float64]  # upward from fixation

    @property
    def second_orientation_deg(self) -> NDArray[np.float64]:
        changed = np.arange(1, self.eccentricity.shape[1] + 1) == self.target[:, None]
        return (self.orientation_deg + changed * self.change_deg[:, None]) % 180


def draw_trials(
    n_trials: int,
    rng: np.random.Generator,
    *,
    set_sizes: Sequence[int] = (4,),
    eccentricities: Sequence[float] = (HIGH_ECCENTRICITY, 0.6),
    shared_eccentricity: bool = False,
    change_rate: float = 0.5,
    radius_deg: float = 7.0,
    jitter_deg: float = 0.3,
) -> Trials:
    """Independent trials. On a share `change_rate` of them one item turns, by an angle uniform over 180 degrees.

    Each item draws its eccentricity from `eccentricities`, or with `shared_eccentricity` each trial does.
    """
    shape = (n_trials, max(set_sizes))
    set_size = rng.choice(np.asarray(set_sizes, dtype=np.int64), n_trials)
    place = np.arange(shape[1])
    present = np.where(place < set_size[:, None], 1.0, np.nan)
    changes = rng.random(n_trials) < change_rate
    angle = 2 * np.pi * (rng.random((n_trials, 1)) + place / set_size[:, None])
    return Trials(
        set_size=set_size,
        target=changes * rng.integers(1, set_size + 1),
        change_deg=np.where(changes, rng.uniform(-90, 90, n_trials), 0.0),
        eccentricity=present * rng.choice(eccentricities, (n_trials, 1) if shared_eccentricity else shape),
        orientation_deg=present * rng.uniform(0, 180, shape),
        x_deg=present * (radius_deg * np.cos(angle) + rng.uniform(-jitter_deg, jitter_deg, shape)),
        y_deg=present * (radius_deg * np.sin(angle) + rng.uniform(-jitter_deg, jitter_deg, shape)),
    )
