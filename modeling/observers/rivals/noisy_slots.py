"""Slots that hold noisy memories, with the optimal rule, and no decision noise or lapses."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from modeling.core.arrays import Floats, Integers
from modeling.core.likelihood import Likelihood
from modeling.core.model import Gauge, Model, Values
from modeling.core.parameter import Parameter
from modeling.observers.data import ChangeData
from modeling.observers.design import WHOLE, Design
from modeling.observers.engine.layout import BLOCK, FINE, MEDIUM, SET_SIZE
from modeling.observers.engine.mixtures import AtRandom, InChunks
from modeling.observers.likelihood import PooledLikelihood, Setting, probabilities, thetas_of
from modeling.observers.observer import Observer
from modeling.observers.parameters import LIMIT, PARAMETERS, limit_in
from modeling.observers.rivals.limits import LIMITED, Limited
from modeling.observers.simulator import turns
from modeling.observers.von_mises import concentration, item_evidence

_OPTIMAL = Observer("F", "F", "O")
_CHUNK, _TOTAL = (
    replace(PARAMETERS["j_high"], name=name, plausible=span)
    for name, span in (("j_chunk", (2, 15)), ("j_total", (8, 50)))
)
_CRITERION = replace(PARAMETERS["criterion"], plausible=(-0.3, 0.8))


@dataclass(frozen=True)
class NoisySlots(Limited):
    averaging: bool  # k chunks of one precision are dealt out; or else one total is shared equally by k items

    source = "Keshvari, van den Berg & Ma (2013)"

    @property
    def name(self) -> str:  # type: ignore[override]
        return "slots_averaging" if self.averaging else "slots_resources"

    @property
    def key(self) -> tuple[str, ...]:  # type: ignore[override]
        what = (
            "deals k chunks of one precision among the items"
            if self.averaging
            else "shares one precision among k items at most"
        )
        return (f"{self} {what}.",)

    @property
    def declared(self) -> tuple[Parameter, ...]:  # type: ignore[override]
        return *self.at(1).declared, LIMIT

    def at(self, k: int) -> Model:
        return _AtLimit(self.averaging, k)

    def limits(self, design: Design) -> dict[str, Parameter]:
        """Chunks beyond the set size still add precision."""
        return {LIMIT.name: LIMIT} if self.averaging and design.set_sizes != (1,) else limit_in(design)

    def families(self) -> dict[str, str]:
        return _OPTIMAL.families() | LIMITED


@dataclass(frozen=True)
class _AtLimit(Model):
    averaging: bool
    k: int

    task = ChangeData

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{NoisySlots(self.averaging)}{self.k}"

    @property
    def declared(self) -> tuple[Parameter, ...]:  # type: ignore[override]
        return _CHUNK if self.averaging else _TOTAL, _CRITERION, PARAMETERS["guess"]

    def why_not(self, design: Design) -> str:
        alike = design.reliabilities == 1 and not design.line
        return _OPTIMAL.why_not(design) or ("" if alike else "all items of both displays must be equally reliable")

    def parameters(self, design: Design) -> dict[str, Parameter]:
        return {own.name: own for own in self.declared[: 2 if design.probe == WHOLE else 3]}

    def _precisions(self, j: Floats, set_size: Integers) -> tuple[Floats, Floats]:
        """Of the items that are held with the fewest chunks, and with one more."""
        if not self.averaging:
            return j / np.minimum(set_size, self.k), j / np.minimum(set_size, self.k)
        fewest = np.maximum(self.k // set_size, 1)
        return j * fewest, j * (fewest + 1)

    def gauges(self, values: Mapping[str, Floats], design: Design) -> dict[str, Gauge]:
        j = self._precisions(values[self.declared[0].name], np.array(design.set_sizes[-1]))[0]
        return {"criterion": _OPTIMAL.gauges({"j_high": j}, Design(reliabilities=1))["criterion"]}

    def _setting(self, names: list[str]) -> Setting:
        def inputs(points: Floats, groups: Integers) -> tuple[Floats, Floats]:
            values = dict(zip(names, points.T[..., None], strict=True))
            sizes = groups[np.unique(groups[:, BLOCK], return_index=True)[1], SET_SIZE]
            low, high = self._precisions(values[self.declared[0].name], sizes)
            thetas = thetas_of(
                values | {"j_low": low, "j_high": high, "sigma_d": 0.0, "lapse": 0.0}, ("j_low", "j_high")
            )
            return thetas, np.empty((*thetas.shape[:2], 0))

        return Setting(_OPTIMAL.components(Design()), inputs, InChunks(self.k) if self.averaging else AtRandom(self.k))

    def predict(self, values: Values, data: ChangeData, *, quick: bool = False) -> Floats:
        return probabilities(
            self._setting(list(values)), np.array(list(values.values())), data.arrays, MEDIUM if quick else FINE
        )

    def likelihood(self, data: ChangeData) -> Likelihood:
        return PooledLikelihood(self._setting(list(self.parameters(data.design))), data.arrays, FINE)

    def simulate(self, values: Values, data: ChangeData, rng: np.random.Generator) -> Floats:
        """Arrays are trials x items, with the changed or probed item first."""
        set_size, place = data.arrays.set_size[:, None], np.arange(data.design.set_sizes[-1])
        turn = turns(data.arrays.set_size, len(place), rng)
        if self.averaging:
            precision = values["j_chunk"] * (self.k // set_size + (turn < self.k % set_size))
        else:
            precision = values["j_total"] / np.minimum(set_size, self.k) * (turn < self.k)
        compared = (place < data.arrays.counts.sum(axis=1, keepdims=True)) & (precision > 0)
        kappa = concentration(precision)
        measured = (place == 0) * data.arrays.change[:, None] + rng.vonmises(0, kappa) - rng.vonmises(0, kappa)
        evidence = np.where(compared, item_evidence(kappa, kappa, measured), -np.inf)
        said = logsumexp(evidence, axis=1) - np.log(np.maximum(compared.sum(axis=1), 1)) > values["criterion"]
        return np.where(compared.any(axis=1), said, rng.random(data.n_trials) < values.get("guess", 0.5)).astype(float)
