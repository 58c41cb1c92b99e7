"""The peer: one start of PyBADS over PyIBS, with a vectorised NumPy simulator.

Frozen, so that ratios to it stay comparable. It shares no code with the product's likelihood.
"""

import time

import numpy as np
import pandas as pd
from pybads import BADS
from pyibs import IBS
from scipy.special import i0e, i1e

from modeling import Design, Model
from modeling.observers.parameters import PARAMETERS

IBS_REPEATS = 10
PLAUSIBLE = {"tau": (1, 50), "sigma_d": (0.05, 3), "criterion": (-0.5, 4), "lapse": (0.01, 0.3)}
_KAPPA = np.concatenate([[0], np.geomspace(1e-4, 1e5, 2000)])
_PRECISION = _KAPPA * i1e(_KAPPA) / i0e(_KAPPA)


def _kappa(precision):
    return np.interp(precision, _PRECISION, _KAPPA)


def _log_i0(x):
    return x + np.log(i0e(x))


def _respond(model, params, line, high, change, rng):
    def encode(name_high, name_low):
        fixed = np.where(high, _kappa(params[name_high]), _kappa(params[name_low]))
        if model.encoding == "F":
            return fixed, fixed
        mean = np.where(high, params[name_high], params[name_low])
        return _kappa(rng.gamma(mean / params["tau"], params["tau"])), fixed

    true_1, mean_1 = encode("j_high", "j_low")
    true_2, mean_2 = encode("j_line", "j_line") if line else encode("j_high", "j_low")
    cosine = np.cos(change + rng.vonmises(0, true_1) - rng.vonmises(0, true_2))
    if model.uses_distance:
        evidence = np.arccos(cosine)
    else:
        if model.inference in "VF":
            a, b = (true_1, true_2) if model.inference == "V" else (mean_1, mean_2)
        else:
            a, b = _kappa(params["j_assumed"]), _kappa(params.get("j_assumed_line", params["j_assumed"]))
        evidence = _log_i0(a) + _log_i0(b) - _log_i0(np.sqrt(np.abs(a * a + b * b + 2 * a * b * cosine)))
    pooled = evidence.max(axis=1)
    if model.rule == "O":
        pooled = pooled + np.log(np.exp(evidence - pooled[:, None]).mean(axis=1))
    response = pooled + rng.normal(0, params["sigma_d"], len(pooled)) > params["criterion"]
    return np.where(rng.random(len(pooled)) < params["lapse"], rng.random(len(pooled)) < 0.5, response)


def one_start(name: str, trials: pd.DataFrame, seed: int) -> tuple[dict[str, float], float]:
    """The parameters that one start ends at, and the CPU seconds that it took."""
    model, design, rng = Model.named(name), Design(trials["condition"].iloc[0]), np.random.default_rng(seed)
    names = list(model.parameters(design))
    logged = np.array([name not in ("criterion", "lapse") for name in names])
    eccentricity = trials.filter(regex=r"^ecc\d+$").to_numpy()
    high = eccentricity == eccentricity.max()
    is_target = np.arange(1, high.shape[1] + 1) == trials[["target"]].to_numpy()
    change = is_target * np.radians(2 * trials[["change_deg"]].to_numpy())

    def natural(x):
        return dict(zip(names, np.where(logged, np.exp(x * logged), x), strict=True))

    def searched(ranges):
        return [np.where(logged, np.log(np.where(logged, side, 1)), side) for side in np.array(ranges, float).T]

    def simulator(x, rows):
        rows = np.ravel(rows)
        return _respond(model, natural(x), design.line, high[rows], change[rows], rng)

    # Stopping at the chance level is what PyIBS advises, and saves the peer much time.
    ibs = IBS(simulator, trials["response"].to_numpy(bool), vectorized=True, neg_logl_threshold=len(trials) * np.log(2))
    plausible = searched([PLAUSIBLE.get(name, (1, 50)) for name in names])
    started = time.process_time()
    result = BADS(
        lambda x: ibs(x, num_reps=IBS_REPEATS, additional_output="std"),
        rng.uniform(*plausible),
        *searched([PARAMETERS[name].bounds for name in names]),
        *plausible,
        options={"uncertainty_handling": True, "specify_target_noise": True, "display": "off", "random_seed": seed},
    ).optimize()
    return natural(np.ravel(result["x"])), time.process_time() - started
