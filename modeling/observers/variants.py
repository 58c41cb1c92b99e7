"""A lab's own variant of a built-in observer, which runs on the compiled engine."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from modeling.core.arrays import Floats, Integers
from modeling.core.catalogue import model_named
from modeling.core.likelihood import Likelihood
from modeling.core.model import Gauge, Model, Values
from modeling.core.parameter import Parameter, as_number
from modeling.observers.data import ChangeData
from modeling.observers.design import NUMBERED, Design, level_names
from modeling.observers.engine.layout import BLOCK, FINE, MEDIUM, N_HIGH, SET_SIZE
from modeling.observers.likelihood import PooledLikelihood, Setting, probabilities, thetas_of
from modeling.observers.observer import Observer
from modeling.observers.own_models import OwnModel, defining
from modeling.observers.parameters import PARAMETERS
from participants.errors import InputError

_FACTS = ("set_size", "n_high", "condition")  # that a function may ask for by name
_PROBES = 64
_LEVELS = (*level_names(2), *NUMBERED)
_FULLEST = Design("line", (1, 2), levels=_LEVELS)  # in which an observer has all its parameters
_ASSUMED = {name: f"assumed{name[1:]}" for name in (*_LEVELS, "j_line")}
_Displays = list[tuple[int, int]]  # set sizes, and numbers of high items


def variant(base: str | Model, *parameters: Parameter, **options: Any) -> Callable[[Callable[..., Any]], Variant]:
    """Make a model of a function that changes what a built-in observer's parameters are.

    The function takes `params`, which has the base's parameters and these, and also `set_size`, `n_high`
    or `condition` if it names them. It returns a dict of the base's parameters that it sets. Where the base
    assumes fixed precisions, it may also set `assumed_high`, `assumed_low`, `assumed_1`, ... and `assumed_line`.
    A parameter that then changes nothing in a design is not fitted or counted. The options are those of `model`.
    """
    if not isinstance(observer := model_named(base), Observer) or observer.inference == "P":
        raise InputError(f"A variant needs one of the 14 observers as its base, and {observer} is not one.")
    return defining(partial(_with_inherited, observer), parameters, **options)


def _with_inherited(base: Observer, name: str, code: Any, own: tuple[Parameter, ...], *more: Any) -> Variant:
    if unknown := [fact for fact in list(inspect.signature(code.function).parameters)[1:] if fact not in _FACTS]:
        raise InputError(f"{name} cannot be given {unknown[0]}. After params, it may take {', '.join(_FACTS)}.")
    inherited = base.parameters(_FULLEST)
    kept = [parameter for parameter in inherited.values() if parameter.name not in [mine.name for mine in own]]
    return Variant(name, code, (*kept, *own), *more, base=base)


@dataclass(frozen=True, eq=False)
class Variant(OwnModel):
    base: Observer = field(kw_only=True)
    _by_design: dict[tuple[Design, str], dict[str, Parameter]] = field(default_factory=dict, repr=False, kw_only=True)

    @cached_property
    def _asks_for(self) -> list[str]:
        return list(inspect.signature(self.code.function).parameters)[1:]

    @cached_property
    def _limits(self) -> dict[str, tuple[float, float]]:
        """All that the function may set."""
        limits = {name: parameter.limits for name, parameter in self.base.parameters(_FULLEST).items()}
        assumes = self.base.inference != "V" and not self.base.uses_distance
        return limits | dict.fromkeys(_ASSUMED.values() if assumes else (), limits["j_high"])

    @cached_property
    def _unused(self) -> Values:
        """What the function sees of a parameter that is not fitted."""
        return {p.name: 0.0 if p == PARAMETERS["alpha"] else float(p.spread(0.5)) for p in self.declared}

    def _quantities(self, points: list[Values], displays: _Displays, design: Design) -> dict[str, Floats]:
        """Points x displays, for each thing that the engine takes. NaN where an assumption is left to the base."""
        facts = [dict(zip(_FACTS, (*display, design.condition), strict=True)) for display in displays]
        facts = [{name: own[name] for name in self._asks_for} for own in facts[: None if self._asks_for else 1]]
        absent = {own for name in _LEVELS if name not in design.levels for own in (name, _ASSUMED[name])}
        function, names, rows = self.code.function, [name for name in self._limits if name not in absent], []
        blank = dict.fromkeys(_ASSUMED.values(), np.nan) | self._unused
        with np.errstate(all="ignore"):
            for point in points:
                for asked in facts:
                    try:
                        changes = function(self._unused | point, **asked)
                    except Exception as error:
                        raise self.code.raised(self.name, point, error) from error
                    if problem := self._problem_with(changes):
                        raise self.code.returned(self.name, self._unused | point, problem, **asked)
                    merged = blank | point | changes
                    rows.append([merged[name] for name in names])
        table = np.array(rows, float).reshape(len(points), len(facts), -1)
        # A precision past the engine's tables is as good as infinite, or as none.
        return {name: table[..., place].clip(*self._limits[name]) for place, name in enumerate(names)}

    def _problem_with(self, changes: object) -> str:
        if not isinstance(changes, dict):
            return f"{changes!r:.60}, where a dict is needed, such as {{'criterion': 0.5}}"
        for name, value in changes.items():
            if (limits := self._limits.get(name)) is None:
                return f"{name!r}, which a variant of {self.base} cannot set. It can set {', '.join(self._limits)}"
            is_precision = limits == PARAMETERS["j_high"].limits
            if not (as_number(value) >= 0 if is_precision else limits[0] <= as_number(value) <= limits[1]):
                return f"{name}={value!r:.60}, which must be a number from {limits[0]:g} to {limits[1]:g}"
        return ""

    def _felt(self, quantities: dict[str, Floats], design: Design) -> Floats:
        """The part of the quantities that reaches the engine in this design."""
        wanted = [
            *self.base.parameters(design),
            *(_ASSUMED[name] for name in design.levels + ("j_line",) * design.line),
        ]
        felt = {name: values for name, values in quantities.items() if name in wanted}
        if "j_assumed" in felt:  # which matters only where it is not overridden
            shapes = [name for name in _ASSUMED.values() if name in felt]
            for name in shapes:
                default = felt.get("j_assumed_line", felt["j_assumed"]) if name == "assumed_line" else felt["j_assumed"]
                felt[name] = np.where(np.isnan(felt[name]), default, felt[name])
            felt = {name: values for name, values in felt.items() if not name.startswith("j_assumed")}
        return np.nan_to_num(np.stack(list(felt.values())), nan=-1)

    def why_not(self, design: Design) -> str:
        """One that is written for high and low items would leave three levels as its base has them."""
        if reason := self.base.why_not(design):
            return reason
        facts = dict(zip(_FACTS, (design.set_sizes[0], 1, design.condition), strict=True))
        try:
            changed = set(self.code.function(dict(self._unused), **{name: facts[name] for name in self._asks_for}))
        except Exception:
            return ""  # fitting it gives the fault in full
        own = {name for name in _LEVELS if {name, _ASSUMED[name]} & changed}
        if own and own.isdisjoint(NUMBERED if design.levels[0] in NUMBERED else level_names(2)):
            return f"it sets nothing for the levels of these trials ({', '.join(design.levels)})"
        return ""

    @property
    def listed(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.declared if parameter.name not in NUMBERED)

    def gauges(self, values: Mapping[str, Floats], design: Design) -> Mapping[str, Gauge]:
        """Those of its base, if it has all of the base's parameters."""
        return self.base.gauges(values, design) if set(self.base.parameters(design)) <= set(values) else {}

    def in_series(self, design: Design) -> tuple[tuple[str, str], ...]:
        return self.base.in_series(design)

    def exponents(self, design: Design) -> Mapping[str, tuple[str, tuple[str, ...]]]:
        return self.base.exponents(design)

    def parameters(self, design: Design) -> dict[str, Parameter]:
        """Those that change something, as found by trying each at many points."""
        if (key := (design, self.code_hash)) not in self._by_design:
            displays = [
                (size, n_high)
                for size in design.set_sizes
                for n_high in (
                    range(size + 1) if design.levels != ("j_high",) and "n_high" in self._asks_for else [size]
                )
            ]
            rng = np.random.default_rng(0)
            points, others = (
                [
                    {p.name: float(p.spread(rng.random(), p.bounds if k % 2 else None)) for p in self.declared}
                    for k in range(_PROBES)
                ]
                for _ in range(2)
            )

            def felt(at: list[Values]) -> Floats:
                return self._felt(self._quantities(at, displays, design), design)

            before = felt(points)
            self._by_design[key] = {
                p.name: p
                for p in self.declared
                if (
                    felt([point | {p.name: other[p.name]} for point, other in zip(points, others, strict=True)])
                    != before
                ).any()
            }
        return self._by_design[key]

    def _setting(self, design: Design, names: list[str]) -> Setting:
        def inputs(points: Floats, groups: Integers) -> tuple[Floats, Floats]:
            first = np.unique(groups[:, BLOCK], return_index=True)[1]
            displays = list(map(tuple, groups[first][:, [SET_SIZE, N_HIGH]].tolist()))
            values = [dict(zip(names, point, strict=True)) for point in points.tolist()]
            found = self._quantities(values, displays, design)
            assumed = [found[_ASSUMED[name]] for name in (*design.kinds, "j_line") if _ASSUMED[name] in found]
            thetas = thetas_of(found, design.kinds)
            return thetas, np.stack(assumed, axis=-1) if assumed else np.empty((*thetas.shape[:2], 0))

        return Setting(self.base.components(design), inputs, by_n_high="n_high" in self._asks_for)

    def predict(self, values: Values, data: ChangeData, *, quick: bool = False) -> Floats:
        point = np.array(list(values.values()))
        return probabilities(self._setting(data.design, list(values)), point, data.arrays, MEDIUM if quick else FINE)

    def likelihood(self, data: ChangeData) -> Likelihood:
        return PooledLikelihood(self._setting(data.design, list(self.parameters(data.design))), data.arrays, FINE)

    def values_from(self, params: Mapping[str, Any], design: Design) -> Values:
        """Also any that these trials do not need but others do, such as alpha at one set size."""
        given = {p.name: p.checked(params[p.name]) for p in self.declared if np.isfinite(as_number(params.get(p.name)))}
        return given | super().values_from(params, design)

    def starts_from(self) -> tuple[Model, tuple[str, ...]]:
        return self.base, tuple(p.name for p in self.declared if p == PARAMETERS.get(p.name))

    def plausible(self, data: ChangeData, rng: np.random.Generator, given: Mapping[str, float]) -> Values:
        shared = self.starts_from()[1]
        of_base = self.base.plausible(data, rng, {name: value for name, value in given.items() if name in shared})
        return super().plausible(data, rng, {name: of_base[name] for name in shared if name in of_base} | dict(given))
