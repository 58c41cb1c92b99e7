"""What a lab's own models share, and those that are a function of the trials."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from modeling.core.arrays import Floats
from modeling.core.catalogue import Models, define, defined_models, listed_models, model_named
from modeling.core.likelihood import Likelihood
from modeling.core.model import Model, Values
from modeling.core.parameter import Parameter
from modeling.core.user_code import UserCode, run_file
from modeling.observers.data import ChangeData
from modeling.observers.design import Design
from modeling.observers.likelihood import ByResponse
from participants.errors import InputError
from participants.trial_table import change_sizes

_ROUNDING = 1e-9
Own = TypeVar("Own", bound="OwnModel")


@dataclass(frozen=True, eq=False)
class OwnModel(Model):
    name: str
    code: UserCode
    declared: tuple[Parameter, ...]
    family_names: Mapping[str, str]
    nested: tuple[Model, ...]
    side: bool | None

    task = ChangeData

    @property
    def code_hash(self) -> str:
        return self.code.hash(self.declared, *self.starts_from() or ())

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        """The function stays usable, so that one model can be built on another."""
        return self.code.function(*arguments, **named)

    def families(self) -> Mapping[str, str]:
        return self.family_names

    def uses_uncertainty(self, design: Design) -> bool | None:
        return self.side

    def special_cases(self, design: Design) -> tuple[Model, ...]:
        return self.nested


def defining(
    kind: Callable[..., Own],
    parameters: Iterable[Parameter],
    name: str | None = None,
    families: Mapping[str, str] | None = None,
    special_cases: Models = None,
    uses_uncertainty: bool | None = None,
) -> Callable[[Callable[..., Any]], Own]:
    """A decorator that makes a function a model of this kind, known by its name."""
    if strays := [item for item in parameters if not isinstance(item, Parameter)]:
        raise InputError(f"Give each parameter as modeling.Parameter(name, low, high), not as {strays[0]!r}.")

    def decorate(function: Callable[..., Any]) -> Own:
        nested, code = tuple(map(model_named, listed_models(special_cases))), UserCode(function)
        made = kind(name or function.__name__, code, tuple(parameters), dict(families or {}), nested, uses_uncertainty)
        if not code.built_in:
            define(made)
        return made

    return decorate


def load_models(path: str | Path) -> list[Model]:
    """Run a Python file, and return the models that it defines. They can then be named, as built-in ones are."""
    before = defined_models()
    named = [value for value in run_file(Path(path)).values() if isinstance(value, OwnModel)]
    models = list(dict.fromkeys([*(own for own in defined_models() if own not in before), *named]))
    if not models:
        raise InputError(
            f"{path} defines no model. Put @modeling.model(...) or @modeling.variant(...) above a function."
        )
    return models


def model(*parameters: Parameter, **options: Any) -> Callable[[Callable[..., Any]], FunctionModel]:
    """Make a model of a function `(params, trials)` that returns P(report "change") for each trial.

    `params` maps each parameter's name to a number. `trials["set_size"]` is a NumPy array, and so is any
    other column of one participant's trials in one condition, but for the response. `change_size` is the
    size of the change in degrees, or NaN for an all-or-none one.

    The options are `name` (by default the function's); `families`, such as `{"rule": "Max"}`;
    `special_cases`, the models that are nested in this one; and `uses_uncertainty`, True or False
    if it should count on one side of that question.
    """
    return defining(FunctionModel, parameters, **options)


class Columns:
    """A table of trials as read-only arrays, which are far quicker than pandas' columns."""

    def __init__(self, data: ChangeData) -> None:
        self._table, self._arrays = data.table, dict[str, np.ndarray]()
        self.columns = [*(name for name in data.table if name != "response"), "change_size"]

    def __len__(self) -> int:
        return len(self._table)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._arrays:
            if name not in self:
                raise LookupError(f"a model cannot read a column {name!r} here. It can read {', '.join(self.columns)}.")
            values = change_sizes(self._table) if name == "change_size" else self._table[name].to_numpy(copy=True)
            values.flags.writeable = False
            self._arrays[name] = values
        return self._arrays[name]

    def __getattr__(self, name: str) -> np.ndarray:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]


@dataclass(frozen=True, eq=False)
class FunctionModel(OwnModel):
    def predict(self, values: Values, data: ChangeData, *, quick: bool = False) -> Floats:
        return self.probabilities([values], Columns(data))[0, data.rows]

    def likelihood(self, data: ChangeData) -> Likelihood:
        return _FunctionLikelihood(self, data)

    def probabilities(self, points: list[Values], trials: Columns) -> Floats:
        """Points x trials. The function always sees the whole table, so it may look at earlier trials."""
        result = np.empty((len(points), len(trials)))
        with np.errstate(all="ignore"):  # what comes of it is checked below
            for row, values in zip(result, points, strict=True):
                try:
                    p = np.asarray(self.code.function(dict(values), trials))
                except Exception as error:
                    raise self.code.raised(self.name, values, error) from error
                if p.shape != row.shape or p.dtype.kind not in "biuf":
                    found = (
                        f"an array of shape {p.shape}" if p.ndim and p.dtype.kind in "biuf" else repr(p.tolist())[:60]
                    )
                    problem = f"{found}, where one probability for each of {len(row)} trials is needed"
                    raise self.code.returned(self.name, values, problem, trials)
                row[:] = p
        if not (result.min() >= -_ROUNDING and result.max() <= 1 + _ROUNDING):
            point, trial = np.argwhere(~(np.abs(result - 0.5) <= 0.5 + _ROUNDING))[0]
            problem = f"{result[point, trial]:.6g} for trial {trial + 1}, which is not a probability from 0 to 1"
            raise self.code.returned(self.name, points[point], problem, trials)
        return result.clip(0, 1, out=result)


class _FunctionLikelihood(ByResponse):
    def __init__(self, model: FunctionModel, data: ChangeData) -> None:
        self.model, self.data, self.columns, self.counts = model, data, Columns(data), np.ones(data.n_trials)
        self.responses, self.names = data.response, list(model.parameters(data.design))

    def terms(self, points: Floats) -> Floats:
        values = [dict(zip(self.names, point, strict=True)) for point in points.tolist()]
        return np.abs(1 - self.responses % 2 - self.model.probabilities(values, self.columns)[:, self.data.rows])
