"""An observer, as its three parts: its parameters, and how it relates to the others."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from modeling.core.arrays import Floats, Integers
from modeling.core.likelihood import Likelihood
from modeling.core.model import Gauge, Model, Values
from modeling.core.parameter import Parameter
from modeling.core.settings import FitSettings
from modeling.observers import simulator
from modeling.observers.data import ChangeData
from modeling.observers.design import NUMBERED, WHOLE, Design
from modeling.observers.engine import layout
from modeling.observers.engine.layout import FINE, MEDIUM, Components, Resolution
from modeling.observers.engine.mixtures import AtRandom, Holding
from modeling.observers.likelihood import PooledLikelihood, Setting, probabilities, thetas_of
from modeling.observers.neutral_criterion import neutral_place
from modeling.observers.parameters import PARAMETERS
from modeling.observers.plausible import plausible_values

_ENCODINGS = {"V": "Variable", "F": "Fixed"}
_INFERENCES = {"V": "Variable", "F": "Fixed", "L": "Limited", "S": "Same", "P": "Power"}
_KEY = (
    "A model's three letters give its encoding (Variable or Fixed precision), the precision that it assumes "
    "(Variable, Fixed, Limited to one value a shape, or the Same for all), and its rule (Optimal or Max)."
)
_POWER_KEY = (
    "Under P it assumes j_assumed times the true precision to the power gamma: at 0 it ignores its uncertainty, "
    "and at 1 it uses it in full."
)
_RULES = {"O": "Optimal", "M": "Max"}


@dataclass(frozen=True)
class Observer(Model):
    """How it encodes items, what it assumes of that encoding, and how it decides."""

    encoding: str
    inference: str
    rule: str
    limit: int = 0  # the most items that it holds, where it stands for one value of k; 0 for no limit
    resolution: Resolution = field(default=FINE, repr=False)
    nickname: str = field(default="", compare=False, repr=False)
    reference: bool = field(default=False, compare=False, repr=False)

    task, compiled, has_confidence = ChangeData, True, True
    declared = tuple(PARAMETERS.values())

    @property
    def source(self) -> str:  # type: ignore[override]
        return "after Yoo, Acerbi & Ma (2021)" if self.inference == "P" else "Yoo, Acerbi & Ma (2021)"

    @property
    def key(self) -> tuple[str, ...]:  # type: ignore[override]
        return (_KEY, _POWER_KEY) if self.inference == "P" else (_KEY,)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.encoding + self.inference + self.rule + (f"+K{self.limit}" if self.limit else "")

    @property
    def uses_distance(self) -> bool:
        """Whether the evidence is the measured change itself."""
        return self.inference == "S" and self.rule == "M"

    @property
    def follows_each_trial(self) -> bool:
        """Whether what it assumes depends on each trial's own precisions."""
        return self.encoding == "V" and self.inference in "VP"

    def components(self, design: Design) -> Components:
        kinds = {"V": layout.VARIABLE, "F": layout.FIXED, "L": layout.LIMITED, "S": layout.SAME, "P": layout.POWER}
        inference = layout.DISTANCE if self.uses_distance else kinds[self.inference]
        return Components(self.encoding == "V", inference, self.rule == "M", design.line)

    @property
    def holding(self) -> Holding | None:
        return AtRandom(self.limit) if self.limit else None

    def is_usual(self, design: Design) -> bool:
        return self.inference != "P"

    def why_not(self, design: Design) -> str:
        return "" if design.period_deg else "the size of each change is needed, in a column change_deg"

    @property
    def listed(self) -> tuple[str, ...]:
        return tuple(name for name in layout.PLACES if name != "guess" and (name != "gamma" or self.inference == "P"))

    def _is_flat(self, design: Design) -> bool:
        """Whether every precision is one and the same, so that a power of it is only another constant."""
        return self.encoding == "F" and not (design.means_differ or design.line)

    def parameters(self, design: Design) -> dict[str, Parameter]:
        absent = {
            **{name: name not in design.levels for name in ("j_high", "j_low", *NUMBERED)},
            "j_line": not design.line,
            "tau": self.encoding != "V",
            "j_assumed": self.inference not in "LSP" or self.uses_distance,
            "j_assumed_line": self.inference != "L" or not design.line,
            "gamma": self.inference != "P" or self._is_flat(design),
            "alpha": len(design.set_sizes) == 1,
            "guess": not self.limit or design.probe == WHOLE,
        }
        return {name: parameter for name, parameter in PARAMETERS.items() if not absent.get(name)}

    def values_from(self, params: Mapping[str, Any], design: Design) -> Values:
        """The exponents also apply to trials of one kind, taken from a study that has several."""
        exponents = [name for name in ("alpha", "gamma") if name in self.listed and pd.notna(params.get(name))]
        return super().values_from(params, design) | {
            name: PARAMETERS[name].checked(params[name]) for name in exponents
        }

    @property
    def _held(self) -> Values:
        return {"k": self.limit} if self.limit else {}

    def plausible(self, data: ChangeData, rng: np.random.Generator, given: Mapping[str, float]) -> Values:
        values = plausible_values(
            self.components(data.design), list(self.parameters(data.design)), data, rng, {**given, **self._held}
        )
        return FitSettings(fixed=given).ordered(self, data.design, values)

    def gauges(self, values: Mapping[str, Floats], design: Design) -> dict[str, Gauge]:
        """The criterion and its noise are measured against the range of the evidence."""
        from modeling.observers.engine.coordinates import evidence_frames  # loads Numba

        origin, unit = evidence_frames(self.components(design), thetas_of(values, design.kinds))
        neutral = partial(neutral_place, Observer(self.encoding, self.inference, self.rule), design)
        return {"criterion": Gauge(origin, unit, neutral=neutral), "sigma_d": Gauge(0 * origin, unit, is_spread=True)}

    def in_series(self, design: Design) -> tuple[tuple[str, str], ...]:
        return ((design.levels[-1], "j_line"), ("j_assumed", "j_assumed_line"))

    def exponents(self, design: Design) -> dict[str, tuple[str, tuple[str, ...]]]:
        return {"alpha": ("set_size", (*design.levels, *["j_line"] * design.line))}

    def _setting(self, design: Design, names: list[str]) -> Setting:
        def inputs(points: Floats, _: Integers) -> tuple[Floats, Floats]:
            thetas = thetas_of(dict(zip(names, points.T, strict=True)), design.kinds)
            return thetas[:, None], np.empty((len(points), 1, 0))

        return Setting(self.components(design), inputs, self.holding)

    def predict(self, values: Values, data: ChangeData, *, quick: bool = False) -> Floats:
        point, grid = np.array(list(values.values())), MEDIUM if quick else self.resolution
        return probabilities(self._setting(data.design, list(values)), point, data.arrays, grid)

    def simulate(self, values: Values, data: ChangeData, rng: np.random.Generator) -> Floats:
        return self.decisions(values, data, rng)[0]

    def decisions(self, values: Values, data: ChangeData, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return simulator.decisions(self.components(data.design), {"gamma": 0, **values} | self._held, data.arrays, rng)

    def likelihood(self, data: ChangeData) -> Likelihood:
        return PooledLikelihood(
            self._setting(data.design, list(self.parameters(data.design))), data.arrays, self.resolution
        )

    def own_search(self) -> type[Any]:
        from modeling.observers.search.optima import ObserverSearch  # loads Numba

        return ObserverSearch

    def families(self) -> dict[str, str]:
        named = {
            "encoding": _ENCODINGS[self.encoding],
            "inference": _INFERENCES[self.inference],
            "rule": _RULES[self.rule],
        }
        return named | (
            {} if self.inference == "P" else {"match": "Matched" if self.encoding == self.inference else "Mismatched"}
        )

    def implied_families(self) -> dict[str, str]:
        return {**super().implied_families(), "limit": "No limit"}

    def uses_uncertainty(self, design: Design) -> bool | None:
        """Where all items of a display have one mean precision, knowing it is the same as assuming one."""
        return (
            None if self.inference == "P" else self.inference == "V" or (self.inference == "F" and design.means_differ)
        )

    def canonical(self, design: Design) -> Observer:
        inference, rule, limit = self.inference, self.rule, self.limit * (self.limit < design.set_sizes[-1])
        if inference == "P" and self._is_flat(design):
            inference = "L"
        if (design.compares_one_item or limit == 1) and inference != "S":
            rule = "O"
        if not design.line and inference == "L" and rule == "O":
            inference = "S"
        return replace(self, inference=inference, rule=rule, limit=limit)

    def special_cases(self, design: Design) -> tuple[Observer, ...]:
        """With fixed precision first, where that is one."""
        cases = []
        if self.encoding == "V":
            cases.append(replace(self, encoding="F", inference="F" if self.inference == "V" else self.inference))
        if design.line and self.inference == "L" and self.rule == "O":
            cases.append(replace(self, inference="S"))
        if self.inference == "P" and not self._is_flat(design):
            cases.append(replace(self, inference=self.encoding))
            if self.rule == "O" or not design.line:  # under M, S has a rule of its own
                cases.append(replace(self, inference="S" if self.rule == "O" else "L"))
        return tuple(cases)

    def list_relatives(self, design: Design) -> list[Observer]:
        """Return the distinct observers whose optima serve as starts: with fixed precision, and with the max rule."""
        relatives = [self.special_cases(design)[0]] if self.encoding == "V" else []
        if self.rule == "O":
            relatives.append(replace(self, rule="M"))
        return [relative for relative in relatives if relative.canonical(design) != self]

    def imitating(self, case: Model, values: Values, design: Design) -> Values:
        assumed = values.get("j_assumed")
        lacking = {"j_assumed": 1.0, "gamma": 1.0} if assumed is None else {"j_assumed_line": assumed, "gamma": 0.0}
        return {
            name: value for name, value in ({"tau": 0.0} | lacking).items() if name in self.parameters(design)
        } | values

    def exchangeable(self, design: Design) -> tuple[tuple[str, str], ...]:
        pairs = {
            (design.levels[0], "j_line"): design.reliabilities == 1,
            ("j_assumed", "j_assumed_line"): self.inference == "L",
        }
        return tuple(pair for pair, swaps in pairs.items() if swaps and design.line)
