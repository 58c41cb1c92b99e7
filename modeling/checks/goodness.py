"""Absolute goodness of fit: does a model miss the data by more than it misses its own simulations?"""

import numpy as np
import pandas as pd
from scipy.special import xlogy

from modeling.core.arrays import Floats
from modeling.core.dataset import Dataset
from modeling.core.jobs import Rows, Runner
from modeling.core.model import Model, Values
from modeling.core.settings import FitSettings
from modeling.inference.fitting import fitted_datasets

SIMULATIONS = 999
_GROUPS = 12
_NUDGE = 1e-3  # for derivatives, in search coordinates


def goodness_of_fit(
    fits: pd.DataFrame, trials: pd.DataFrame, settings: FitSettings | None = None, runner: Runner | None = None
) -> pd.DataFrame:
    """For each row of `fits`: the `deviance` of its binned responses, its mean in data simulated from
    the fit (`expected`), and `p`, the share of simulations that are missed by at least as much.

    Real and simulated data alike are first refitted to these bins, to first order. `p` is NaN where
    there are no more bins than parameters. Give the `settings` that the fits were made with.
    """
    settings = settings or FitSettings()
    tasks = [(*fitted, settings) for fitted in fitted_datasets(fits, trials, settings)]
    return pd.DataFrame(
        (runner or Runner()).run(
            "Checking fits", check_dataset, tasks, compiled=all(task[1].compiled for task in tasks)
        )
    )


def _residuals(yes: Floats, total: Floats, mean: Floats) -> Floats:
    """Signed square roots of each bin's deviance."""
    deviance = 2 * (xlogy(yes, yes / mean) + xlogy(total - yes, (total - yes) / (total - mean)))
    return np.sign(yes - mean) * np.sqrt(np.maximum(deviance, 0))


def _counts(p: Floats, rng: np.random.Generator) -> Floats:
    """Simulated numbers of "change" responses on these trials, taken in groups of near-equal probability."""
    starts = np.unique(np.arange(_GROUPS) * len(p) // _GROUPS)
    sizes = np.diff(starts, append=len(p))
    means = np.add.reduceat(np.sort(p), starts) / sizes
    # The distribution of a sum of binomials is the product of their Fourier transforms.
    turns = np.exp(-2j * np.pi * np.fft.rfftfreq(len(p) + 1))
    chances = np.fft.irfft(((1 + np.outer(turns - 1, means)) ** sizes).prod(axis=1), len(p) + 1).clip(0)
    return rng.permutation(np.repeat(np.arange(len(p) + 1.0), rng.multinomial(SIMULATIONS, chances / chances.sum())))


def check_dataset(data: Dataset, model: Model, values: Values, settings: FitSettings) -> Rows:
    own_bin = data.bins()
    total = np.bincount(own_bin).astype(float)

    def predicted(at: Values) -> Floats:
        return model.predict(at, data, quick=True).clip(1e-9, 1 - 1e-9)

    p, slopes = predicted(values), []
    for name, parameter in settings.free_parameters(model, data.design).items():
        if parameter.whole:
            continue
        inward = _NUDGE if values[name] < np.mean(settings.range_of(parameter)) else -_NUDGE
        nudged = np.clip(parameter.from_coordinate(parameter.to_coordinate(values[name]) + inward), *parameter.limits)
        slopes.append(np.bincount(own_bin, predicted(values | {name: float(nudged)}) - p))
    mean = np.bincount(own_bin, p).astype(float)
    spread = np.sqrt(mean * (1 - mean / total))

    # What refitting would absorb is the part of the standardised residuals that the parameters can reach.
    reach = np.array(slopes).reshape(-1, len(total)).T / spread[:, None]
    basis, strength, _ = np.linalg.svd(reach / (np.linalg.norm(reach, axis=0) + 1e-300), full_matrices=False)
    basis = basis[:, strength > 1e-4]

    rng = np.random.default_rng(settings.seed)
    simulated = [_counts(p[own_bin == index], rng) for index in range(len(total))]
    yes = np.vstack([np.bincount(own_bin, data.response), np.transpose(simulated)])
    residuals = _residuals(yes, total, mean)
    deviance = ((residuals - residuals @ basis @ basis.T) ** 2).sum(axis=1)
    return [
        {
            "participant": data.participant,
            "condition": data.condition,
            "model": str(model),
            "bins": len(total),
            "deviance": float(deviance[0]),
            "expected": float(deviance[1:].mean()),
            "p": float((deviance >= deviance[0]).mean()) if len(total) > basis.shape[1] else np.nan,
        }
    ]
