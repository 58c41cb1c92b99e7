"""The rivals against published fits, simulated people and their own simulators, and what they make of the paper's data.

Usage: python -m benchmarks.rivals [simulators keshvari limits paper]
"""

import sys
import warnings
from itertools import product

import joblib
import numpy as np
import pandas as pd

import modeling
import participants
from benchmarks.common import DATA, check, finish, paper_trials, timed
from modeling.comparison.findings import findings
from modeling.observers.data import ChangeData
from tests.draws import RIVALS, draw_rival_case, excess_over_tolerance, rival_designs

ONE_CORE = modeling.Runner(1)
KESHVARI = {"VVO": "VP", "FFO": "EP", "slots_averaging": "SA", "slots_resources": "SR", "item_limit": "IL"}
COMPONENTS = ["VVO", "VVO+K", "VVO+bias", "VVO+pull", "VVO+bias+pull", "power"]


def _excess(name, design, seed):
    return excess_over_tolerance(name, *draw_rival_case(name, design, seed), 10_000, seed)


def simulators():
    names = [*RIVALS, *(f"{name}+K" for name in modeling.MODEL_NAMES)]
    cases = [(name, *rest) for name in dict.fromkeys(names) for rest in product(rival_designs(name), range(4))]
    excess = np.array(joblib.Parallel(-1)(joblib.delayed(_excess)(*case) for case in cases))
    check(excess.max() <= 0, f"{(excess <= 0).sum()} of {len(cases)} draws within 0.003 + 4 SE of 10,000 simulations")
    for index in np.flatnonzero(excess > 0):
        print(cases[index], excess[index], draw_rival_case(*cases[index])[0])


def keshvari():
    trials = participants.read_trials(DATA / "keshvari2013_orientation.csv")
    modeling.fit(trials.head(300), list(KESHVARI))
    alone = timed(modeling.fit, trials, "VVO", runner=ONE_CORE)[2]
    fits, _, cpu = timed(modeling.fit, trials, list(KESHVARI), runner=ONE_CORE)
    check(cpu < 10 * alone, f"all five take {cpu / alone:.1f} times the CPU of VVO")
    published = pd.read_csv(DATA / "keshvari2013_published_nll.csv", index_col=0)
    fits["gap"] = [row.nll - published.loc[row.participant, KESHVARI[row.model]] for row in fits.itertuples()]
    check((fits["gap"] <= 5).sum() >= 47, f"{(fits['gap'] <= 5).sum()} of 50 are within 5 nats of theirs, or better")
    for row in fits[fits["gap"] > 5].to_dict("records"):
        own = trials[trials["participant"] == row["participant"]]
        p = np.abs(1 - own["response"] - modeling.predict(row["model"], row, own))
        floored = -np.log(np.maximum(p, 1e-3)).sum() - row["nll"] + row["gap"]
        print(f"  {row['participant']} {row['model']}: {row['gap']:.1f}; with no trial under 1 in 1,000, {floored:.1f}")
        model, data = modeling.Model.named(row["model"]), ChangeData.split(own)[0]
        grid = np.array(list(product(np.geomspace(1, 150, 40), np.linspace(-1, 2, 30), range(1, 9))))
        check(
            model.likelihood(data).nll(grid).min() > row["nll"] - 0.01, "  no point of a grid is better than that fit"
        )
    sums = fits.groupby("model")[["aicc", "bic"]].sum()
    check(
        (sums.idxmin() == "VVO").all(),
        f"VVO leads the next by {(sums - sums.min()).drop('VVO').min().round().to_dict()}",
    )


def limits():
    of_vvo = modeling.simulate_study(
        "VVO", n_participants=12, n_trials=1200, conditions="a", set_sizes=[2, 4, 6, 8], reliabilities=1
    )[0]
    for name, trials in (
        ("slot", participants.read_trials(DATA.parent / "cases" / "slot_observers.csv")),
        ("VVO", of_vvo),
    ):
        fits = modeling.fit(trials)
        (said,) = findings(fits, modeling.compare(fits))
        check(("Item limit is" in said) == (name == "slot"), f"{name} observers: {said}")


def paper():
    trials = paper_trials()
    fits = modeling.fit(trials, COMPONENTS)
    columns = ["sum_delta", "sum_delta_low", "sum_delta_high", "pxp", "xp_exact"]
    print(modeling.compare(fits).set_index(["condition", "criterion", "model"])[columns].round(2).to_string())
    print(
        fits.groupby(["model", "condition"])[["gamma", "k", "lapse_bias", "pull"]]
        .quantile([0.25, 0.5, 0.75])
        .round(2)
        .dropna(how="all")
        .to_string()
    )
    ends = modeling.profile_intervals(fits[fits["model"] == "VPO"], trials).query("parameter == 'gamma'")
    print(
        ends.assign(has_0=ends["low"] == 0, has_1=(ends["low"] <= 1) & (ends["high"] >= 1))
        .groupby("condition")[["has_0", "has_1"]]
        .sum()
    )
    missed = (
        modeling.goodness_of_fit(fits, trials).pivot(index=["participant", "condition"], columns="model", values="p")
        < 0.05
    )
    best = fits.loc[fits.groupby(["participant", "condition"])["aicc"].idxmin()].set_index(
        ["participant", "condition"]
    )["model"]
    missed["each one's best"] = [missed.loc[key, best[key]] for key in missed.index]
    print(pd.DataFrame({"misfits": missed.sum(), "of VVO's": missed[missed["VVO"]].sum()}))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ("simulators", "keshvari", "limits", "paper"):
        globals()[part]()
    finish()
