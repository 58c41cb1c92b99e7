import numpy as np
import pandas as pd
import pytest

import modeling
from modeling import gemm
from modeling.memory.history import FEATURE_NEEDS
from modeling.memory.recall import RAT_D, memory_model, memory_models
from participants import InputError
from tests.helpers import run
from tests.reports import text_of_pdf


@pytest.fixture(scope="module")
def log():
    return gemm.simulate(n_epochs=40, seed=1)


@pytest.fixture(scope="module")
def trials(log):
    return gemm.trials_of_log(log)


def test_rat_d(shared):
    trials = gemm.read_data(shared / "joo2021_rat_d_counts.csv").trials
    rates = gemm.error_rates(RAT_D, trials)
    published = [0.1526, 0.0686, 0.0451, 0.0376, 0.2973, 0.2079, 0.1679, 0.1493, 0.3796, 0.3130, 0.2760, 0.2550]
    assert rates["predicted"].round(4).tolist() == published
    assert rates["chi2"].sum() == pytest.approx(27.27, abs=0.005)
    best = gemm.fit(trials).set_index("model").loc["gemm"]
    assert (best["nll"], best["a1"], best["a2"], best["sigma0_over_a0"]) == pytest.approx(
        (1238.83, 0, 0.32, 0.42), abs=0.015
    )
    assert best["p"] < 0.01
    assert gemm.fit(trials, ["gemm"], objective="chi2")["chi2"][0] == pytest.approx(26.07, abs=0.005)
    assert gemm.fit(trials, ["gemm"], any_sign=True)["nll"][0] == pytest.approx(1238.45, abs=0.005)


@pytest.mark.parametrize("name", ["gemm", "gaussian", "proportional"])
def test_the_closed_form_matches_sampling(name):
    rng = np.random.default_rng(0)
    distractor, target = (memory_model(name).recall(RAT_D, np.full(200_000, age), rng) for age in (2.0, 5.0))
    assert gemm.error_probability(RAT_D, 2, 5, name)[0] == pytest.approx((distractor > target).mean(), abs=0.003)


def test_the_task():
    ages = gemm.trials_of_log(gemm.simulate(n_epochs=300))["distractor_age"]
    assert ages.value_counts(normalize=True).sort_index().tolist() == pytest.approx([0.35, 0.34, 0.31], abs=0.01)
    lit = gemm.trials_of_log(gemm.simulate(n_epochs=300, agent="lit longest ago", invalid_rate=0))
    assert (lit["outcome"] == "correct").mean() == pytest.approx(0.68, abs=0.01)
    assert gemm.strategy_agreement(lit).set_index("strategy")["agreement"].idxmax() == "lit longest ago"
    assert gemm.reward([0, 10]) == pytest.approx([0.354, 4.05], abs=0.005)


def test_ages_follow_actual_visits():
    cues = [("A", ""), ("B", ""), ("C", ""), ("A", "B"), ("A", "B"), ("B", "C"), ("A", "B")]
    log = pd.DataFrame(cues, columns=["cue1", "cue2"]).assign(subject="r", epoch=1, choice=list("ABCBCBA"))
    found = gemm.trials_of_log(log)[["target_age", "distractor_age", "outcome"]].to_numpy().tolist()
    assert found == [[3, 2, "error"], [4, 1, "invalid"], [2, 1, "correct"], [6, 1, "correct"]]


def test_no_feature_knows_its_own_trial_or_a_later_one(log):
    short = log[log["epoch"] == 1]
    before = gemm.trials_of_log(short)
    assert len(FEATURE_NEEDS) == 20
    for row in (10, 33, 60):
        changed = short.copy()
        other = "A" if short["choice"][row] != "A" else "C"
        changed.loc[row, ["choice", "choice_branch", "bet", "reward"]] = [other, "AC".index(other) + 1, 9.0, 7.0]
        same = (gemm.trials_of_log(changed)[list(FEATURE_NEEDS)] == before[list(FEATURE_NEEDS)]).all(axis=1)
        assert same[: row - 5].all()
        assert not same[row - 5 :].all()


