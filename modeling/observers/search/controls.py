"""The search for an observer's control fit, with an item limit, biased lapses and a criterion for each set size.

The optimum is that of `MODEL+K+bias` with `criterion ~ C(set_size)`. It is found at a fraction of the cost, because the
engine optimises the nuisance parameters itself, and each item limit starts from optima that are already known.
"""

from dataclasses import replace

import numpy as np

from modeling.core.arrays import Floats
from modeling.core.controls import ITEM_LIMIT, LAPSE_BIAS, SET_SIZE_CRITERIA, ControlFit
from modeling.inference.search import RIVALRY, Searches
from modeling.observers.data import ChangeData
from modeling.observers.engine.descent import JOINED, descend_all
from modeling.observers.engine.layout import CRITERION, FINE, MEDIUM, Resolution
from modeling.observers.engine.objective import Problem
from modeling.observers.engine.pooling import pooled
from modeling.observers.likelihood import coarse_grid, places_of, thetas_of
from modeling.observers.observer import Observer
from modeling.observers.search import starts
from modeling.observers.search.candidates import Candidates
from modeling.observers.search.valleys import Valleys

NO_LIMIT = 0  # as in Observer.limit
# A user's `--fix lapse=0` would leave a nuisance uncontrolled, so these keep their default bounds.
_NUISANCE_PARAMETERS = ("lapse", "criterion", "guess")
_WARM_START_COUNT = 2  # optima taken from each related fit
_RANDOM_START_COUNT = 4
# The likelihood falls steeply below the true item limit, so the scan stops this many nats behind the best.
_MAX_NLL_DEFICIT = 2 * RIVALRY
_REFINEMENT_MARGIN = 1.0  # nats; refinement on a finer grid rarely gains more
_REFINEMENT = (30, 0.01)  # maximum iterations, and tolerance in nats


def get_control_search(model: Observer, searches: Searches) -> "ControlSearch":
    """Return the control search of `model`, which models that are identical in this design share."""
    key = (ControlSearch, model.canonical(searches.data.design))
    if key not in searches.shared:
        searches.shared[key] = ControlSearch(key[1], searches)
    return searches.shared[key]


