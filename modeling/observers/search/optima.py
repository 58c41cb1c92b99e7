"""The search for an observer's optimum: many starts on a coarse grid, the best polished on finer ones."""

from collections.abc import Collection
from functools import cached_property
from itertools import count

import numpy as np

from modeling.core.arrays import Floats
from modeling.core.controls import ControlFit
from modeling.core.model import Values
from modeling.inference.search import AGREEMENT, RIVALRY, Optimum, Search
from modeling.observers.data import ChangeData
from modeling.observers.engine import layout
from modeling.observers.engine.descent import CONVERGED, JOINED, descend_all
from modeling.observers.engine.layout import COARSE, FINE, MEDIUM, PLACES, Resolution
from modeling.observers.engine.objective import Problem
from modeling.observers.engine.pooling import pooled
from modeling.observers.likelihood import coarse_grid, places_of, thetas_of
from modeling.observers.observer import Observer
from modeling.observers.parameters import NEAR_ZERO, PARAMETERS
from modeling.observers.search import hops, refits, starts
from modeling.observers.search.candidates import Candidates
from modeling.observers.search.controls import get_control_search
from modeling.observers.search.valleys import Valleys

# Sets of starts in a batch: more where they are cheaper.
_SETS_UNDER_V, _SETS_BY_RULE = 3, {"O": 6, "M": 12}
_MOST_BATCHES = 4  # for strong data, even if starts still disagree
# Data that are only this far ahead of a coin, in nats or in nats a trial, leave many shallow valleys.
_WEAK, _WEAK_BATCHES = (140, 0.025), 6
_NEAR_CHANCE = (25, 0.07)  # and the best of them lie at the extremes
_AT_CHANCE, _CHANCE_BATCHES = (25, 0.03), 9
# A held parameter cuts the ways between valleys. Few errors (in nats), or a fit that is mostly lapses, flatten them.
_DOUBTFUL_BATCHES, _FEW_ERRORS, _MOSTLY_LAPSES = 3, 400, 0.5
_GRID_ERROR = (0.7, 0.00035)  # of the coarse grid, in nats or in nats a trial
_GROUPING_ERROR = 2  # more, where it takes unlike trials for one group
_POLISHED = 3  # valleys
_POLISH, _FINE_POLISH = (60, 0.005), (15, 0.01)  # the most steps, and the nats that are worth another
_SETTLE = (12, 0.1)


