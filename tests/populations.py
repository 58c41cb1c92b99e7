"""Simulated studies of two groups, whose true parameters are known."""

import numpy as np
import pandas as pd

import modeling
from modeling.observers.design import blank_trials

TYPICAL = {"j_high": 25, "j_low": 8, "tau": 15, "sigma_d": 0.25, "lapse": 0.04}
SPREAD = 0.4  # of each of their logs


def two_groups(model, n_people, n_trials, effect, seed, reliabilities=2, slope=0):
    """Patients' log j_high is higher by `effect`, and everyone's changes by `slope` from a delay of 0 to one of 1."""
    rng, design, parts, truth = np.random.default_rng(seed), modeling.Design("a", reliabilities=reliabilities), [], []
    for number in range(n_people):
        values = {name: value * np.exp(rng.normal(0, SPREAD)) for name, value in TYPICAL.items()}
        values |= {"criterion": rng.normal(0.4, 0.25), "j_high": values["j_high"] * np.exp(effect * (number % 2))}
        trials = blank_trials(design, n_trials, rng, f"p{number:03d}").assign(group=("control", "patient")[number % 2])
        for delay, own in trials.assign(delay=np.arange(n_trials) % 2 * bool(slope)).groupby("delay"):
            parts.append(
                modeling.simulate(model, values | {"j_high": values["j_high"] * np.exp(slope * delay)}, own, rng)
            )
        truth.append(values | {"participant": f"p{number:03d}"})
    return pd.concat(parts, ignore_index=True), pd.DataFrame(truth).set_index("participant")
