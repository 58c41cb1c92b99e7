"""Where an observer's criterion must lie for it to favour neither answer. Its default prior is centred there."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import ndtri

from modeling.core.model import Model
from modeling.core.priors import Relative, default_prior, within
from modeling.observers.data import ChangeData
from modeling.observers.design import Design
from participants.layouts import ONE_CONDITION

_PEOPLE, _TRIALS = 128, 40
_PLACES, _HALVINGS = (-2.0, 5.0), 6


def neutral_place(model: Model, design: Design) -> float:
    """On the criterion's gauge: the place at which half of the prior's people say "change" more often than not."""
    return _neutral_place(model, replace(design, condition=ONE_CONDITION, change_rate=0.5))


@cache
def _neutral_place(model: Model, design: Design) -> float:
    from scipy.stats import qmc  # slow to import

    parameters, data = model.parameters(design), ChangeData.drawn(design, _TRIALS, np.random.default_rng(0))
    priors = {name: within(own, default_prior(own), own.bounds) for name, own in parameters.items()}
    shares = dict(zip(priors, qmc.Sobol(len(priors), seed=0).random(_PEOPLE).T, strict=True))
    people = {
        name: np.ones(_PEOPLE) if isinstance(prior, Relative) else prior.value_at(ndtri(shares[name]))
        for name, prior in priors.items()
    }
    says_change = model.likelihood(replace(data, response=np.ones(_TRIALS))).approximations()[0]
    gauges, (low, high) = model.gauges(people, design), _PLACES
    for _ in range(_HALVINGS):
        for name, prior in priors.items():
            if isinstance(prior, Relative):
                tried = replace(prior, mean=(low + high) / 2) if name == "criterion" else prior
                people[name] = tried.quantile(shares[name], parameters[name].bounds, gauges[name])
        rates = says_change.terms(np.column_stack(list(people.values()))) @ says_change.counts / _TRIALS
        low, high = ((low + high) / 2, high) if np.median(rates) > 0.5 else (low, (low + high) / 2)
    return (low + high) / 2