class ControlSearch:
    """Points are the engine's parameter vectors, followed by the lapse bias and the later set sizes' criteria."""

    data: ChangeData

    def __init__(self, model: Observer, searches: Searches) -> None:
        self.model = model
        self.searches = searches
        self.data = searches.data  # type: ignore[assignment]
        self.design = self.data.design
        self.settings = searches.settings.only_of(
            [parameter.name for parameter in model.declared if parameter.name not in _NUISANCE_PARAMETERS]
        )
        self.core_count = len(places_of(self.design.kinds))
        self.nuisance_count = len(self.design.set_sizes)
        self._optima: dict[int, Valleys] = {}
        self._refined_nlls: dict[int, float] = {}

    def fit(self) -> ControlFit:
        """Scan the item limit downwards from no limit, and refine the best optima."""
        largest_set_size = self.design.set_sizes[-1]
        nll_by_limit: dict[int, float] = {}
        for limit in (NO_LIMIT, *range(largest_set_size - 1, 0, -1)):
            nll_by_limit[limit] = self._find_optima(limit).best_nll
            if nll_by_limit[limit] > min(nll_by_limit.values()) + _MAX_NLL_DEFICIT:
                break
        cutoff = min(nll_by_limit.values()) + _REFINEMENT_MARGIN
        # The plain fit is a special case, so grid error must not leave the control behind it.
        no_limit_nll = min(self._refine(NO_LIMIT), self.searches.of(self.model).optimum.nll)
        limited_nlls = [self._refine(limit) for limit, nll in nll_by_limit.items() if limit and nll <= cutoff]

        nuisances = [ITEM_LIMIT, LAPSE_BIAS] if largest_set_size > 1 else [LAPSE_BIAS]
        if len(self.design.set_sizes) > 1:
            nuisances.append(SET_SIZE_CRITERIA)
        no_limit_count = self._count_parameters(NO_LIMIT)
        parameter_count = self._count_parameters(1) + 1 if ITEM_LIMIT in nuisances else no_limit_count
        nll = min([no_limit_nll, *limited_nlls])
        return ControlFit(tuple(nuisances), nll, parameter_count, no_limit_nll, no_limit_count)

    def _count_parameters(self, limit: int) -> int:
        return len(self.settings.free_parameters(replace(self.model, limit=limit), self.design)) + self.nuisance_count

    def _make_core_problem(self, limit: int, resolution: Resolution) -> Problem:
        model = replace(self.model, limit=limit)
        # ObserverSearch caches the same pool under (resolution, limit), unless it must be split by set size.
        by_set_size = bool(limit) and self.nuisance_count > 1
        key = (resolution, limit, SET_SIZE_CRITERIA) if by_set_size else (resolution, limit)
        if key not in self.searches.shared:
            self.searches.shared[key] = pooled(self.data.arrays, resolution, model.holding, by_set_size=by_set_size)
        parameters = model.parameters(self.design)
        ranges = {name: np.array(self.settings.range_of(parameter)) for name, parameter in parameters.items()}
        lower, upper = thetas_of(ranges, self.design.kinds)
        return Problem(model.components(self.design), self.searches.shared[key], resolution, lower, upper)

    def _add_nuisances(self, problem: Problem) -> Problem:
        lower, upper = self._extend_points(np.array([problem.lower, problem.upper]))
        lower[self.core_count] = 0.0
        upper[self.core_count] = 1.0
        return problem._replace(lower=lower, upper=upper, nuisance_count=self.nuisance_count)

    def _extend_points(self, core_points: Floats) -> Floats:
        """Append an unbiased lapse, and the shared criterion for each later set size."""
        criteria = np.repeat(core_points[:, [CRITERION]], self.nuisance_count - 1, axis=1)
        return np.column_stack([core_points, np.full(len(core_points), 0.5), criteria])

    def _find_optima(self, limit: int) -> Valleys:
        if limit not in self._optima:
            core_problem = self._make_core_problem(limit, coarse_grid(self.data.n_trials))
            coarse = self._add_nuisances(core_problem)
            medium = self._add_nuisances(self._make_core_problem(limit, MEDIUM))
            candidates = Candidates(replace(self.model, limit=limit), self.design, core_problem, self.settings.seed)
            start_points = self._generate_starts(limit, candidates).clip(coarse.lower, coarse.upper)
            optima = Valleys(len(coarse.lower))
            optima.descend(coarse, medium, start_points)
            self._optima[limit] = optima
        return self._optima[limit]

    def _generate_starts(self, limit: int, candidates: Candidates) -> Floats:
        """Return starts from the next higher limit, from related models at this limit, and at random."""
        if limit == NO_LIMIT:
            plain = self.searches.of(self.model).optimum
            start_sets = [self._extend_points(np.vstack([plain.point, plain.rivals[1 : _WARM_START_COUNT + 1]]))]
        else:
            higher_limit = (limit + 1) % self.design.set_sizes[-1]
            start_sets = [self._find_optima(higher_limit).within(RIVALRY)[:_WARM_START_COUNT]]
        for relative in self.model.list_relatives(self.design):
            optimum = get_control_search(relative, self.searches)._find_optima(limit).theta[:1]
            core_start = starts.borrowed(candidates, relative, optimum[:, : self.core_count])
            start_sets.append(self._extend_points(core_start))
        random_starts = starts.scattered(candidates, 0, _RANDOM_START_COUNT * self.settings.effort)
        return np.vstack([*start_sets, self._extend_points(random_starts)])

    def _refine(self, limit: int) -> float:
        """Return the nll on the fine grid, after a descent on the medium grid from the best optima at `limit`."""
        if limit not in self._refined_nlls:
            points = self._find_optima(limit).within(_REFINEMENT_MARGIN)[:_WARM_START_COUNT]
            medium = self._add_nuisances(self._make_core_problem(limit, MEDIUM))
            nll, endings = descend_all(medium, points, *_REFINEMENT).T
            best = np.argmin(np.where(endings == JOINED, np.inf, nll))
            fine = self._add_nuisances(self._make_core_problem(limit, FINE))
            self._refined_nlls[limit] = float(descend_all(fine, points[best : best + 1], 0, 0.0)[0, 0])
        return self._refined_nlls[limit]