def test_the_network_finds_what_is_there_and_nothing_in_shuffled_outcomes(trials):
    auc = gemm.decision_variable(trials, n_networks=2)[1].set_index("predictor")["auc"]
    assert auc["Constant"] == 0.5
    assert auc.drop("Constant").min() > 0.6
    shuffled = trials.assign(outcome=np.random.default_rng(0).permutation(trials["outcome"]))
    assert gemm.decision_variable(shuffled, n_networks=2)[1]["auc"].tolist() == pytest.approx([0.5] * 4, abs=0.04)


def test_a_simulated_rat_is_recovered(trials):
    fits = gemm.fit(trials).set_index("model")
    assert set(fits.index) == set(map(str, memory_models()))
    assert (
        gemm.error_rates(fits.loc["gemm"], trials)["predicted"] - gemm.error_rates(RAT_D, trials)["predicted"]
    ).abs().max() < 0.05
    assert all(
        fits.loc["gemm", f"{name}_low"] <= value <= fits.loc["gemm", f"{name}_high"] for name, value in RAT_D.items()
    )
    assert (fits.loc[["constant", "linear", "proportional"], "nll"] >= fits.loc["gemm", "nll"] - 1e-3).all()
    assert (gemm.bet_statistics(trials)["p"] < 1e-6).all()


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("choice", "Z", "not a known port"),
        ("cue2", "Z", "not a known port"),
        ("bet", -1.5, "negative"),
        ("bet", 999, "may be a code"),
        ("choice_time", 0, "before"),
    ],
)
def test_a_bad_row_is_named(log, tmp_path, column, value, message):
    bad = log[:80].copy()
    bad.loc[20, column] = value
    bad.to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(InputError, match=f"row 22, column {column}.*{message}"):
        gemm.read_data(tmp_path / "log.csv")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("D;1;2;5;6", "row 3, column n_errors.*more errors"),
        ("Total;1;2;5;1", "row 3, column subject.*row of totals"),
        ("D;1;2;5000000;1", "counts.csv: the counts add up to 5,000,005 trials.*the limit"),
    ],
)
def test_a_bad_row_of_counts_is_named(tmp_path, monkeypatch, row, message):
    (tmp_path / "counts.csv").write_text(f"subject;distractor_age;target_age;n_trials;n_errors\nD;1;3;5;1\n{row}\n")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    with pytest.raises(InputError, match=message):
        gemm.read_data("~/counts.csv")


def test_a_bare_log_with_gaps_and_a_short_epoch(log, tmp_path):
    bare = log.loc[: 76 * 10 + 12, ["subject", "epoch", "cue1", "cue2", "choice", "bet"]]
    bare.assign(bet=bare["bet"].mask(bare.index == 30)).to_csv(tmp_path / "log.csv", index=False)
    said = run("modeling", "gemm", "fit", tmp_path / "log.csv", "--out", tmp_path / "fits", "--min-epoch-trials", 20)
    assert "Read 700 choices" in said
    assert "with no bet: 1" in said
    page = gemm.report(tmp_path / "fits", tmp_path / "report", n_networks=1).read_text("utf-8")
    assert "cannot supply these features: target_seconds" in page


@pytest.mark.long
def test_the_demo_is_labelled_as_simulated(tmp_path):
    run("modeling", "gemm", "demo", "--out", tmp_path)
    drawn = text_of_pdf(tmp_path / "report" / "figures" / "across_species.pdf")
    assert all(text in drawn for text in ("Simulated subject sim", "Simulated people, change detection", "Bet (s)"))
    for table in [*(tmp_path / "report" / "tables").glob("*.csv"), tmp_path / "rat-results" / "fits.csv"]:
        assert pd.read_csv(table)["simulated"].all()


def test_gaps_and_overlaps_in_logs_are_refused(log, tmp_path):
    with pytest.raises(InputError, match=r"column trial.*does not follow"):
        gemm.trials_of_log(log[:70].assign(trial=range(70)).drop(30))
    for rows, kind in ((76, int), (152, float)):
        log[:rows].astype({"epoch": kind}).to_csv(tmp_path / f"{rows}.csv", index=False)
    with pytest.raises(InputError, match="epoch 1 of sim1 is in two files"):
        gemm.read_data(list(tmp_path.iterdir()))


