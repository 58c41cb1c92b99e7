"""Which parameters a design can inform, from what its trials would tell about a plausible participant."""

import numpy as np

from modeling.core.dataset import Dataset
from modeling.core.model import Model
from modeling.core.settings import FitSettings
from modeling.inference.search import generator_for

_PEOPLE = 5
_NUDGE = 0.01  # in search coordinates, where 1 is a factor of e for a precision
_VAGUE = 100.0  # an SD that stands for knowing nothing
LOOSE, UNINFORMED = 1.0, 15.0  # standard errors in those coordinates


def standard_errors(model: Model, data: Dataset, settings: FitSettings) -> dict[str, float]:
    """By Fisher's information, of each free and continuous parameter: the median over some people."""
    free = {name: own for name, own in settings.free_parameters(model, data.design).items() if not own.whole}
    errors = []
    for person in range(_PEOPLE if free else 0):
        values = model.plausible(data, generator_for(model, settings.seed, person), settings.fixed)
        p, slopes = model.predict(values, data, quick=True).clip(1e-6, 1 - 1e-6), []
        for name, parameter in free.items():
            at = parameter.to_coordinate(values[name]) + np.array([_NUDGE, -_NUDGE])
            above, below = (
                model.predict(values | {name: float(value)}, data, quick=True)
                for value in np.clip(parameter.from_coordinate(at), *parameter.limits)
            )
            slopes.append((above - below) / (2 * _NUDGE * np.sqrt(p * (1 - p))))
        information = np.array(slopes) @ np.transpose(slopes) + np.eye(len(free)) / _VAGUE**2
        errors.append(np.sqrt(np.diag(np.linalg.inv(information))))
    return dict(zip(free, np.median(errors, axis=0).tolist(), strict=True)) if free else {}
