"""Everything that decides the result of a fit, other than the trials."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from modeling.core.model import Model, Values
from modeling.core.parameter import Parameter, Range, as_number, stem
from participants.errors import InputError
from participants.ids import as_list

MAX_FOLDS = 100
MAX_EFFORT = 100


@dataclass(frozen=True)
class FitSettings:
    seed: int = 0
    fixed: Mapping[str, float] = field(default_factory=dict)
    bounds: Mapping[str, Range] = field(default_factory=dict)  # those that differ from the defaults
    cross_validate: int = 0  # folds; 0 for none
    effort: int = 1  # multiplies the number of starts
    by: Sequence[str] = ()  # columns whose values are fitted apart
    joint: bool = False  # a participant's conditions are fitted together
    vary: Sequence[str] = ()  # formulas, such as "j_high ~ delay"

    def __post_init__(self) -> None:
        fixed = {name: _number(name, value) for name, value in self.fixed.items()}
        bounds = {name: (_number(name, low), _number(name, high)) for name, (low, high) in self.bounds.items()}
        for name, (low, high) in bounds.items():
            if low >= high:
                raise InputError(f"The lower bound of {name} must be below its upper one. To hold it, fix it.")
            if name in fixed:
                raise InputError(f"{name} is both fixed and given bounds. Choose one.")
        if self.seed < 0:
            raise InputError("The seed must not be negative.")
        if self.cross_validate and not 2 <= self.cross_validate <= MAX_FOLDS:
            raise InputError(f"Cross-validation needs from 2 to {MAX_FOLDS} folds.")
        if not 1 <= self.effort <= MAX_EFFORT:
            raise InputError(f"The effort must be from 1 to {MAX_EFFORT}.")
        lists = {name: tuple(dict.fromkeys(as_list(getattr(self, name) or ()))) for name in ("by", "vary")}
        for name, settled in {"fixed": fixed, "bounds": bounds, **lists}.items():
            object.__setattr__(self, name, settled)

    def range_of(self, parameter: Parameter) -> Range:
        """Its bounds, which are equal if it is fixed."""
        if not self.fixed and not self.bounds:
            return parameter.bounds
        for name in (parameter.name, stem(parameter.name)):
            if name in self.fixed or name in self.bounds:
                return self.bounds.get(name) or (self.fixed[name], self.fixed[name])
        return parameter.bounds

    def free_parameters(self, model: Model, design: Any) -> dict[str, Parameter]:
        return {name: own for name, own in model.parameters(design).items() if len(set(self.range_of(own))) > 1}

    def only_of(self, names: Collection[str]) -> "FitSettings":
        """With no other parameters fixed or bounded."""
        kept = [{name: value for name, value in own.items() if name in names} for own in (self.fixed, self.bounds)]
        return replace(self, fixed=kept[0], bounds=kept[1])  # type: ignore[arg-type]

    def swappable(self, model: Model, design: Any) -> list[tuple[str, str]]:
        """The exchangeable pairs that their bounds do not tell apart."""
        ranges = {name: self.range_of(parameter) for name, parameter in model.parameters(design).items()}
        return [pair for pair in model.exchangeable(design) if ranges[pair[0]] == ranges[pair[1]]]

    def ordered(self, model: Model, design: Any, values: Values) -> Values:
        """`values` with each such pair smaller first."""
        for first, second in self.swappable(model, design):
            values = values | dict(zip((first, second), sorted((values[first], values[second])), strict=True))
        return values

    def refuse_unfit(self, fits: Iterable[tuple[Model, Any]]) -> None:
        """Refuse to set a parameter that no model has in its design, or to take one past its limits."""
        used = {parameter: model for model, design in fits for parameter in model.parameters(design).values()}
        names = dict.fromkeys(parameter.name for parameter in used)
        if unused := [name for name in (*self.fixed, *self.bounds) if name not in (*names, *map(stem, names))]:
            raise InputError(
                f"None of these models has {unused[0]} for these trials, so it cannot be set. "
                f"They have {', '.join(names)}."
            )
        for parameter, model in used.items():
            try:
                for value in self.range_of(parameter):
                    parameter.checked(value)
            except InputError as error:
                raise InputError(f"{error} Those are its limits in {model}.") from None


def _number(name: str, value: Any) -> float:
    if not math.isfinite(number := as_number(value)):
        raise InputError(f"{name} is {value!r}, but must be a number.")
    return number
