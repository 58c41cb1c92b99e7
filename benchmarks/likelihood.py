"""The likelihood against the best known fits, the simulator, and its own finest grid."""

from dataclasses import replace
from itertools import product

import joblib
import numpy as np

import modeling
from benchmarks.common import best_known, by_dataset, check, finish, paper_trials
from modeling.observers.engine.layout import FINEST
from tests.draws import draw_case, excess_over_tolerance

REPEATS = 10_000


def one_case(case):
    values, kinds = draw_case(*case)
    finest = replace(modeling.Model.named(case[0]), resolution=FINEST)
    grids = modeling.predict(case[0], values, kinds) - modeling.predict(finest, values, kinds)
    return excess_over_tolerance(case[0], values, kinds, REPEATS, case[-1]), np.abs(grids).max()


def main():
    data, rows = by_dataset(paper_trials()), best_known().to_dict("records")
    gaps = np.abs(
        [modeling.log_likelihood(r["model"], r, data[r["participant"], r["condition"]]) + r["nll"] for r in rows]
    )
    check(
        (gaps < 0.2).sum() >= 360 and gaps.max() < 0.5,
        f"{(gaps < 0.2).sum()} of 364 within 0.2 of the table; worst {gaps.max():.3f}",
    )

    papers = [modeling.Design(condition, (size,)) for condition in ("ellipse", "line") for size in (1, 4, 8)]
    others = [
        modeling.Design(("a", "line")[(levels + period // 180) % 2], (3, 8), levels, period_deg=period, probe=probe)
        for levels, period, probe in product(range(1, 7), (180, 360), ("whole", "single"))
    ]
    cases = [*product(modeling.MODEL_NAMES, papers, range(8)), *product(modeling.MODEL_NAMES, others, range(2))]
    excess, grids = np.array(joblib.Parallel(-1)(joblib.delayed(one_case)(case) for case in cases)).T
    check(
        excess.max() <= 0,
        f"{(excess <= 0).sum()} of {len(cases)} draws within 0.003 + 4 SE of {REPEATS:,} simulations a trial",
    )
    check(
        grids.max() < 0.003, f"predict against the finest grid: median {np.median(grids):.1e}, worst {grids.max():.1e}"
    )
    for index in np.flatnonzero((excess > 0) | (grids > 0.003)):
        print(
            cases[index],
            f"{excess[index]:.4f} {grids[index]:.4f}",
            {k: round(v, 4) for k, v in draw_case(*cases[index])[0].items()},
        )
    finish()


if __name__ == "__main__":
    main()
