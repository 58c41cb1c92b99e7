"""The GeMM: rat D beside the paper's method, and recovery on simulated rats."""

import numpy as np
from scipy.optimize import minimize

import modeling
from benchmarks.common import DATA, check, finish, timed
from modeling import gemm
from modeling.memory.recall import RAT_D

RATS = 100


def papers_method(cells, rng):
    """Nelder-Mead for 200 iterations, over 10,000 simulated trials a cell."""

    def chi2(x):
        a0, a1, a2, sigma0 = x
        recalled = []
        for age in (cells["distractor_age"].to_numpy(), cells["target_age"].to_numpy()):
            mean = abs(a0) * age
            variance = np.log1p((sigma0 * (1 + a1 * age + a2 * age**2) / mean) ** 2)
            recalled.append(rng.lognormal(np.log(mean) - variance / 2, np.sqrt(variance), (10_000, len(age))))
        return ((((recalled[0] > recalled[1]).mean(axis=0) - cells["observed"]) / cells["se"]) ** 2).sum()

    return minimize(chi2, [1, 0.3, 0.3, 0.3], method="Nelder-Mead", options={"maxiter": 200}).fun


def main():
    trials = gemm.read_data(DATA / "joo2021_rat_d_counts.csv").trials
    reached, _, slow = timed(papers_method, gemm.error_rates(RAT_D, trials), np.random.default_rng(0))
    gemm.fit(trials, ["gemm"])
    fits, _, fast = timed(lambda: [gemm.fit(trials, ["gemm"], intervals=False) for _ in range(20)])
    check(
        fits[0]["nll"][0] < 1238.835,
        f"rat D: nll {fits[0]['nll'][0]:.2f}; the paper's method reaches chi2 {reached:.1f}",
    )
    check(slow / (fast / 20) >= 100, f"{50 * fast:.1f} ms against {slow:.2f} s: {slow / (fast / 20):.0f} times faster")
    print(
        f"     with intervals: {1000 * timed(gemm.fit, trials, ['gemm'])[2]:.0f} ms; all five models with them: "
        f"{1000 * timed(gemm.fit, trials)[2]:.0f} ms"
    )

    worst, misses = [], []
    for seed in range(RATS):
        rat = gemm.trials_of_log(gemm.simulate(n_epochs=39, invalid_rate=0, seed=seed))  # 2,730 choices
        fit = gemm.fit(rat, ["gemm"], intervals=False).iloc[0]
        worst.append((gemm.error_rates(fit, rat)["predicted"] - gemm.error_rates(RAT_D, rat)["predicted"]).abs().max())
        seen, predicted = (
            modeling.signatures(table, discriminability_bins=4) for table in gemm.predicted_bets(fit, rat)
        )
        both = seen.assign(rank=seen.groupby(["signature", "series"]).cumcount()).merge(
            predicted.assign(rank=predicted.groupby(["signature", "series"]).cumcount()),
            on=["signature", "series", "rank"],
        )
        misses.append((both["y_x"] - both["y_y"]).abs().groupby(both["signature"]).median())
    check(
        np.mean(np.array(worst) <= 0.05) >= 0.9,
        f"every trial type's error rate within 0.05 in {np.sum(np.array(worst) <= 0.05)} of {RATS} rats",
    )
    for n_epochs in (4, 12, 39):
        log = gemm.simulate(n_subjects=200, n_epochs=n_epochs, invalid_rate=0, seed=RATS)
        rejected = (gemm.fit(gemm.trials_of_log(log), ["gemm"], intervals=False)["p"] < 0.05).mean()
        check(rejected <= 0.1, f"the test rejects a true GeMM for {rejected:.1%} of 200 with {70 * n_epochs} choices")
    calibration, psychometric, vevaiometric = np.mean(misses, axis=0)
    check(
        max(calibration, psychometric) < 0.03 and vevaiometric < 0.2,
        f"median miss of the signatures: {calibration:.3f} and {psychometric:.3f} in accuracy, "
        f"{vevaiometric:.2f} s in bets",
    )
    finish()


if __name__ == "__main__":
    main()
