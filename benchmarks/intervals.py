"""Coverage of the profile intervals, and the size and power of the goodness-of-fit check."""

import joblib
import numpy as np

import modeling
from benchmarks.common import best_known, by_dataset, check, finish
from modeling.inference.interval_end import DROP
from modeling.observers.parameters import PARAMETERS

PEOPLE, ENDS_CHECKED = 200, 240


def fall(row, end, trials, best):
    """The profile's fall at an end, by a long search from scratch with that parameter fixed."""
    fixed = {row["parameter"]: row[end]}
    return modeling.fit(trials, "VVO", fixed=fixed, seed=5, effort=10, runner=modeling.Runner(1))["nll"][0] - best


def main():
    row = best_known().query("participant == 'S03' and condition == 'ellipse' and model == 'VVO'").iloc[0]
    truth = {name: row[name] for name in PARAMETERS if name in row and np.isfinite(row[name])}
    trials, _ = modeling.simulate_study(n_participants=PEOPLE, conditions=["ellipse"], params=truth, seed=3)
    fits = modeling.fit(trials, "VVO,VSO")
    rejected = (modeling.goodness_of_fit(fits, trials).set_index("model")["p"] <= 0.05).groupby("model").mean()
    check(
        rejected["VVO"] <= 0.1 and rejected["VSO"] >= 0.9,
        f"rejected at 5%: VVO {rejected['VVO']:.1%}, VSO {rejected['VSO']:.1%}",
    )

    fits = fits[fits["model"] == "VVO"]
    intervals = modeling.profile_intervals(fits, trials)
    for name, own in intervals.groupby("parameter"):
        covered = ((own["low"] <= truth[name]) & (truth[name] <= own["high"])).mean()
        check(covered >= 0.9, f"{name}: covered {covered:.1%}")

    data, best = by_dataset(trials), fits.set_index("participant")["nll"]
    ends = [(row, end) for row in intervals.to_dict("records") for end in ("low", "high")]
    closed = [(row, end) for row, end in ends if not row[f"open_{end}"]]
    check(
        all(
            not PARAMETERS[row["parameter"]].low < row[end] < PARAMETERS[row["parameter"]].high
            for row, end in ends
            if row[f"open_{end}"]
        ),
        f"{len(ends) - len(closed)} of {len(ends)} ends are open, all at a bound",
    )
    sample = [closed[index] for index in np.random.default_rng(0).choice(len(closed), ENDS_CHECKED, replace=False)]
    calls = (
        joblib.delayed(fall)(row, end, data[row["participant"], "ellipse"], best[row["participant"]])
        for row, end in sample
    )
    falls = np.array(joblib.Parallel(-1, backend="threading")(calls))
    near = np.abs(falls - DROP) < 0.2
    check(
        near.all(),
        f"{near.sum()} of {len(falls)} sampled ends fall by 1.92 ± 0.2: median {np.median(falls):.2f}, range "
        f"{falls.min():.2f} to {falls.max():.2f}",
    )
    for index in np.flatnonzero(~near):
        print(
            "    ",
            sample[index][0]["participant"],
            sample[index][0]["parameter"],
            sample[index][1],
            round(falls[index], 2),
        )
    finish()


if __name__ == "__main__":
    main()
