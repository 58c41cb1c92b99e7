"""Priors: each a distribution that is cut to its parameter's bounds, and that can be made wider or narrower.

A prior of `width` w has its density, on the parameter's own scale, raised to the power 1 / w². That multiplies the
SD of a normal prior by w, and leaves a uniform one as it is.
"""

import ast
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from modeling.core.arrays import Floats
from modeling.core.model import Gauge
from modeling.core.parameter import Parameter, Range
from participants.errors import InputError

REACH = 7.0  # in SDs of a normal distribution: how far into its tails a prior is followed
_NODES = 561
_IN_PLAUSIBLE_RANGE = 0.8


def distribution(prior: Any) -> Any:
    """A frozen SciPy distribution, from one or from its text. The text is parsed, and never run."""
    import scipy.stats  # slow to import

    if isinstance(prior, str):
        try:
            call: Any = ast.parse(prior.strip(), mode="eval").body
            family = getattr(scipy.stats, ast.unparse(call.func).removeprefix("scipy.").removeprefix("stats."))
            if not isinstance(family, scipy.stats.rv_continuous | scipy.stats.rv_discrete):
                raise TypeError
            named = {own.arg: float(ast.literal_eval(own.value)) for own in call.keywords}
            prior = family(*(float(ast.literal_eval(own)) for own in call.args), **named)
        except (SyntaxError, AttributeError, TypeError, ValueError, OverflowError, RecursionError):
            raise InputError(
                f"{prior!r} is not a distribution of scipy.stats with its numbers, such as beta(1, 9)."
            ) from None
    if not (hasattr(prior, "dist") and hasattr(prior, "ppf")) or np.shape(median := prior.ppf(0.5)) or np.isnan(median):
        raise InputError("A prior must be a valid frozen SciPy distribution, such as scipy.stats.beta(1, 9).")
    return prior


def text_of(prior: Any) -> str:
    if isinstance(prior, str | Relative):
        return str(prior)
    numbers = [
        *(f"{value:.6g}" for value in prior.args),
        *(f"{name}={value:.6g}" for name, value in prior.kwds.items()),
    ]
    return f"{prior.dist.name}({', '.join(numbers)})"


def default_prior(parameter: Parameter) -> Any:
    if parameter.prior is not None:
        return parameter.prior
    (low, high), on_log = parameter.plausible, parameter.scale == "log" and parameter.plausible[0] > 0
    if parameter.whole:
        return f"randint({parameter.low:g}, {parameter.high + 1:g})"
    if parameter.plausible == parameter.bounds:
        return f"loguniform({low:.6g}, {high:.6g})" if on_log else f"uniform({low:.6g}, {high - low:.6g})"
    sds = 2 * ndtri((1 + _IN_PLAUSIBLE_RANGE) / 2)
    if on_log:
        return f"lognorm({np.log(high / low) / sds:.3g}, scale={np.sqrt(low * high):.3g})"
    return f"norm({(low + high) / 2:.3g}, {(high - low) / sds:.3g})"


@dataclass(frozen=True)
class Relative:
    """Normal in a parameter's place on its gauge, and so the same in behaviour whatever the scale of that gauge."""

    mean: float
    sd: float

    def __str__(self) -> str:
        return f"relative({self.mean:g}, {self.sd:g})"

    def _ends(self, bounds: Range, gauge: Gauge, width: float) -> tuple[Floats, Floats]:
        low, high = ((gauge.place_of(np.array(end)) - self.mean) / (self.sd * width) for end in bounds)
        return low, high

    def log_density(self, values: Floats, bounds: Range, gauge: Gauge, width: float) -> Floats:
        (low, high), z = self._ends(bounds, gauge, width), (gauge.place_of(values) - self.mean) / (self.sd * width)
        low, high = np.where(low > 0, -high, low), np.where(low > 0, -low, high)  # the lower tail keeps its digits
        log_mass = log_ndtr(high) + np.log1p(-np.exp(log_ndtr(low) - log_ndtr(high)))
        return -(z**2) / 2 - np.log(np.sqrt(2 * np.pi) * self.sd * width * gauge.slope_at(values)) - log_mass

    def quantile(self, share: Floats, bounds: Range, gauge: Gauge) -> Floats:
        low, high = map(ndtr, self._ends(bounds, gauge, 1))
        return gauge.value_at(self.mean + self.sd * ndtri(low + share * (high - low)).clip(-REACH, REACH)).clip(*bounds)


