"""The control fits of signal detection, without which biased lapses or a moving criterion pass for an item limit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from modeling.core.arrays import Floats
from modeling.core.controls import LAPSE_BIAS, SET_SIZE_CRITERIA, ControlFit
from modeling.core.model import Model
from modeling.core.parameter import Parameter
from modeling.inference.search import Search, Searches
from modeling.observers.rivals.noiseless import Numbers, SignalDetection, Trials
from modeling.observers.rivals.overlays import BIAS, Overlay


@dataclass(frozen=True)
class _SetSizeCriteria(SignalDetection):
    """Signal detection with a criterion for each of `set_sizes`."""

    set_sizes: tuple[int, ...]

    name = "sdt_criteria"

    @property
    def declared(self) -> tuple[Parameter, ...]:  # type: ignore[override]
        *sensitivity, criterion = SignalDetection.declared
        return (*sensitivity, *(criterion.at(str(set_size)) for set_size in self.set_sizes))

    def probability(self, values: Numbers, trials: Trials) -> Floats:
        criteria = [values[f"criterion[{size}]"] * (trials.set_size == size) for size in self.set_sizes]
        return ndtr(self._mean(values, trials) - np.sum(criteria, axis=0))


class DetectionSearch(Search):
    """The general search, with a control fit for all-or-none changes. Graded ones have the observers' controls."""

    def fit_control(self) -> ControlFit | None:
        """Return the best by AIC of the model with each combination of nuisances.

        With all of them it often has a parameter for every rate, so that a limit would win just by being simpler.
        """
        design = self.data.design
        if design.period_deg is not None:
            return None
        nuisances = [LAPSE_BIAS]
        candidates: list[Model] = [Overlay(self.model, (BIAS,))]
        if len(design.set_sizes) > 1:
            nuisances.append(SET_SIZE_CRITERIA)
            free_criteria = _SetSizeCriteria(design.set_sizes)
            candidates += [free_criteria, Overlay(free_criteria, (BIAS,))]
        # sdt and sdt_fixed share these searches. As for the observers, the user's settings do not restrict a nuisance.
        settings = self.settings.only_of(("d_prime", "alpha"))
        searches = self.searches.shared.setdefault(DetectionSearch, Searches(self.data, settings))
        fits = [(searches.of(model).optimum.nll, len(settings.free_parameters(model, design))) for model in candidates]
        nll, parameter_count = min(fits, key=sum)
        return ControlFit(tuple(nuisances), nll, parameter_count, nll, parameter_count)
