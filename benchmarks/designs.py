"""What more levels of reliability cost, and whether their fits converge."""

import numpy as np
import pandas as pd

import modeling
from benchmarks.common import check, finish, timed

ONE_CORE = modeling.Runner(1)


def people(levels, set_size, n):
    studies = [
        modeling.simulate_study(model, n_participants=n, reliabilities=levels, set_sizes=[set_size], seed=11)[0]
        for model in ("VVO", "FSO")
    ]
    return pd.concat([trials.assign(participant=trials["participant"] + "ab"[k]) for k, trials in enumerate(studies)])


def main():
    modeling.fit(people(2, 4, 1), "FFO")
    cost = {}
    for levels, set_size, n in ((2, 4, 3), (3, 4, 3), (6, 8, 1)):
        fits, _, cpu = timed(modeling.fit, trials := people(levels, set_size, n), runner=ONE_CORE)
        cost[levels] = cpu / len(fits)
        gap = np.maximum(fits["nll"] - modeling.fit(trials, effort=3, seed=1)["nll"], 0)
        print(
            f"{levels} levels at set size {set_size}: {1000 * cost[levels]:.0f} ms a fit; of {len(gap)} fits, "
            f"{(gap <= 0.5).sum()} within 0.5 of effort 3, worst {gap.max():.2f}"
        )
    check(cost[3] <= 3 * cost[2], f"three levels cost {cost[3] / cost[2]:.1f} times two")
    print(f"Six levels at set size 8 cost {cost[6] / cost[2]:.0f} times two at set size 4.")


if __name__ == "__main__":
    main()
    finish()