class ObserverSearch(Search):
    """It starts from the optima of the model's relatives, which are therefore always found first.

    So its result never depends on which other models were asked for.
    """

    model: Observer
    data: ChangeData

    @cached_property
    def names(self) -> list[str]:
        return places_of(self.data.design.kinds)

    @cached_property
    def bounds(self) -> Floats:
        ranges = {parameter.name: np.array(self.settings.range_of(parameter)) for parameter in self.parameters}
        return thetas_of(ranges, self.data.design.kinds)

    def point_of(self, values: Values) -> Floats:
        return thetas_of(values, self.data.design.kinds)

    def problem(self, resolution: Resolution, bounds: Floats | None = None) -> Problem:
        if (key := (resolution, self.model.limit)) not in self.searches.shared:
            self.searches.shared[key] = pooled(self.data.arrays, resolution, self.model.holding)
        lower, upper = self.bounds if bounds is None else bounds
        return Problem(self.model.components(self.data.design), self.searches.shared[key], resolution, lower, upper)

    def _optimum_of(self, relative: Observer) -> Optimum:
        return self.searches.of(relative).optimum

    def _nested_starts(self) -> Floats:
        """The optima of the model's special cases, as points of its own parameter space."""
        design, starts = self.data.design, []
        for case in self.model.special_cases(design):
            starts.append(self.point_of(self.model.imitating(case, self.searches.of(case).optima(1)[0], design)))
        return np.reshape(starts, (-1, len(self.names)))

    def candidates(self, bounds: Floats | None = None) -> Candidates:
        coarse = self.problem(coarse_grid(self.data.n_trials), bounds)
        return Candidates(self.model, self.data.design, coarse, self.settings.seed)

    def _nats(self, limit: tuple[float, float]) -> float:
        return max(limit[0], limit[1] * self.data.n_trials)

    def _from_relatives(self, of: Candidates) -> list[Floats]:
        return [
            starts.borrowed(of, relative, self._optimum_of(relative).rivals[: 2 * self.settings.effort])
            for relative in self.model.list_relatives(self.data.design)
        ]

    def fit_control(self) -> ControlFit | None:
        takes_a_side = self.model.uses_uncertainty(self.data.design) is not None
        return get_control_search(self.model, self.searches).fit() if takes_a_side else None

    def _thoroughness(self, best: Floats, nll: float) -> tuple[int, bool]:
        """How many batches to scatter, however well starts agree, and whether to try the extremes too."""
        lead = self.data.n_trials * np.log(2) - nll
        held = any(self.settings.range_of(parameter) != parameter.bounds for parameter in self.parameters)
        if lead < self._nats(_WEAK):
            batches = _CHANCE_BATCHES if lead < self._nats(_AT_CHANCE) else _WEAK_BATCHES
            return batches, held or lead < self._nats(_NEAR_CHANCE)
        doubtful = held or nll < _FEW_ERRORS or best[layout.LAPSE] > _MOSTLY_LAPSES
        if self.model.inference == "P":  # its exponent trades against every precision, which leaves as many valleys
            return _WEAK_BATCHES, bool(doubtful)
        if doubtful:
            return _DOUBTFUL_BATCHES, True
        many_trials = coarse_grid(self.data.n_trials) != COARSE  # then the valleys are deep, and a miss is dear
        return _DOUBTFUL_BATCHES if many_trials else 1, False

    def _explore_valleys(self, known: list[Floats]) -> Valleys:
        """Descend on the coarse grid, in batches, for longer where the landscape is rugged."""
        of, medium, valleys, ridges_followed = self.candidates(), self.problem(MEDIUM), Valleys(len(self.names)), False
        usual_sets = _SETS_UNDER_V if self.model.follows_each_trial else _SETS_BY_RULE[self.model.rule]
        n_sets = self.settings.effort * usual_sets
        points = [*known, starts.scattered(of, 0, n_sets)]
        for batch in count(1):
            before = valleys.best_nll
            valleys.descend(of.problem, medium, np.vstack(points))
            earned, extreme = self._thoroughness(best := valleys.theta[0], valleys.best_nll)
            rugged = batch < earned or valleys.rugged()
            settled = ridges_followed and not rugged and valleys.best_nll > before - AGREEMENT
            if settled or batch >= max(earned, _MOST_BATCHES):
                break
            points = [hop(of, batch, best) for hop in (hops.middling, hops.precise, hops.rough_ridge)]
            if rugged:
                points += [starts.scattered(of, batch, n_sets), hops.swapped(of, batch, best)]
            if batch >= earned - 1 and not ridges_followed:
                points.append(hops.ridge_ends(of, best))
                ridges_followed = True
            if extreme:
                points += [hops.to_bounds(of, batch, best), hops.just_above_zero(of, batch, best)]
                points += [starts.extremes(of, batch, 3 * usual_sets // 2)]
        return valleys

    def _find(self) -> Optimum:
        medium, fine = self.problem(MEDIUM), self.problem(FINE)
        nested = self._nested_starts().clip(*self.bounds)
        valleys = self._explore_valleys([nested, *self._from_relatives(self.candidates())])
        rough = len(self.problem(coarse_grid(self.data.n_trials)).pool.groups) < len(medium.pool.groups)
        polished = valleys.within(self._nats(_GRID_ERROR) + rough * _GROUPING_ERROR)[: _POLISHED * self.settings.effort]
        nll, ending = descend_all(medium, polished, *_POLISH).T
        best = np.argmin(np.where(ending == JOINED, np.inf, nll))
        # A nested model's nll on the fine grid is known, so its optimum is scored again only if it could be the best.
        nested_nll = np.array([self._optimum_of(case).nll for case in self.model.special_cases(self.data.design)])
        finalists = np.vstack([polished[best], nested[nested_nll < nll[best] + self._nats(_GRID_ERROR)]])
        final_nll = descend_all(fine, finalists, 0, 0.0)[:, 0]
        if abs(final_nll[0] - nll[best]) > 2 * AGREEMENT:  # the grids disagree, so neither ranking is trusted
            finalists = np.vstack([polished, valleys.theta])
            order = np.argsort(descend_all(fine, finalists, 0, 0.0)[:, 0], kind="stable")
            finalists = np.vstack([finalists[order[:_POLISHED]], nested])
            descend_all(fine, finalists, *_FINE_POLISH)
            final_nll = descend_all(fine, finalists, 0, 0.0)[:, 0]
        theta, least = self._or_fixed_limit(finalists[np.argmin(final_nll)], float(final_nll.min()))
        counts = valleys.counts[: len(polished)]
        return Optimum(
            point=theta,
            nll=least,
            converged=bool(ending[best] == CONVERGED),
            n_starts=int(valleys.counts.sum()),
            n_agreed=int(counts[nll < nll[best] + AGREEMENT].sum()),
            rivals=self._rivals(valleys),
        )

    def _rivals(self, valleys: Valleys) -> Floats:
        return valleys.within(RIVALRY * self._nats(_GRID_ERROR) / _GRID_ERROR[0])

    @property
    def _reaches_fixed_limit(self) -> bool:
        """Whether tau may go past its lower bound to zero, as it may unless the user has set it."""
        return self.model.encoding == "V" and self.settings.range_of(PARAMETERS["tau"]) == PARAMETERS["tau"].bounds

    def _or_fixed_limit(self, theta: Floats, nll: float) -> tuple[Floats, float]:
        """The limit tau = 0, where even tau's default lower bound fits worse than fixed precision does."""
        if self._reaches_fixed_limit:
            fixed = self._optimum_of(self.model.special_cases(self.data.design)[0])
            if fixed.nll < nll - AGREEMENT / 2:
                return self.point_of(self.values_of(fixed.point) | {"tau": 0}), fixed.nll
        return theta, nll

    def settled(self, starts: Floats, held: Collection[str]) -> tuple[Floats, Floats]:
        problem = self.problem(coarse_grid(self.data.n_trials), bounds := self._holding(starts[0], held))
        return (points := starts.clip(*bounds)), descend_all(problem, points, *_SETTLE)[:, 0]

    def profile_order(self, names: list[str]) -> list[str]:
        """Decision noise goes first, since its profile runs the length of the main ridge."""
        return sorted(names, key=PLACES[layout.SIGMA_D].__ne__)

    def nearby_optima(self, estimate: Floats) -> Floats:
        nested = self._nested_starts()
        valleys = self._explore_valleys([np.vstack([estimate, nested]).clip(*self.bounds)])
        return np.vstack([self._rivals(valleys), nested])

    def profile_bounds(self) -> Floats:
        bounds = self.bounds.copy()
        if self._reaches_fixed_limit:
            bounds[0, layout.TAU] = NEAR_ZERO
        return bounds

    def score(self, points: Floats) -> Floats:
        return descend_all(self.problem(MEDIUM, self.profile_bounds()), points.copy(), 0, 0.0)[:, 0]

    def refit(self, bounds: Floats, inside: Floats, thorough: bool, goal: float) -> tuple[Floats, Floats]:
        return refits.refit(self.candidates(bounds), lambda grid: self.problem(grid, bounds), inside, thorough, goal)
