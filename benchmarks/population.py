"""Hierarchical fits of simulated two-group studies: coverage of the effect, errors of individuals, and time.

Usage: python -m benchmarks.population [coverage shrinkage]
"""

import sys
import warnings

import joblib
import numpy as np
import pandas as pd

import modeling
from benchmarks.common import check, finish, timed
from tests.populations import two_groups

FORMULA, EFFECT, STUDIES = "j_high ~ group", -0.5, 100
PRECISIONS = ["j_high", "j_low"]


def _study(effect, seed):
    trials, _ = two_groups("FSM", 16, 300, effect, seed, reliabilities=1)
    found = modeling.population(trials, "FSM", FORMULA, seed=seed, runner=modeling.Runner(1))
    (row,) = found.summary[found.summary["term"].str.startswith("group")].itertuples()
    return {
        "covers": row.low <= effect <= row.high,
        "claims": "The data show" in found.findings[-1],
        "trusted": found.diagnostics["trusted"].item(),
    }


def coverage():
    for first, effect in ((1000, EFFECT), (2000, 0)):
        found = pd.DataFrame(joblib.Parallel(-1)(joblib.delayed(_study)(effect, first + n) for n in range(STUDIES)))
        said = "{covers} intervals cover it, {claims} claim an effect, {trusted} are trusted".format(**found.sum())
        check(90 <= found["covers"].sum() <= 99, f"effect {effect}, in {STUDIES} studies: {said}")


def shrinkage():
    trials, truth = two_groups("VVO", 40, 300, EFFECT, 3000)
    alone, alone_seconds, _ = timed(modeling.fit, trials, "VVO")
    found, seconds, _ = timed(modeling.population, trials, "VVO", FORMULA)
    estimates = (
        found.people.pivot(index="participant", columns="parameter", values="estimate"),
        alone.set_index("participant"),
    )
    together, apart = (np.sqrt((np.log(own[PRECISIONS] / truth[PRECISIONS]) ** 2).mean()) for own in estimates)
    for name in PRECISIONS:
        check(
            together[name] <= apart[name] / 2,
            f"RMS error of log {name}: {together[name]:.2f}, by maximum likelihood {apart[name]:.2f}",
        )
    check(found.diagnostics["trusted"].item(), "its diagnostics pass")
    print(
        f"{seconds:.0f} s on {joblib.cpu_count()} cores, {seconds / alone_seconds:.0f} times the fits",
        *found.findings,
        sep="\n",
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ("coverage", "shrinkage"):
        globals()[part]()
    finish()
