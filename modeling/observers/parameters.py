"""The observers' parameters. Their limits are the widest ranges that the likelihood's tables and series cover."""

from dataclasses import replace

from modeling.core.parameter import Parameter, Range
from modeling.core.priors import Relative
from modeling.observers.design import NUMBERED, Design
from stimuli.trials import MAX_SET_SIZE

NEAR_ZERO = 1e-6  # stands in for a tau or sigma_d of zero
LEAST_PRECISION, MOST_PRECISION = 1e-3, 300.0
_PRECISE = "lognorm(1.5, scale=15)"


def _precision(name: str, plausible: Range) -> Parameter:
    return Parameter(
        name, LEAST_PRECISION, MOST_PRECISION, plausible=plausible, limits=(NEAR_ZERO, 2000), knee=0.05, prior=_PRECISE
    )


_MEANINGS = {
    "j_high": "the mean precision of memory for an item of the highest reliability",
    "j_low": "the mean precision for an item of low reliability",
    **{name: f"the mean precision at reliability level {level + 1}" for level, name in enumerate(NUMBERED)},
    "j_line": "the mean precision in the second display",
    "tau": "the scale of the variation in precision",
    "j_assumed": "the precision that the observer assumes",
    "j_assumed_line": "the precision that it assumes for the second display",
    "gamma": "the power of the true precision that it assumes",
    "sigma_d": "the SD of the decision noise",
    "criterion": "the evidence that it takes to answer “change”",
    "lapse": "the share of answers that are random",
    "alpha": "the power of set size by which precision falls from its value for one item",
    "guess": "the chance of answering “change” for an item that is not held",
}
PARAMETERS = {
    parameter.name: replace(parameter, meaning=_MEANINGS[parameter.name])
    for parameter in (
        _precision("j_high", (10, 50)),
        _precision("j_low", (1.5, 25)),
        *(_precision(name, (1.5, 50)) for name in NUMBERED),
        _precision("j_line", (6, 40)),
        Parameter("tau", 1e-3, 600, plausible=(4, 80), limits=(0, 2000), knee=0.5, prior=_PRECISE),
        _precision("j_assumed", (1, 20)),
        _precision("j_assumed_line", (1, 20)),
        Parameter("gamma", 0, 4, plausible=(0.3, 1.5), prior="norm(1, 0.8)"),
        Parameter("sigma_d", 1e-3, 20, plausible=(0.02, 1.5), limits=(0, 30), knee=0.05, prior=Relative(-1.2, 1.5)),
        Parameter("criterion", -10, 100, plausible=(-0.5, 3), limits=(-50, 150), knee=0.3, prior=Relative(0, 0.9)),
        Parameter(
            "lapse", 1e-4, 1, scale="linear", plausible=(0.005, 0.15), limits=(0, 1), knee=0.1, prior="beta(1, 9)"
        ),
        Parameter("alpha", 0, 3, plausible=(0.6, 1.4), limits=(-1, 5), knee=1, prior="norm(1, 0.6)"),
        Parameter("guess", 0, 1, plausible=(0.15, 0.7), prior="beta(2, 2)"),
    )
}
LIMIT = Parameter("k", 1, MAX_SET_SIZE, plausible=(2, 5), whole=True)


def limit_in(design: Design) -> dict[str, Parameter]:
    """An item limit up to the largest set size, since any higher one is the same. None if that is 1."""
    if (most := design.set_sizes[-1]) == 1:
        return {}
    return {LIMIT.name: replace(LIMIT, high=most, plausible=(min(2, most - 1), min(5, max(most - 1, 3), most)))}
