"""What priors and posteriors predict of the responses."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from modeling.checks.behaviour import change_bins
from modeling.core.arrays import Floats
from modeling.core.dataset import Dataset
from modeling.core.settings import FitSettings
from modeling.inference.fitting import fitted_datasets
from modeling.inference.sampling.posteriors import KEYS, Posterior

_REPLICAS = 100
_SHARES = (0.025, 0.5, 0.975)


def _predicted(
    posterior: Posterior, fits: pd.DataFrame, trials: pd.DataFrame, settings: FitSettings, prior: bool
) -> Iterator[tuple[Dataset, str, Floats]]:
    """For each fit: its data, its model's name, and P("change") for replicas x trials."""
    draws, rng = posterior.prior_draws if prior else posterior.draws, np.random.default_rng(0)
    places = draws.groupby(KEYS, observed=True).indices
    for data, model, values in fitted_datasets(fits, trials, settings):
        own = places[data.participant, data.condition, model.name]
        chosen = draws.iloc[np.resize(rng.permutation(own), _REPLICAS)][list(values)]
        rows = [dict(zip(values, point, strict=True)) for point in chosen.to_numpy()]
        yield data, model.name, np.array([model.predict(row, data, quick=True) for row in rows])


def predictive_bands(
    posterior: Posterior, fits: pd.DataFrame, trials: pd.DataFrame, settings: FitSettings, *, prior: bool = False
) -> pd.DataFrame:
    """For one model's fits in one condition: the group's mean P("change") by `size`, as `observed` and in replicas."""
    (size, bins), rng, people = change_bins(trials), np.random.default_rng(0), []
    for data, _, p in _predicted(posterior, fits, trials, settings, prior):
        columns = np.vstack([size[data.places], data.response, rng.random(p.shape) < p]).T
        people.append(pd.DataFrame(columns).groupby(bins[data.places]).mean())
    sizes, observed, *replicas = pd.concat(people).groupby(level=0).mean().to_numpy().T
    low, middle, high = np.quantile(replicas, _SHARES, axis=0)
    return pd.DataFrame({"size": sizes, "observed": observed, "low": low, "middle": middle, "high": high})


def prior_behaviour(
    posterior: Posterior, fits: pd.DataFrame, trials: pd.DataFrame, settings: FitSettings
) -> pd.DataFrame:
    """The accuracy and the share of "change" answers that each model's prior expects, on one person's trials."""
    rows, changed = [], (trials["target"] > 0).to_numpy()
    for data, name, p in _predicted(posterior, fits.drop_duplicates(["condition", "model"]), trials, settings, True):
        measures = {"accuracy": np.where(changed[data.places], p, 1 - p), "change": p}
        rows.append(
            {"condition": data.condition, "model": name}
            | {
                f"{measure}{end}": np.quantile(values.mean(axis=1), share)
                for measure, values in measures.items()
                for end, share in zip(("_low", "", "_high"), _SHARES, strict=True)
            }
        )
    return pd.DataFrame(rows)
