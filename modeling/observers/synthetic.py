"""Simulated participants and studies."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modeling.core.catalogue import reference_model
from modeling.core.model import Model
from modeling.core.settings import FitSettings
from modeling.observers.data import ChangeData
from modeling.observers.design import Design, blank_trials
from modeling.observers.prediction import change_model
from participants.errors import InputError
from participants.files import write_whole
from participants.ids import as_list
from participants.outputs import publishing
from participants.table_writing import to_csv
from participants.trial_table import write_trials
from stimuli.trials import CONDITIONS

MAX_SIMULATED_TRIALS = 20_000_000


def simulate_study(
    model: str | Model | None = None,
    *,
    n_participants: int = 13,
    n_trials: int = 2000,
    conditions: Sequence[str] = CONDITIONS,
    set_sizes: Sequence[int] = (4,),
    reliabilities: int = 2,
    params: Mapping[str, float] | None = None,
    seed: int = 0,
    **design: Any,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Trials of simulated participants, and the parameters of each. Those not in `params` are drawn.

    The model is by default the paper's winner. `design` has any other options of `Design`, such as `probe="single"`.
    """
    model, conditions = change_model(model or reference_model()), list(dict.fromkeys(as_list(conditions)))
    designs = [Design(condition, tuple(set_sizes), reliabilities, **design) for condition in conditions]
    (settings := FitSettings(seed, params or {})).refuse_unfit((model, own) for own in designs)
    if reasons := [reason for own in designs if (reason := model.why_not(own))]:
        raise InputError(f"{model} does not apply to this design: {reasons[0]}.")
    if not 1 <= n_participants * n_trials * len(conditions) <= MAX_SIMULATED_TRIALS or n_participants < 1:
        raise InputError(f"A simulated study has from 1 to {MAX_SIMULATED_TRIALS:,} trials in all.")
    parts, truth = [], []
    for number in range(1, n_participants + 1):
        for index, own in enumerate(designs):
            rng, name = np.random.default_rng([seed, number, index]), f"sim{number:03d}"
            data = ChangeData.of(name, own.condition, blank_trials(own, n_trials, rng, name))
            values = model.plausible(data, rng, settings.fixed)
            parts.append(data.table.assign(response=model.simulate(values, data, rng).astype(np.int64), simulated=1))
            truth.append({"participant": name, "condition": own.condition, "model": model.name, **values})
    return pd.concat(parts, ignore_index=True), pd.DataFrame(truth)


def save_study(trials: pd.DataFrame, truth: pd.DataFrame, out: str | Path) -> Path:
    """Write what `simulate_study` returned as trials.csv and true_parameters.csv, and return the first."""
    with publishing(Path(out), "simulate") as staging:
        write_trials(trials, staging / "trials.csv")
        write_whole(staging / "true_parameters.csv", to_csv(truth))
    return Path(out) / "trials.csv"
