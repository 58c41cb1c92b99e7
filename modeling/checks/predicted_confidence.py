"""The confidence ratings that a fitted change-detection observer predicts."""

import numpy as np
import pandas as pd

from modeling.checks.signatures import map_by_rank
from modeling.core.catalogue import models_of
from modeling.inference.grouping import Grouping
from modeling.observers.data import ChangeData
from participants.errors import InputError
from participants.frames import with_plain_types
from participants.trial_table import KEYS, answered_trials
from participants.validation.bipolar_ratings import find_bipolar_scale
from participants.validation.checks import Validator

_MOST_REPEATS, _ENOUGH_TRIALS = 10, 20_000  # of each person


def predict_confidence(fits: pd.DataFrame, trials: pd.DataFrame, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Observed and simulated tables for `signatures`, from one fit for each participant and condition.

    Discriminability is the observer's probability of being right. Its confidence is the distance of
    its decision variable from the criterion, mapped by rank onto that person's ratings.
    """
    trials, fits = answered_trials(trials), with_plain_types(fits)
    if "confidence" not in trials or trials["confidence"].isna().all():
        raise InputError("These trials have no confidence ratings.")
    columns = (trials[name] for name in ("confidence", "response", "participant"))
    Validator.from_frame(trials).run("bipolar", find_bipolar_scale, *columns, "the table")
    if fits.duplicated(KEYS).any():
        raise InputError("Give the fits of one model.")
    observed, simulated, rng = [], [], np.random.default_rng(seed)
    grouping, named = Grouping.of_fit(fits.iloc[0]), models_of(fits, all_needed=True)
    datasets = {(data.participant, data.condition): data for data in grouping.datasets(ChangeData, trials)}
    for row in fits.to_dict("records"):
        if (data := datasets.get((row["participant"], row["condition"]))) is None:
            continue
        model = grouping.model(named[row["model"]])
        values, data = model.values_from(row, data.design), data.take(pd.notna(data.column("confidence")))
        if not data.n_trials:
            continue
        changed, p_change, rating = data.column("target") > 0, model.predict(values, data), data.column("confidence")
        table = pd.DataFrame(
            {"participant": data.participant, "condition": data.condition, "confidence": rating}
        ).assign(discriminability=np.where(changed, p_change, 1 - p_change), correct=data.response == changed)
        again = np.tile(np.arange(data.n_trials), min(_MOST_REPEATS, -(-_ENOUGH_TRIALS // data.n_trials)))
        response, distance = model.decisions(values, data.take(again), rng)
        observed.append(table)
        simulated.append(
            table.iloc[again].assign(correct=response == changed[again], confidence=map_by_rank(distance, rating))
        )
    return pd.concat(observed, ignore_index=True), pd.concat(simulated, ignore_index=True)
