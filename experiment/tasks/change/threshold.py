"""The paper's threshold test, and the verdict and the plot of any test."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri, xlogy

from stimuli.change.sections import Threshold
from stimuli.change.settings import Settings


@dataclass(frozen=True)
class Verdict:
    eccentricity: float | None
    failure: str  # empty for a pass
    aim: float  # the accuracy that was sought
    curve: Callable[[np.ndarray], np.ndarray]
    estimates: dict[str, float]


def _accuracy(eccentricity: np.ndarray, gain: float, midpoint: float, width: float) -> np.ndarray:
    return 0.5 + gain * ndtr((eccentricity - midpoint) / width)


def _by_level(eccentricity: np.ndarray, correct: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    levels, level, total = np.unique(eccentricity, return_inverse=True, return_counts=True)
    return levels, np.bincount(level, correct), total


def published_verdict(eccentricity: np.ndarray, correct: np.ndarray, rules: Threshold) -> Verdict:
    """The maximum-likelihood curve, and whether it passes."""
    levels, right, total = _by_level(eccentricity, correct)

    def nll(parameters: np.ndarray) -> float:
        p = _accuracy(levels, *parameters)
        return -float(np.sum(xlogy(right, p) + xlogy(total - right, 1 - p)))

    starts = product((0.2, 0.45), (0.35, 0.55, 0.75, 0.88), (0.03, 0.2))
    results = [minimize(nll, start, bounds=[(0, 0.4999), (-0.5, 1.5), (0.01, 2)]) for start in starts]
    gain, midpoint, width = map(float, min(results, key=lambda result: result.fun).x)

    threshold, failure = None, f"accuracy does not reach {rules.accuracy:.0%}"
    if gain > rules.accuracy - 0.5:
        # Below the range that was tested the curve is a guess.
        threshold = round(
            max(midpoint + width * float(ndtri((rules.accuracy - 0.5) / gain)), rules.lowest_eccentricity), 4
        )
        failure = (
            f"the threshold is not below {rules.max_eccentricity:g}" if threshold >= rules.max_eccentricity else ""
        )
    if 0.5 + gain < rules.min_ceiling:
        failure = f"the ceiling, {0.5 + gain:.0%}, is under {rules.min_ceiling:.0%}"
    estimates = {"gain": gain, "midpoint": midpoint, "width": width}
    return Verdict(threshold, failure, rules.accuracy, lambda at: _accuracy(at, gain, midpoint, width), estimates)


def threshold_plot(
    eccentricity: np.ndarray, correct: np.ndarray, verdict: Verdict, settings: Settings, title: str
) -> bytes:
    """A PNG of the data and the curve."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.5, 4), layout="constrained")
    ax = figure.subplots()
    levels, right, total = _by_level(eccentricity, correct)
    grid = np.linspace(settings.threshold.lowest_eccentricity, settings.stimuli.high_eccentricity, 200)
    ax.scatter(levels, right / total, 4 + 800 * total / total.sum(), color="0.3", alpha=0.6, linewidths=0)
    ax.scatter([], [], color="0.3", alpha=0.6, linewidths=0, label="Data (area: trials)")
    ax.plot(grid, verdict.curve(grid), color="#0072B2", label="Fit")
    ax.axhline(verdict.aim, color="0.6", linestyle=":", label=f"{verdict.aim:.0%} correct")
    if not verdict.failure and verdict.eccentricity:
        ax.axvline(verdict.eccentricity, color="#D55E00", label="Threshold")
    said = f"Failed: {verdict.failure}" if verdict.failure else f"Passed: low eccentricity {verdict.eccentricity:g}"
    ax.set(xlabel="Eccentricity", ylabel="Proportion correct", ylim=(-0.03, 1.03))
    ax.set_title(f"{title}\n{said}", fontsize="medium")
    ax.legend(loc="lower left", framealpha=1, ncols=2)
    figure.savefig(image := io.BytesIO(), format="png", dpi=80)  # the size at which the status shows it
    return image.getvalue()
