"""Does the default search find the optimum? On the paper's data, and on simulated people.

Usage: python -m benchmarks.optima [paper | confirm | simulated [SEED]]
"""

import sys
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
from scipy.special import digamma

import modeling
from benchmarks.common import KEYS, best_known, by_dataset, check, finish, paper_trials
from modeling import Design, Model
from modeling.observers.data import ChangeData
from modeling.observers.design import blank_trials
from modeling.observers.engine.layout import FINEST

FIT = [*KEYS, "model"]


def rescored(fits, trials):
    """The nll of each fit's parameters on a much finer grid than any that the search uses."""
    data = by_dataset(trials)
    calls = (
        joblib.delayed(modeling.log_likelihood)(
            replace(Model.named(row["model"]), resolution=FINEST), row, data[row["participant"], row["condition"]]
        )
        for row in fits.to_dict("records")
    )
    return fits.assign(score=-np.array(joblib.Parallel(-1, backend="threading")(calls))).set_index(FIT)


def judge(fits, reference, label):
    gap, share = fits["score"] - reference, 345 / 364
    check(gap.max() <= 0.5, f"{label}: {(gap <= 0.5).sum()} of {len(gap)} within 0.5; worst {gap.max():.2f}")
    check(
        (gap <= 0.1).mean() >= share,
        f"{label}: {(gap <= 0.1).sum()} within 0.1; {(gap < -0.5).sum()} better by over 0.5",
    )
    error = (fits["nll"] - fits["score"]).abs()
    check(error.max() <= 0.2, f"{label}: reported nll within {error.max():.3f} of the finest grid")
    for key in gap.index[(gap > 0.5) | (error.reindex(gap.index) > 0.2)]:
        print("    ", key, f"gap {gap[key]:.2f}, grid error {error[key]:.2f}")
    nested = [
        fits.loc[(person, condition, name), "score"] - fits.loc[(person, condition, str(case)), "score"]
        for person, condition, name in fits.index
        for case in Model.named(name).special_cases(Design(condition))
    ]
    check(max(nested) <= 0.1, f"{label}: at most {max(nested):.3f} worse than a nested model")


def paper():
    trials, reference = paper_trials(), best_known().set_index(FIT)["nll"]
    for seed in range(3):
        judge(rescored(modeling.fit(trials, "paper", seed=seed), trials), reference, f"paper, seed {seed}")


def simulated_nll(row, trials, repeats):
    """The simulator's own estimate of the nll, with its first-order bias removed, and its SE."""
    kinds = (
        trials.assign(size=trials["change_deg"].round(6)).groupby(["n_high", "target_high", "size"]).ngroup().to_numpy()
    )
    _, first, count = np.unique(kinds, return_index=True, return_counts=True)
    draws = repeats * count
    answers = modeling.simulate(row["model"], row, trials.iloc[np.repeat(first, draws)], seed=0)["response"].to_numpy()
    yes, said = np.add.reduceat(answers, np.cumsum(draws) - draws), np.bincount(kinds, trials["response"])
    nll = -(said * digamma(yes + 1) + (count - said) * digamma(draws - yes + 1) - count * digamma(draws + 1)).sum()
    p = (yes + 0.5) / (draws + 1)
    return nll, np.sqrt(((said - count * p) ** 2 / (p * (1 - p) * draws)).sum())


def confirm(repeats=1500):
    """Every distinct fit that beats the table by more than 0.5, scored by the simulator alone."""
    trials = paper_trials()
    fits, data = modeling.fit(trials).set_index(FIT), by_dataset(trials)
    fits["table"] = best_known().set_index(FIT)["nll"]
    better = fits[fits["nll"] < fits["table"] - 0.5].reset_index()
    distinct = (
        better.assign(level=better["nll"].round(1))
        .sort_values("n_params", kind="stable")
        .drop_duplicates([*KEYS, "level"])
    )
    rows = distinct.sort_values(FIT).to_dict("records")
    found = joblib.Parallel(-1)(
        joblib.delayed(simulated_nll)(row, data[row["participant"], row["condition"]], repeats) for row in rows
    )
    table = pd.DataFrame(rows)[[*FIT, "table", "nll"]].assign(simulator=[f[0] for f in found], se=[f[1] for f in found])
    print(table.round(2).to_string(index=False))
    z = (table["simulator"] - table["nll"]) / table["se"]
    check(
        z.abs().max() < 4,
        f"{len(better)} fits ({len(table)} distinct) beat the table; the simulator's z: mean {z.mean():.2f}, SD "
        f"{z.std():.2f}, worst {z.abs().max():.1f}",
    )


def simulated(seed=104):
    rng, parts, truth = np.random.default_rng(int(seed)), [], []
    for index in range(42):
        model, kind = Model.named(modeling.MODEL_NAMES[index % 14]), ("ordinary", "chance", "ceiling")[index // 14]
        condition, n = str(rng.choice(["ellipse", "line"])), (200, 2000, 600, 20_000, 5000)[index % 5]
        given = {
            "ordinary": {},
            "chance": {
                "j_high": rng.uniform(1, 3),
                "j_low": rng.uniform(0.3, 1),
                "j_line": 2,
                "tau": 2,
                "lapse": rng.uniform(0.2, 0.6),
            },
            "ceiling": {"j_high": rng.uniform(150, 290), "j_low": rng.uniform(60, 140), "j_line": 200, "lapse": 0.002},
        }[kind]
        blank = blank_trials(Design(condition), n, rng, f"{model}-{kind}-{n}")
        values = model.plausible(ChangeData.of("", condition, blank), rng, given)
        parts.append(modeling.simulate(model, values, blank, rng))
        truth.append({"participant": blank["participant"][0], "condition": condition, "model": str(model), **values})
    trials = pd.concat(parts, ignore_index=True)
    fits, long = (rescored(modeling.fit(trials, **options), trials) for options in ({}, {"seed": 1, "effort": 30}))
    print(f"The long search has {long['n_starts'].sum() / fits['n_starts'].sum():.0f} times the starts.")
    judge(fits, long["score"], "simulated")
    behind = (fits["score"] - rescored(pd.DataFrame(truth), trials)["score"]).dropna()
    check(
        behind.max() <= 0,
        f"simulated: every generator's fit beats its true parameters, by at least {-behind.max():.2f}",
    )


if __name__ == "__main__":
    parts = {"paper": paper, "confirm": confirm, "simulated": simulated}
    for name in sys.argv[1:2] or parts:
        parts[name](*sys.argv[2:])
    finish()
