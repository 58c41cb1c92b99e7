"""What a model of change detection predicts for a table of trials."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modeling.core.arrays import Floats
from modeling.core.catalogue import model_named, refuse_edited
from modeling.core.dataset import Dataset
from modeling.core.model import Model, Values
from modeling.inference.grouping import Grouping
from modeling.observers.data import ChangeData
from participants.errors import InputError
from participants.trial_table import as_trials

Seed = int | np.random.Generator | None
Params = Mapping[str, Any]


def change_model(name: str | Model) -> Model:
    if (model := model_named(name)).task is not ChangeData:
        raise InputError(f"{model} is a model of {model.task.task_name}. See modeling.gemm, or wm-model gemm.")
    return model


def _checked(params: Params, trials: pd.DataFrame, *, answered: bool = False) -> pd.DataFrame:
    """Where `params` has two precisions, items that are all alike must say which is theirs."""
    high, low = params.get("j_high"), params.get("j_low")
    return as_trials(trials, answered=answered, must_state_reliability=pd.notna(high) and pd.notna(low) and high != low)


def _parts(model: Model, params: Params, checked: pd.DataFrame) -> Iterator[tuple[Model, Values, Dataset]]:
    """The trials as `params` takes them: by condition, or as a joint fit did."""
    if str(params.get("model")) == model.name:  # a row of fits
        refuse_edited(model, params.get("code_hash"))
    grouping = replace(Grouping.of_fit(params), by=())
    model = grouping.model(model)
    for data in grouping.datasets(ChangeData, checked):
        yield model, model.values_from(params, data.design), data


def _predicted(model: Model, params: Params, checked: pd.DataFrame) -> Floats:
    result = np.empty(len(checked))
    for own, values, data in _parts(model, params, checked):
        result[data.places] = own.predict(values, data)
    return result


def predict(model: str | Model, params: Params, trials: pd.DataFrame) -> Floats:
    """P(report "change") on each trial. `params` may be a row of `fit`'s table."""
    return _predicted(change_model(model), params, _checked(params, trials))


def log_likelihood(model: str | Model, params: Params, trials: pd.DataFrame) -> float:
    """The natural log of the probability of the trials' responses."""
    p = _predicted(change_model(model), params, trials := _checked(params, trials, answered=True))
    with np.errstate(divide="ignore"):
        return float(np.log(np.abs(1 - trials["response"].to_numpy() - p)).sum())


def simulate(model: str | Model, params: Params, trials: pd.DataFrame, seed: Seed = None) -> pd.DataFrame:
    """The same trials, with the responses of a simulated participant and `simulated` set to 1."""
    model, trials, rng = change_model(model), _checked(params, trials), np.random.default_rng(seed)
    response = np.empty(len(trials), np.int64)
    for own, values, data in _parts(model, params, trials):
        response[data.places] = own.simulate(values, data, rng)
    return trials.drop(columns=["rt_ms", "rt_s", "confidence"], errors="ignore").assign(response=response, simulated=1)
