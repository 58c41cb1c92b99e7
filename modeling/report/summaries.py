"""What reports work out from a study's fits."""

import numpy as np
import pandas as pd

from modeling.checks.predicted_confidence import predict_confidence
from modeling.checks.signatures import signatures
from modeling.inference.fitting import fitted_datasets
from modeling.inference.grouping import Grouping
from modeling.observers.data import ChangeData
from modeling.results.folder import Results
from participants.other_columns import MAX_VALUES
from participants.reliabilities import SCALE
from participants.trial_table import by_condition

FITTED_AS = "condition of the fit"


def human_signatures(fits: pd.DataFrame, trials: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, str, str]:
    observed, simulated = predict_confidence(fits, trials)
    return signatures(observed), signatures(simulated), "Observer's P(correct)", "Rating"


def prediction_column(model: str) -> str:
    return f"P({model})"


def with_predictions(results: Results) -> dict[str, pd.DataFrame]:
    """The fitted trials of each condition, even of a joint fit, with a column of P("change") for each model."""
    fits, trials = results.fits, results.trials
    columns = {prediction_column(model): np.full(len(trials), np.nan, np.float32) for model in fits["model"].unique()}
    shown_as, fitted_as = np.full((2, len(trials)), None, object)
    for data, model, values in fitted_datasets(fits, trials, results.settings):
        columns[prediction_column(model.name)][data.places] = model.predict(values, data, quick=True)
        fitted_as[data.places] = data.condition
    for data in Grouping(tuple(results.settings.by)).datasets(ChangeData, trials):
        shown_as[data.places] = data.condition
    kept = [
        name
        for name in trials
        if trials[name].nunique() <= MAX_VALUES or name in ("participant", "change_deg", "target", "n_high", SCALE)
    ]
    return by_condition(
        trials[kept].assign(**columns, **{FITTED_AS: fitted_as}, condition=shown_as).dropna(subset=FITTED_AS)
    )
