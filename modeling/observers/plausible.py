"""Parameters like those of real people, for simulated observers."""

from collections.abc import Mapping

import numpy as np

from modeling.core.model import Values
from modeling.observers.data import ChangeData
from modeling.observers.engine.layout import PLACES, Components
from modeling.observers.parameters import PARAMETERS
from modeling.observers.simulator import decision_variable

# These four make sense only beside the others, so they are drawn as shares. docs/models.md lists them.
_SHARES = {
    "j_low": (0.15, 0.5),  # of j_high; more levels are evenly spaced in the log, between the two
    "tau": (0.4, 1.6),  # of j_high
    "sigma_d": (0.03, 0.3),  # of the decision variable's interquartile range
    "criterion": (0.5, 0.68),  # the share of decisions that are "no change"
}
_OF_RIVALS = ("gamma", "guess")
_SAMPLE = 600


def plausible_values(
    observer: Components, names: list[str], data: ChangeData, rng: np.random.Generator, given: Mapping[str, float]
) -> Values:
    """Log-uniform draws, with precisions as at the median set size, and a criterion that these trials straddle."""
    spans, levels = {name: _SHARES.get(name, PARAMETERS[name].plausible) for name in PLACES}, data.design.levels
    drawn = [name for name in spans if name in names or name not in _OF_RIVALS]
    draw = dict.fromkeys(_OF_RIVALS, 0.0) | {name: float(np.exp(rng.uniform(*np.log(spans[name])))) for name in drawn}
    alpha = given.get("alpha", draw["alpha"]) if "alpha" in names else 0.0
    at_one = min(float(np.median(data.design.set_sizes)), given.get("k", np.inf)) ** alpha
    values = draw | {
        **dict(
            zip(levels[::-1], at_one * draw["j_high"] * draw["j_low"] ** np.linspace(0, 1, len(levels)), strict=True)
        ),
        "j_line": at_one * draw["j_line"],
        "tau": draw["j_high"] * draw["tau"],
        "sigma_d": 0.0,
        "j_assumed": draw["j_assumed"] ** (1 - draw["gamma"]),
    }
    values = {name: given.get(name, float(min(values[name], PARAMETERS[name].high))) for name in names}
    variable = decision_variable(
        observer, {**given, **values}, data.take(rng.integers(data.n_trials, size=_SAMPLE)).arrays, rng
    )
    lower, upper, criterion = np.nanquantile(variable, [0.25, 0.75, draw["criterion"]])
    for name, value in (("sigma_d", (upper - lower) * draw["sigma_d"]), ("criterion", criterion)):
        values[name] = given.get(name, float(np.clip(value, *PARAMETERS[name].bounds)))
    return values
