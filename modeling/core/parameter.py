"""A parameter, stated once for fits, profiles, simulations and reports."""

import copy
import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from modeling.core.arrays import Floats
from participants.errors import InputError

Range = tuple[float, float]

MOST_WHOLE_VALUES = 50
_WIDE = 100  # bounds this many times apart suggest a logarithmic scale
_STEPS_ACROSS = 3  # the length of a linear parameter's plausible range, in search coordinates


@dataclass(frozen=True)
class Parameter:
    """A number that is fitted between `low` and `high`.

    - `scale`: `linear` or `log`. By default it is `log` where `high` is at least 100 times a positive `low`.
    - `plausible`: where most searches start and simulations draw. By default, the bounds.
    - `limits`: how far `--fix` and `--bound` may go. By default, the bounds.
    - `knee`: searches take even steps below this size, and proportional ones above it.
    - `whole`: it takes only whole numbers, and a fit tries every one.
    - `prior`: a frozen SciPy distribution, or its text, such as `"beta(1, 9)"`. By default, on its `scale`, a normal
      one with 80% in the plausible range, or a uniform one where that range is the bounds.
    - `meaning`: for reports, to follow its name and "is", such as "the rate of guessing".
    """

    name: str
    low: float
    high: float
    _: KW_ONLY
    scale: Literal["linear", "log"] = None  # type: ignore[assignment]
    plausible: Range = None  # type: ignore[assignment]
    limits: Range = None  # type: ignore[assignment]
    knee: float | None = None
    whole: bool = False
    prior: Any = field(default=None, compare=False, repr=False)
    meaning: str = field(default="", compare=False, repr=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.isidentifier() and self.name.islower()):
            raise InputError(f"{self.name!r} cannot name a parameter. Use small letters, digits and underscores.")
        if not -math.inf < self.low < self.high < math.inf:
            raise InputError(f"The bounds of {self.name} must be finite, with the lower one first.")
        if self.whole and (self.low % 1 or self.high % 1 or self.high - self.low >= MOST_WHOLE_VALUES):
            raise InputError(f"The bounds of {self.name} must be whole, with {MOST_WHOLE_VALUES} values at most.")
        scale = self.scale or ("log" if 0 < _WIDE * self.low <= self.high else "linear")
        least, most = plausible = self.plausible or self.bounds
        if scale not in ("linear", "log") or (scale == "log" and self.low < 0):
            raise InputError(f"The scale of {self.name} must be linear or, with no negative values, log.")
        if not self.low <= least < most <= self.high:
            raise InputError(f"The plausible range of {self.name} must lie within its bounds.")
        knee = self.knee or (None if scale == "linear" else (least or most / _WIDE) / 10)
        settled = {
            "scale": scale,
            "plausible": tuple(plausible),
            "limits": tuple(self.limits or self.bounds),
            "knee": knee,
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)

    @property
    def bounds(self) -> Range:
        return float(self.low), float(self.high)

    def at(self, label: str) -> "Parameter":
        """This parameter on some of the trials, named as in criterion[line]."""
        object.__setattr__(labelled := copy.copy(self), "name", f"{self.name}[{label}]")
        return labelled

    def checked(self, value: Any) -> float:
        """`value` as a number, if this parameter can take it."""
        low, high = self.limits
        if not low <= (number := as_number(value)) <= high or (self.whole and number % 1):
            raise InputError(
                f"{self.name} is {value!r}, but must be a {'whole ' * self.whole}number from {low:g} to {high:g}."
            )
        return number

    def to_coordinate(self, value: ArrayLike) -> Floats:
        """On a scale where a step of 1 is a large change, at any value."""
        return np.arcsinh(np.divide(value, self.knee)) if self.knee else np.divide(value, self.unit)

    def from_coordinate(self, coordinate: ArrayLike) -> Floats:
        return self.knee * np.sinh(coordinate) if self.knee else np.multiply(coordinate, self.unit)

    @property
    def unit(self) -> float:
        return (self.plausible[1] - self.plausible[0]) / _STEPS_ACROSS

    def spread(self, share: ArrayLike, within: Range | None = None) -> Floats:
        """The value that is `share` of the way across the plausible range, or across another."""
        low, high = within or self.plausible
        if self.whole:
            return np.minimum(np.floor(low + np.multiply(share, high - low + 1)), high)
        start, stop = self.to_coordinate([low, high])
        return np.clip(self.from_coordinate(start + np.multiply(share, stop - start)), low, high)


def stem(name: str) -> str:
    """The parameter that a name such as criterion[line] is a value of."""
    return name.partition("[")[0]


def as_number(value: Any) -> float:
    """NaN for what is not one."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