class Tabulated:
    """Any distribution within bounds, as a map from a standard normal one."""

    def __init__(self, name: str, prior: Any, bounds: Range, on_log: bool) -> None:
        frozen, self.on_log = distribution(prior), on_log
        if not hasattr(frozen, "logpdf") or not hasattr(frozen.dist, "pdf"):
            raise InputError(f"{name} is not a whole number, so its prior must be a continuous distribution.")
        (below, top), (from_low, above) = frozen.cdf(bounds), frozen.sf(bounds)
        if not (mass := max(top - below, from_low - above)) > 1e-9:
            raise InputError(
                f"The prior of {name} has next to no mass between its bounds, {bounds[0]:g} and {bounds[1]:g}."
            )
        self.z = np.linspace(-REACH, REACH, _NODES)
        values = np.where(self.z < 0, frozen.ppf(below + mass * ndtr(self.z)), frozen.isf(above + mass * ndtr(-self.z)))
        self.x = self._scaled(np.maximum.accumulate(values.clip(*bounds)))
        self.nodes = np.union1d(self.x, np.linspace(self.x[0], self.x[-1], _NODES))
        logs = frozen.logpdf(np.exp(self.nodes) if on_log else self.nodes) + self.nodes * on_log
        self.nodes, self.logs = self.nodes[np.isfinite(logs)], logs[np.isfinite(logs)] - np.log(mass)

    def _scaled(self, values: Floats) -> Floats:
        return np.log(np.maximum(values, 1e-300)) if self.on_log else values

    def value_at(self, z: Floats) -> Floats:
        x = np.interp(z, self.z, self.x)
        return np.exp(x) if self.on_log else x

    def z_of(self, values: Floats) -> Floats:
        return np.interp(self._scaled(values), self.x, self.z)

    def log_density(self, values: Floats, width: float) -> Floats:
        x, heights = self._scaled(values), np.exp(self.logs / width**2)
        area = 1 if width == 1 else (heights[1:] + heights[:-1]) @ np.diff(self.nodes) / 2
        inside = (x >= self.x[0] - 1e-9) & (x <= self.x[-1] + 1e-9)
        return np.where(
            inside, np.interp(x, self.nodes, self.logs) / width**2 - np.log(area) - x * self.on_log, -np.inf
        )


class Counted:
    """The same for a whole number, each of which has the mass that would round to it."""

    def __init__(self, name: str, prior: Any, bounds: Range) -> None:
        self.values = np.arange(bounds[0], bounds[1] + 1)
        masses = np.diff(distribution(prior).cdf(np.r_[self.values - 0.5, bounds[1] + 0.5]))
        if not masses.sum() > 1e-9:
            raise InputError(
                f"The prior of {name} has next to no mass between its bounds, {bounds[0]:g} and {bounds[1]:g}."
            )
        self.masses = masses / masses.sum()

    def value_at(self, z: Floats) -> Floats:
        return self.values[np.searchsorted(self.masses.cumsum()[:-1], ndtr(z))]

    def z_of(self, values: Floats) -> Floats:
        return ndtri(np.interp(values, self.values, self.masses.cumsum() - self.masses / 2)).clip(-REACH, REACH)

    def log_density(self, values: Floats, width: float) -> Floats:
        masses = self.masses ** (1 / width**2)
        with np.errstate(divide="ignore"):
            return np.log(np.interp(values, self.values, masses / masses.sum()))


@lru_cache(maxsize=256)
def _tabled(name: str, prior: Any, bounds: Range, whole: bool, on_log: bool) -> Tabulated | Counted:
    return Counted(name, prior, bounds) if whole else Tabulated(name, prior, bounds, on_log)


def within(parameter: Parameter, prior: Any, bounds: Range) -> Relative | Tabulated | Counted:
    if isinstance(prior, Relative):
        return prior
    return _tabled(parameter.name, prior, bounds, parameter.whole, parameter.scale == "log" and bounds[0] > 0)
