"""The scale on which a parameter is normal across people."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from modeling.core.arrays import Floats
from modeling.core.parameter import Parameter

_TINY = 1e-9


@dataclass(frozen=True)
class Scale:
    """`logit` for a probability, `log` for any other that cannot be negative, and otherwise `linear`."""

    name: str

    @classmethod
    def of(cls, parameter: Parameter, low: float, high: float) -> "Scale":
        if parameter.whole or low < 0:
            return cls("linear")
        return cls("logit" if high <= 1 and parameter.high <= 1 and parameter.scale == "linear" else "log")

    def scaled(self, values: Floats) -> Floats:
        if self.name == "linear":
            return values
        return logit(values.clip(_TINY, 1 - _TINY)) if self.name == "logit" else np.log(np.maximum(values, _TINY))

    def natural(self, scaled: Floats) -> Floats:
        return {"linear": np.asarray, "log": np.exp, "logit": expit}[self.name](scaled)

    def log_slope(self, scaled: Floats) -> Floats:
        """Of the natural value against the scaled one."""
        if self.name == "logit":
            return -np.logaddexp(0, scaled) - np.logaddexp(0, -scaled)
        return scaled * (self.name == "log")

    def normal(self, mean: float, sd: float) -> str:
        """The text of a prior that is normal on this scale."""
        return {
            "linear": f"norm({mean:.6g}, {sd:.6g})",
            "log": f"lognorm({sd:.6g}, scale={np.exp(mean):.6g})",
            "logit": f"johnsonsb({-mean / sd:.6g}, {1 / sd:.6g})",
        }[self.name]
