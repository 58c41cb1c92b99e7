"""Profile-likelihood intervals of any model's parameters."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd

from modeling.core.arrays import Floats
from modeling.core.dataset import Dataset
from modeling.core.jobs import Rows, Runner
from modeling.core.model import Model, Values
from modeling.core.parameter import Parameter
from modeling.core.settings import FitSettings
from modeling.inference.fitting import fitted_datasets
from modeling.inference.interval_end import DROP, interval_end
from modeling.inference.search import AGREEMENT, Search, Searches

_NEARLY_INSIDE = 0.5  # nats; a point further out may have strayed into a worse valley


def profile_intervals(
    fits: pd.DataFrame,
    trials: pd.DataFrame,
    settings: FitSettings | None = None,
    runner: Runner | None = None,
    *,
    models: Sequence[Model] = (),
) -> pd.DataFrame:
    """95% profile-likelihood intervals for the rows of `fits`, made with `settings`.

    One row a parameter: `estimate`, `low`, `high`, and `open_low` and `open_high`, which are true
    where the interval ends at a bound because the data set no limit. Give any `models` that were
    fitted with options of their own.
    """
    settings = settings or FitSettings()
    tasks = [(*fitted, settings) for fitted in fitted_datasets(fits, trials, settings, models)]
    compiled = all(task[1].compiled for task in tasks)
    return pd.DataFrame((runner or Runner()).run("Profiling", profile_dataset, tasks, compiled=compiled))


def profile_dataset(data: Dataset, model: Model, values: Values, settings: FitSettings) -> Rows:
    free = settings.free_parameters(model, data.design)
    with closing(Searches(data, settings)) as searches:
        region = _Region(search := searches.of(model), values)
        sides = [
            (free[name], end) for name in search.profile_order(list(free)) for end in settings.range_of(free[name])
        ]
        ends = {side: region.limit(*side) for side in sides}
        ends = {side: region.limit(*side, end) for side, end in ends.items()}
    rows = []
    for name, parameter in free.items():
        low, high = (ends[parameter, bound] for bound in settings.range_of(parameter))
        rows.append(
            {"participant": data.participant, "condition": data.condition, "model": model.name, "parameter": name}
            | {"estimate": values[name], "low": min(low, values[name]), "high": high}
            | dict(
                zip(
                    ("open_low", "open_high"), np.equal((low, high), settings.range_of(parameter)).tolist(), strict=True
                )
            )
        )
    return rows


class _Region:
    """The 95% region of one fit, as far as it is known. Each profile builds on what the others found."""

    def __init__(self, search: Search, estimate: Values) -> None:
        self.search, self.bounds = search, search.profile_bounds()
        swaps = search.settings.swappable(search.model, search.data.design)
        self.pairs = [[search.names.index(name) for name in pair] for pair in swaps]
        point = search.point_of(estimate)
        self.points = self._ordered(np.vstack([point, search.nearby_optima(point)]).clip(*self.bounds))
        nll = search.score(self.points)
        self.best, self.excesses = float(nll[0]), nll - nll[0]

    def limit(self, parameter: Parameter, bound: float, known_end: float | None = None) -> float:
        """The end of the interval towards `bound`, sought again only if a point has been found beyond `known_end`."""
        index = self.search.names.index(parameter.name)
        distance = np.abs(self.points[:, index] - bound)
        furthest = np.where(self.excesses < DROP - AGREEMENT, distance, np.inf).argmin()
        if known_end is not None and abs(known_end - bound) <= distance[furthest]:
            return known_end
        value, level = float(self.points[furthest, index]), float(self.excesses[furthest])
        if parameter.whole:
            beyond = np.arange(value, bound, np.sign(bound - value) or 1) + np.sign(bound - value)
            return float([value, *(own for own in beyond if self._excess(index, own, True) < DROP)][-1])
        return interval_end(partial(self._excess, index), parameter, value, bound, level)

    def _excess(self, index: int, value: float, thorough: bool) -> float:
        lower, upper = bounds = self.bounds.copy()
        bounds[:, index] = value
        for smaller, larger in self.pairs:  # the smaller of an exchangeable pair stays the smaller
            lower[larger], upper[smaller] = max(lower[larger], lower[smaller]), min(upper[smaller], upper[larger])
        order = np.lexsort([self.excesses, np.abs(self.points[:, index] - value)])
        inside = self.points[order[self.excesses[order] < DROP + _NEARLY_INSIDE]]
        points, nll = self.search.refit(bounds, inside, thorough, self.best + DROP)
        self.points, self.excesses = (
            np.vstack([self.points, self._ordered(points)]),
            np.r_[self.excesses, nll - self.best],
        )
        return float(nll.min() - self.best)

    def _ordered(self, points: Floats) -> Floats:
        for pair in self.pairs:
            points[:, pair] = np.sort(points[:, pair], axis=1)
        return points
