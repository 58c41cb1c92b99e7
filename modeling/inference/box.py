"""The bounds of a search, and steps within them in coordinates where a step of 1 is a large change."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from modeling.core.arrays import Floats
from modeling.core.model import Gauge
from modeling.core.parameter import Parameter

_SPREAD_KNEE = 0.04  # in its gauge's units
_NEAR_ITS_FLOOR = 5  # times the lower bound


class Chart(NamedTuple):
    """The coordinates of the free parameters about some points. Arrays are points x 1 x free parameters."""

    points: Floats
    origin: Floats
    unit: Floats
    here: Floats
    down: Floats  # the step to each lower bound
    up: Floats


class Box:
    """A parameter is held where its bounds are equal, and stays as each start has it if it is whole or `pinned`.

    One that has a gauge keeps its place on it as the others move.
    """

    def __init__(
        self,
        parameters: Sequence[Parameter],
        lower: Floats,
        upper: Floats,
        gauges: Callable[[Mapping[str, Floats]], Mapping[str, Gauge]] = lambda _: {},
        pinned: Collection[str] = (),
    ) -> None:
        self.parameters, self.lower, self.upper, self._gauges = parameters, lower, upper, gauges
        self.free = np.flatnonzero(
            (lower < upper) & np.array([not (own.whole or own.name in pinned) for own in parameters], bool)
        )
        free, self._names = [parameters[index] for index in self.free], [own.name for own in parameters]
        found = gauges(dict(zip(self._names, upper[:, None], strict=True)))
        self._gauged = {column: own.name for column, own in enumerate(free) if own.name in found}
        self._is_gauged = np.array([own.name in found for own in free], bool)
        self._is_spread = np.array([own.name in found and found[own.name].is_spread for own in free], bool)
        self._is_linear = np.array([not own.knee for own in free], bool) & ~self._is_gauged
        self._units = np.array([own.knee or own.unit for own in free], float)
        self._low, self._high = lower[self.free], upper[self.free]

    def _frame(self, points: Floats) -> tuple[Floats, Floats]:
        shape = (*points.shape[:-1], len(self.free))
        origin, unit = np.zeros(shape), np.full(shape, self._units)
        if self._gauged:
            found = self._gauges(dict(zip(self._names, points.reshape(-1, len(self._names)).T, strict=True)))
            for column, name in self._gauged.items():
                origin[..., column], unit[..., column] = (np.reshape(part, shape[:-1]) for part in found[name][:2])
        return origin, unit

    def _coordinates(self, values: Floats, origin: Floats, unit: Floats) -> Floats:
        x = (values - origin) / unit
        return np.where(
            self._is_spread, np.log(x * x + _SPREAD_KNEE**2) / 2, np.where(self._is_linear, x, np.arcsinh(x))
        )

    def _values(self, at: Floats, origin: Floats, unit: Floats) -> Floats:
        spread = np.sqrt(np.maximum(np.exp(2 * at) - _SPREAD_KNEE**2, 0))
        return origin + unit * np.where(self._is_spread, spread, np.where(self._is_linear, at, np.sinh(at)))

    def chart(self, points: Floats) -> Chart:
        origin, unit = self._frame(points := points[:, None])
        ends = np.stack(np.broadcast_arrays(points[..., self.free], self._low, self._high))
        here, floor, ceiling = self._coordinates(ends, origin, unit)
        return Chart(points, origin, unit, here, floor - here, ceiling - here)

    def moved(self, chart: Chart, steps: Floats) -> Floats:
        """Points x steps x parameters."""
        before, at = chart.points[..., self.free], chart.here + steps
        with np.errstate(over="ignore"):
            values = np.where(steps == 0, before, self._values(at, chart.origin, chart.unit))
            values = np.where(steps <= chart.down, self._low, np.where(steps >= chart.up, self._high, values))
            points = np.repeat(chart.points, steps.shape[1], axis=1)
            points[..., self.free] = values.clip(self._low, self._high)
            if self._gauged:
                # Near a bound, following the gauge would be cut short, and so would spoil the step.
                floor = self._low * np.where(self._is_spread, _NEAR_ITS_FLOOR, 1)
                origin, unit = self._frame(points)
                follows = self._is_gauged & (floor < before) & (before < self._high) & (unit != chart.unit)
                points[..., self.free] = np.where(follows, self._values(at, origin, unit), values).clip(
                    self._low, self._high
                )
        return points