def test_one_failing_subject_stops_no_other_and_refits_work(log, tmp_path):
    pd.concat([log[:760], log[:8].assign(subject="few")]).to_csv(tmp_path / "log.csv", index=False)
    options = ("--models", "gemm,linear", "--fix", "b0=0.3", "--cross-validate", 3, "--cores", 2)
    said = run("modeling", "gemm", "fit", tmp_path / "log.csv", "--out", tmp_path / "fits", *options, succeeds=False)
    assert "FAILED: gemm for few: 2 trials are too few" in said
    fits = gemm.load_results(tmp_path / "fits").fits.query("subject == 'sim1'")
    assert (fits["b0"].tolist(), fits["n_params"].tolist()) == ([0.3, 0.3], [2, 1])
    assert (fits["cv_nll"] - fits["nll"]).between(0, 10).all()
    assert set(pd.read_csv(tmp_path / "fits" / "comparison.csv")["criterion"]) == {"aicc", "bic", "cv"}
    page = gemm.report(tmp_path / "fits", tmp_path / "report", n_networks=1).read_text("utf-8")
    assert "few is left out, because a fit failed" in page and "b0 was fixed at 0.3" in page


def test_memory_models_go_through_the_same_recovery_and_checks(log, trials, tmp_path):
    log.to_csv(tmp_path / "log.csv", index=False)
    gemm.fit_to_folder(gemm.read_data(tmp_path / "log.csv"), tmp_path / "fits", models="gemm,constant")
    for options in ({"fits": tmp_path / "fits"}, {"models": "gemm,constant"}):
        confusion = modeling.write_recovery(tmp_path / "recovery", n_participants=4, **options).tables["confusion"]
        assert confusion.query("true == chosen")["p_chosen_given_true"].min() >= 0.5
    p = modeling.goodness_of_fit(modeling.fit(trials, "gemm,constant"), trials)["p"]
    assert p[0] > 0.05 > p[1]
    with pytest.raises(InputError, match="Fit them apart"):
        modeling.fit(trials, "gemm,VVO")


def test_with_any_sign_the_optimum_may_lie_where_an_sd_is_zero():
    trials = gemm.trials_of_log(gemm.simulate(n_epochs=4))
    fit = gemm.fit(trials, "linear", any_sign=True).iloc[0]
    valid = trials[trials["outcome"] != "invalid"]

    def nll(b1):  # along the line where age 1 has an SD of zero
        p = gemm.error_probability({"b0": -b1, "b1": b1}, valid["distractor_age"], valid["target_age"], "linear")
        return -np.log(np.where(valid["outcome"] == "error", p, 1 - p)).sum()

    assert fit["b0"] + fit["b1"] == pytest.approx(0, abs=1e-5)
    assert fit["nll"] == pytest.approx(min(map(nll, np.linspace(0.5, 4, 700))), abs=0.002)


def test_long_lags_are_shown_and_tested(cases, tmp_path):
    fits, _ = gemm.fit_to_folder(gemm.read_data(cases / "long_lags.csv"), tmp_path / "fits", models="gemm")
    assert (fits["df"][0], fits["p"][0] > 0.5) == (4, True)
    gemm.report(tmp_path / "fits", tmp_path / "report")
    rates = pd.read_csv(tmp_path / "report" / "tables" / "error_rates.csv")
    assert rates["target_age"].tolist() == [8, 16, 16, 32, 32, 64, 64]
    (figure,) = (tmp_path / "report" / "figures").glob("gemm_*.pdf")
    ages = text_of_pdf(figure).split()
    assert all(str(age) in ages for age in {*rates["distractor_age"], *rates["target_age"]})


def test_every_choice_is_in_one_trial_type_of_enough_trials():
    rng = np.random.default_rng(0)
    for n, oldest in ((30, 3), (500, 3), (500, 80), (20_000, 80)):
        distractor = rng.integers(1, oldest + 1, n)
        ages = {"distractor_age": distractor, "target_age": distractor + rng.geometric(0.1, n)}
        rates = gemm.error_rates(RAT_D, pd.DataFrame(ages | {"subject": "a", "outcome": "correct"}))
        assert (rates["n"].sum(), rates["n"].min() >= min(n, 40), len(rates) <= 12 * 12) == (n, True, True)
        for row in rates.itertuples():
            within = (row.distractor_age <= distractor) & (distractor <= row.oldest_distractor)
            assert (
                within & (row.target_age <= ages["target_age"]) & (ages["target_age"] <= row.oldest_target)
            ).sum() == row.n
