"""Studies in which nobody uses uncertainty, and what the product says of them."""

import numpy as np
import pandas as pd

import modeling
from modeling.comparison.findings import finding, findings

IGNORING = [name for name in modeling.MODEL_NAMES if name[1] in "LS"]


def null_study(kind, n_participants, n_trials, condition="ellipse", seed=0, reliabilities=2):
    """`kind` is an ignoring model, `coins`, `two cells` or `no changes`."""
    trials, truth = modeling.simulate_study(
        kind if kind in IGNORING else "FSM",
        n_participants=n_participants,
        n_trials=n_trials,
        conditions=condition,
        reliabilities=1 if kind == "two cells" else reliabilities,
        seed=seed,
    )
    rng = np.random.default_rng(seed)
    if kind == "coins":
        bias = np.repeat(rng.uniform(0.25, 0.75, n_participants), n_trials)
        return trials.assign(response=rng.random(len(trials)) < bias)
    if kind == "two cells":
        trials["change_deg"] = 90.0 * (trials["target"] > 0)
    elif kind == "no changes":
        trials = trials.assign(target=0, change_deg=0.0)
    else:
        return trials
    for row in truth.to_dict("records"):
        own = trials["participant"] == row["participant"]
        trials.loc[own, "response"] = modeling.simulate("FSM", row, trials[own], rng)["response"]
    return trials


def what_is_said(fits):
    """The finding, then that of each factor of families."""
    (main,) = findings(fits, modeling.compare(fits))
    families = modeling.compare_families(fits)
    return main, {factor: finding(own, f"By {factor},", "family") for factor, own in families.groupby("factor")}


def delay_study(n_participants, slope, seed, n_trials=600):
    """People whose log precision changes by `slope` for each unit of delay."""
    trials, truth = modeling.simulate_study(
        "FFO", n_participants=n_participants, n_trials=n_trials, conditions="ellipse", reliabilities=1, seed=seed
    )
    truth, rng = truth.set_index("participant"), np.random.default_rng(seed)
    parts = [
        modeling.simulate(
            "FFO", {**truth.loc[who], "j_high": truth.loc[who, "j_high"] * np.exp(slope * (delay - 1))}, own, rng
        )
        for (who, delay), own in trials.assign(delay=np.resize([1, 2, 4], len(trials))).groupby(
            ["participant", "delay"]
        )
    ]
    return pd.concat(parts).sort_index()
