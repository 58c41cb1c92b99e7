"""A model's free parameters under their priors, in coordinates that suit a sampler.

Most are the standard normal deviate that has the same quantile in the prior, so there are no bounds to meet. One that
has a gauge is its place on that, which straightens the ridge along which it trades off with the others.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from modeling.core.arrays import Floats
from modeling.core.model import Gauge, Model
from modeling.core.parameter import stem
from modeling.core.priors import Relative, default_prior, text_of, within
from modeling.core.settings import FitSettings

Priors = Mapping[str, Any]
_LOG_ROOT_2_PI = np.log(2 * np.pi) / 2


class Space:
    """Points are rows of all the model's parameters, and coordinates are rows of the free ones."""

    def __init__(self, model: Model, design: Any, settings: FitSettings, priors: Priors) -> None:
        self.model, self.design = model, design
        parameters = list(model.parameters(design).values())
        self.names, self.bounds = [own.name for own in parameters], [settings.range_of(own) for own in parameters]
        self.free = [index for index, (low, high) in enumerate(self.bounds) if low < high]
        stated = {
            index: priors.get(own.name, priors.get(stem(own.name), default_prior(own)))
            for index, own in enumerate(parameters)
            if index in self.free
        }
        self.texts = {self.names[index]: text_of(prior) for index, prior in stated.items()}
        self.priors: dict[int, Any] = {
            index: within(parameters[index], prior, self.bounds[index]) for index, prior in stated.items()
        }
        self._lowest = np.array([low for low, _ in self.bounds])
        gauged = model.gauges({own.name: np.array([own.spread(0.5)]) for own in parameters}, design)
        # The centre and spread of each gauged coordinate, so that those too are roughly standard normal.
        self._usual = {
            index: own if isinstance(own := parameters[index].prior, Relative) else Relative(0, 1)
            for index in self.free
            if self.names[index] in gauged or isinstance(self.priors[index], Relative)
        }
        for index in [index for index in self._usual if self.names[index] in gauged]:
            neutral = gauged[self.names[index]].neutral()
            for table in (self._usual, self.priors):
                if isinstance(relative := table[index], Relative):
                    table[index] = replace(relative, mean=relative.mean + neutral)
        self._spreads = {index: parameters[index].scale == "log" for index in self._usual}
        self.swaps = [
            (self.free.index(self.names.index(first)), self.free.index(self.names.index(second)))
            for first, second in settings.swappable(model, design)
            if first in self.texts and self.texts[first] == self.texts.get(second)
        ]

    @cached_property
    def series(self) -> list[tuple[int, int, float]]:
        """The coordinates of each pair of precisions in series, and how fast their logs rise along those."""
        found = []
        for pair in self.model.in_series(self.design):
            if set(pair) <= set(self.texts):
                first, second = (self.names.index(name) for name in pair)
                rates = [np.ptp(np.log(self.priors[own].value_at(np.array([-0.5, 0.5])))) for own in (first, second)]
                found.append((self.free.index(first), self.free.index(second), float(np.mean(rates))))
        return found

    def _gauges(self, points: Floats) -> dict[int, Gauge]:
        found = self.model.gauges(dict(zip(self.names, points.T, strict=True)), self.design) if self._usual else {}
        plain = np.zeros(len(points)), np.ones(len(points))
        return {index: found.get(self.names[index]) or Gauge(*plain, self._spreads[index]) for index in self._usual}

    def _log_density(self, index: int, values: Floats, gauges: Mapping[int, Gauge], width: float) -> Floats:
        prior, (low, high) = self.priors[index], self.bounds[index]
        with np.errstate(divide="ignore", invalid="ignore"):
            found = prior.log_density(
                values, *([self.bounds[index], gauges[index]] if isinstance(prior, Relative) else []), width
            )
        return np.where((low <= values) & (values <= high) & ~np.isnan(found), found, -np.inf)

    def _ungauged(self, coordinates: Floats) -> Floats:
        points = np.tile(self._lowest, (len(coordinates), 1))
        for z, index in zip(coordinates.T, self.free, strict=True):
            if index not in self._usual:
                points[:, index] = self.priors[index].value_at(z).clip(*self.bounds[index])
        return points

    def at(self, coordinates: Floats) -> tuple[Floats, Floats]:
        """The points, within their bounds, and the log density of the prior at these coordinates."""
        gauges, log_prior = self._gauges(points := self._ungauged(coordinates)), np.zeros(len(coordinates))
        for z, index in zip(coordinates.T, self.free, strict=True):
            if (usual := self._usual.get(index)) is None:
                log_prior -= z**2 / 2 + _LOG_ROOT_2_PI
                continue
            values = gauges[index].value_at(usual.mean + usual.sd * z)
            points[:, index] = values.clip(*self.bounds[index])
            with np.errstate(divide="ignore"):
                slope = np.log(usual.sd * gauges[index].slope_at(points[:, index]))
            log_prior += self._log_density(index, values, gauges, 1) + slope
        return points, log_prior

    def coordinates_of(self, points: Floats) -> Floats:
        gauges, columns = self._gauges(points), []
        for index in self.free:
            usual, values = self._usual.get(index), points[:, index]
            columns.append(
                (gauges[index].place_of(values) - usual.mean) / usual.sd if usual else self.priors[index].z_of(values)
            )
        return np.column_stack(columns)

    def log_density(self, points: Floats, width: float = 1) -> Floats:
        """Of the prior, in the parameters' own units."""
        gauges = self._gauges(points)
        return sum(
            (self._log_density(index, points[:, index], gauges, width) for index in self.free), np.zeros(len(points))
        )

    def from_prior(self, n: int, rng: np.random.Generator) -> Floats:
        coordinates = ndtri(rng.random((n, len(self.free))))
        gauges = self._gauges(points := self._ungauged(coordinates))
        for index in self._usual:
            prior, z = self.priors[index], coordinates[:, self.free.index(index)]
            points[:, index] = (
                prior.quantile(ndtr(z), self.bounds[index], gauges[index])
                if isinstance(prior, Relative)
                else prior.value_at(z)
            )
        return points

    def folded(self, coordinates: Floats) -> Floats:
        """With each exchangeable pair smaller first. The other halves are mirror images."""
        for pair in map(list, self.swaps):
            coordinates[:, pair] = np.sort(coordinates[:, pair], axis=1)
        return coordinates

    def images(self, coordinates: Floats) -> list[Floats]:
        """All that fold to these."""
        images = [coordinates]
        for first, second in self.swaps:
            order = np.arange(coordinates.shape[1])
            order[[first, second]] = second, first
            images += [image[:, order] for image in images]
        return images
