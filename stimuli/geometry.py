"""Sizes on the screen, and pixel masks of the shapes."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.float64]
_SUBSAMPLES = 12


def pixels_per_degree(pixels_per_cm: float, distance_cm: float) -> float:
    """At the centre of the screen. Like PsychoPy's `deg`, it is used for the whole screen."""
    return pixels_per_cm * distance_cm * math.pi / 180


def ellipse_semi_axes(area: float, eccentricity: float) -> tuple[float, float]:
    ratio = math.sqrt(1 - eccentricity**2)
    major = math.sqrt(area / (math.pi * ratio))
    return major, major * ratio


def ellipse_mask(area_px: float, eccentricity: float) -> Mask:
    """The share of each pixel that a horizontal ellipse covers."""
    major, minor = ellipse_semi_axes(area_px, eccentricity)
    return _mask(major, lambda x: minor * np.sqrt(np.maximum(1 - (x / major) ** 2, 0)))


def line_mask(length_px: float, width_px: float) -> Mask:
    """The share of each pixel that a horizontal line covers."""
    return _mask(length_px / 2, lambda x: np.where(np.abs(x) < length_px / 2, width_px / 2, 0))


def _mask(reach: float, half_height: Callable[[Mask], Mask]) -> Mask:
    """A square whose side is a power of two, as textures need. Exact down each sampled column."""
    side = 2 ** math.ceil(math.log2(2 * reach + 4))
    half = half_height((np.arange(side * _SUBSAMPLES) + 0.5) / _SUBSAMPLES - side / 2)
    bottom = np.arange(side)[:, None] - side / 2
    covered = np.maximum(np.minimum(bottom + 1, half) - np.maximum(bottom, -half), 0)
    return covered.reshape(side, side, _SUBSAMPLES).mean(axis=2)
