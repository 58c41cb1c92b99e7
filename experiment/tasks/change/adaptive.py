"""The adaptive threshold test: a posterior over psychometric curves, which places each trial at the threshold.

QUEST+, which comes with PsychoPy, spreads its trials to learn the whole curve. We need only this one point.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from experiment.tasks.change.threshold import Verdict
from stimuli.change.schedule import eccentricities
from stimuli.change.settings import Settings

# The curves, all equally likely at first. Midpoints and widths are shares of the range of eccentricities.
_TOPS, _MIDPOINTS, _WIDTHS = (
    grid.ravel()[:, None]
    for grid in np.meshgrid(np.linspace(0.5, 0.98, 17), np.linspace(0, 1.08, 27), np.geomspace(0.13, 0.42, 4))
)
# A low item keeps at most this share of a high one's accuracy above chance, so that the two always differ.
_MOST_KEPT = 0.75


class AdaptiveTest:
    """It holds nothing but what follows from the `trials` so far (eccentricity, correct), so it resumes exactly."""

    def __init__(self, settings: Settings, trials: Iterable[tuple[float, float]] = ()) -> None:
        self._rules, self._levels = settings.threshold, np.array(eccentricities("threshold", settings, None))
        self._at_levels = self._curves(self._levels)
        self._belief = np.full(len(_TOPS), 1 / len(_TOPS))
        for eccentricity, correct in trials:
            self.add(eccentricity, bool(correct))

    def _curves(self, eccentricity: ArrayLike) -> np.ndarray:
        """Each curve's accuracy: from chance, up to its top at the high eccentricity."""
        share = (np.asarray(eccentricity) - self._levels[0]) / np.ptp(self._levels)
        return 0.5 + (_TOPS - 0.5) * ndtr((share - _MIDPOINTS) / _WIDTHS) / ndtr((1 - _MIDPOINTS) / _WIDTHS)

    def add(self, eccentricity: float, correct: bool) -> None:
        accuracy = self._at_levels[:, np.abs(self._levels - eccentricity).argmin()]
        self._belief *= accuracy if correct else 1 - accuracy
        self._belief /= self._belief.sum()

    def next_eccentricity(self) -> float:
        return float(self._levels[np.abs(self._belief @ self._at_levels - self._rules.accuracy).argmin()])

    def accuracy(self, eccentricity: np.ndarray) -> np.ndarray:
        return self._belief @ self._curves(eccentricity)

    def verdict(self) -> Verdict:
        rules, top = self._rules, float(self._belief @ self._at_levels[:, -1])
        if top < rules.min_accuracy:
            failure = f"accuracy at the high eccentricity, {top:.1%}, is under {rules.min_accuracy:.0%}"
            return Verdict(None, failure, rules.accuracy, self.accuracy, {"top": top})
        aim = min(rules.accuracy, 0.5 + _MOST_KEPT * (top - 0.5))
        allowed = np.linspace(rules.lowest_eccentricity, rules.max_eccentricity, 200)
        low = round(float(np.interp(aim, self.accuracy(allowed), allowed)), 4)
        return Verdict(low, "", aim, self.accuracy, {"top": top, "accuracy": aim})
