"""Joint fits of the paper's data beside its separate ones, and how often an effect is claimed where there is none."""

import sys

import numpy as np

import modeling
from benchmarks.common import check, finish, paper_trials, timed
from tests.null_studies import delay_study

ONE_CORE = modeling.Runner(1)
THREE = "sigma_d + criterion + lapse ~ C(condition)"


def paper():
    trials = paper_trials()
    modeling.fit(trials.query("participant == 'S02'"), "FSM", joint=True)
    for models in ("VVO", None):
        separate, _, apart = timed(modeling.fit, trials, models, runner=ONE_CORE)
        for vary in ((), THREE):
            fits, _, cpu = timed(modeling.fit, trials, models, joint=True, vary=vary, runner=ONE_CORE)
            check(
                cpu <= 4 * apart,
                f"{models or 'all 14'}, {vary or 'all shared'}: {cpu / apart:.1f} times the separate fits",
            )
    for who, most in (("S02", 2132.9), ("S03", 1976.0)):
        (row,) = fits.query("participant == @who and model == 'VVO'").itertuples()
        check(row.n_params == 11 and row.nll <= most, f"{who}: {row.n_params} parameters, nll {row.nll:.1f}")
    keys = ["participant", "model"]
    free = modeling.fit(trials, joint=True, vary="* ~ C(condition)").set_index(keys)
    summed = separate.groupby(keys)[["nll", "n_params"]].sum().loc[free.index]
    gap = free["nll"] - summed["nll"]
    check(
        gap.max() < 0.01 and (free["n_params"] == summed["n_params"]).all(),
        f"everything varied, less the separate sum: {gap.min():.3f} to {gap.max():.3f} in {len(gap)} fits; "
        f"VVO {gap.xs('VVO', level='model').abs().max():.3f} at most",
    )


def convergence():
    trials = paper_trials().query("participant > 'S15'")  # the search was tuned on the first five people
    fits, longer = (modeling.fit(trials, joint=True, vary=THREE, effort=n, seed=n - 1) for n in (1, 3))
    gap = np.maximum(fits["nll"] - longer["nll"], 0)
    print(f"Of {len(gap)} joint fits, {(gap <= 0.5).sum()} are within 0.5 of effort 3; worst {gap.max():.2f}.")


def effects(n_studies=100):
    for slope in (0, -0.15):
        said, covered = 0, 0
        for seed in range(n_studies):
            table = modeling.effects(
                modeling.fit(delay_study(10, slope, seed), "FFO", vary="j_high ~ delay", runner=ONE_CORE)
            )
            said += (table["verdict"] == "shown").any()
            covered += table["low"].item() <= slope <= table["high"].item()
        claim = (
            f"slope {slope}: a direction is claimed in {said} of {n_studies} studies, and {covered} intervals cover it"
        )
        check(covered >= 0.9 * n_studies and (slope or said <= 0.05 * n_studies), claim)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("paper", "convergence", "effects"):
        globals()[name]()
    finish()
