"""Each sentence, on data where it should be said and on data where it should not."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import modeling
from modeling import gemm
from modeling.cli.terminal import show_comparison
from modeling.comparison.findings import finding, findings, probability
from modeling.comparison.scores import scores_of
from modeling.comparison.ties import could_win
from participants import load_trials, read_trials
from tests.helpers import run, saved
from tests.modeling.test_comparison import add_controls, fits_of
from tests.null_studies import null_study, what_is_said

WINS = r"is (probably )?the most common|leads|fits? .*best"
USED = "Using uncertainty fits better"


def test_the_papers_best_known_fits(shared):
    fits = modeling.read_fits(shared / "yoo2021_best_known_fits.csv")
    ellipse, line = findings(fits, modeling.compare(fits))
    assert re.search(r"VVO is (probably )?the most common", ellipse)
    assert "VVO is probably the most common" in line
    assert modeling.compare_uncertainty_use(fits)["better"].tolist() == ["using"] * 2
    assert USED not in ellipse + line  # that table has no control fits


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("coins", "better than guessing"),
        ("two cells", "fit about equally well"),
        ("no changes", "nothing ever changed"),
    ],
)
def test_trials_that_cannot_tell_models_apart_name_no_winner(kind, cause, capsys):
    fits = modeling.fit(null_study(kind, 12, 400), "VVO,VSO,FFO,FSM")
    for models in (["VVO", "VSO"], ["VVO", "FFO"], ["VVO", "VSO", "FFO", "FSM"]):
        main, families = what_is_said(own := fits[fits["model"].isin(models)])
        assert "cannot tell" in main and cause in main
        assert not re.search(f"{WINS}|fits better", " ".join([main, *families.values()]))
        show_comparison(modeling.compare(own), [])
        assert not re.search(r"\d\*", capsys.readouterr().out)


def test_the_page_and_the_terminal_agree_on_two_cells(cases, tmp_path):
    run("modeling", "fit", cases / "two_points.csv", "--out", tmp_path, "--models", "VVO,VSO")
    page = html.unescape(modeling.write_report(tmp_path, tmp_path, intervals="none").read_text("utf-8"))
    for said in (run("modeling", "compare", tmp_path), page):
        assert "cannot tell the leading models apart" in said
        assert not re.search(f"VVO.{{0,20}} ({WINS})|fits better", said)


@pytest.mark.parametrize("models", ["VVO,VSO", "FFO,VSO", "VVO,VSO,FFO,FFM,FSM"])
def test_one_reliability_without_uncertainty_is_not_told_that_it_is_used(models):
    fits = modeling.fit(null_study("FSM", 16, 800, reliabilities=1), models)
    assert modeling.compare_uncertainty_use(fits).get("better", pd.Series()).ne("using").all()
    main, _ = what_is_said(fits)
    assert USED not in main and "Use Uncertainty" not in main


@pytest.mark.parametrize(("truth", "verdict"), [("VVO", "used"), ("FFM", "used"), ("FSM", "ignored")])
def test_a_real_lead_gets_its_verdict(truth, verdict):
    trials, _ = modeling.simulate_study(truth, n_participants=8, conditions="ellipse")
    assert modeling.compare_uncertainty_use(modeling.fit(trials))["verdict"].tolist() == [verdict]


@pytest.mark.parametrize(("leads", "verdict"), [([20, 9], "used"), ([20, 2], "undecided"), ([-9, -20], "ignored")])
def test_a_few_people_must_each_show_it_and_get_no_interval(leads, verdict):
    fits = add_controls(fits_of({"VVO": [50.0, 50], "VSO": 50.0 + np.array(leads)}))
    use = modeling.compare_uncertainty_use(fits)
    assert use["verdict"][0] == verdict
    assert "interval" not in findings(fits, modeling.compare(fits))[0]


def test_the_claim_rests_on_every_ignoring_model():
    nll = {"VVO": np.full(10, 5.0), "VSO": np.full(10, 30.0), "FLM": np.zeros(10)}
    assert modeling.compare_uncertainty_use(add_controls(fits_of(nll)))["verdict"][0] == "ignored"
    assert modeling.compare_uncertainty_use(add_controls(fits_of(nll)).query("model != 'FLM'"))["verdict"][0] == "used"


def test_a_special_case_may_win_by_being_simpler_but_another_model_may_not():
    def said(rival, **columns):
        fits = fits_of({"FFO": np.full(20, 0.2), rival: np.zeros(20)})
        return finding(modeling.compare(fits.assign(n_params=5 + 2 * (fits["model"] == rival), **columns)))

    assert "FFO is the most common" in said("VVO", n_displays=500)
    assert "cannot tell" in said("VVO", n_displays=2)
    assert "cannot tell" in said("VSO", n_displays=500)


def test_rats_at_chance_have_no_winner():
    trials = pd.concat(
        gemm.trials_of_log(gemm.simulate(n_epochs=5, seed=seed)).assign(subject=f"r{seed}") for seed in range(8)
    )
    coins = trials.assign(outcome=np.random.default_rng(0).choice(["correct", "error"], len(trials)))
    assert "better than guessing" in finding(gemm.compare(gemm.fit(coins, "gemm,constant", intervals=False)))


@pytest.mark.parametrize(
    ("value", "text"), [(0.976, "0.98"), (0.9496, "0.949"), (0.95, "0.95"), (0.7499, "0.749"), (0.996, ">0.99")]
)
def test_a_probability_is_never_rounded_up_to_a_threshold(value, text):
    assert probability(value) == text


def test_the_numbers_in_the_text_are_those_in_the_tables(tmp_path):
    trials, _ = modeling.simulate_study("FFM", n_participants=7, n_trials=1000, conditions="ellipse")
    modeling.fit_to_folder(load_trials(saved(tmp_path, trials)), tmp_path, models="FFM,FSM")
    page = html.unescape(modeling.write_report(tmp_path, tmp_path, intervals="none").read_text("utf-8"))
    numbers = re.search(r"probability (\S+) by AICc and (\S+) by BIC.*? by (\d+) \(95% interval (\d+) to (\d+)", page)
    row = re.search(r"\| FFM .*", (tmp_path / "tables" / "pxp_ellipse.md").read_text("utf-8"))[0]
    assert all(f" {number} " in row.replace("\\", "") for number in numbers.groups()[:2])
    assert "{} [{}, {}]".format(*numbers.groups()[2:]) in page


def test_one_participant_gets_no_pxp(capsys):
    fits = fits_of({"VVO": [0.0], "FSM": [20.0]})
    for table in (modeling.compare(fits), modeling.compare_families(fits)):
        assert table[["frequency", "xp", "pxp", "bor", "xp_exact"]].isna().all(axis=None)
    show_comparison(rows := modeling.compare(fits), [finding(rows)])
    said = capsys.readouterr().out
    assert "fits this one participant best" in said
    assert "pxp" not in said and "risk" not in said


def test_a_leave_one_out_range_holds_its_estimate():
    rows = modeling.compare(fits_of({"VVO": np.zeros(6), "FSM": np.full(6, 20.0)}))
    assert rows["pxp"].between(rows["pxp_loo_min"], rows["pxp_loo_max"]).all()
    assert (rows["pxp_loo_min"] < rows["pxp_loo_max"]).all()


def test_rare_changes_neither_hide_nor_make_sensitivity():
    rng, target = np.random.default_rng(0), np.resize([1, 0, 0, 0, 0], 1000)
    answers = {"never": 0 * target, "guesses": rng.random(1000) < 0.2, "sees": target ^ (rng.random(1000) < 0.3)}
    trials = pd.concat(pd.DataFrame({"participant": who, "response": 1 * own}) for who, own in answers.items())
    trials = trials.assign(condition="line", set_size=4, target=np.tile(target, 3), change_deg=np.tile(40 * target, 3))
    assert modeling.data_quality(trials)["flags"].tolist() == ["near chance", "near chance", ""]
    guesses, never, sees = modeling.sensitivity(trials)["d_prime"]
    assert (never, guesses, sees) == (0, pytest.approx(0, abs=0.25), pytest.approx(2 * ndtri(0.7), abs=0.25))
    assert set(modeling.data_quality(trials.query("target == 0"))["flags"]) == {"no changes"}


def test_the_reference_case_of_rare_changes(cases):
    flags = modeling.data_quality(read_trials(cases / "rare_changes.csv")).set_index("participant")["flags"]
    assert flags[["P00", "P01"]].tolist() == ["near chance"] * 2


@pytest.mark.long
def test_a_plan_counts_no_win_where_a_comparison_would_name_no_winner():
    """FSM has fewer parameters than VSO, and so gets the pxp, but with so few trials it fits no better."""
    options = {"truth": "FSM", "models": "FSM,VSO", "participants": [16], "trials": [100], "simulations": 32}
    power = modeling.plan(designs=[modeling.Design("ellipse")], **options).set_index("criterion")["power"]
    trials, _ = modeling.simulate_study("FSM", n_participants=16, n_trials=100, conditions="ellipse")
    comparison = modeling.compare(modeling.fit(trials, options["models"]))
    assert comparison.query("model == 'FSM'")["pxp"].min() > 0.95
    assert "cannot tell" in finding(comparison)
    assert power.max() < 0.3


def test_planned_studies_are_tied_as_real_ones_are():
    rng = np.random.default_rng(0)
    fits = fits_of({"VVO": np.full(30, 50.0), "VSO": 50.6 + rng.normal(size=30), "FFM": 50.8 + rng.normal(size=30)})
    scores, studies = next(scores_of(fits)), rng.integers(30, size=(12, 7))
    members = {name: [name] for name in scores.table}
    planned = could_win(fits, members, scores.contenders.contains, "VVO", studies)
    real = [
        modeling.compare(fits_of(nll.iloc[study].reset_index(drop=True))).query("model == 'VVO'").iloc[0]
        for nll in [fits.pivot(index="participant", columns="model", values="nll")]
        for study in studies
    ]
    assert planned.tolist() == [row["unbeaten"] + row["uninformative"] == "" for row in real]
    assert 0 < planned.sum() < len(studies)


def test_recovery_and_planning_use_the_trials_that_were_shown(tmp_path):
    """Two displays tell no models apart, as new and varied trials would."""
    modeling.fit_to_folder(load_trials(saved(tmp_path, null_study("two cells", 4, 500))), tmp_path, models="FFO,FSM")
    for source in (tmp_path, tmp_path / "fits.csv"):
        page = modeling.write_recovery(tmp_path / "recovery", fits=source, n_participants=4)
        assert set(page.tables["recovery_fits"]["n_displays"]) == {2}
        assert "sees that person's trials" in page.findings[-1]
    options = {"truth": "FFO", "models": "FFO,FSM", "participants": [8], "trials": [3000], "simulations": 16}
    power = modeling.write_plan(tmp_path / "plan", fits=tmp_path, **options).tables["power"]
    assert (set(power["condition"]), power["power"].max()) == ({"ellipse"}, 0)
    bare = modeling.write_recovery(
        tmp_path / "recovery", fits=saved(tmp_path, modeling.read_fits(tmp_path), "t.csv"), n_participants=2
    )
    assert "Trials are drawn" in bare.findings[-1]


def test_a_lead_that_may_be_the_rules_gives_no_verdict():
    trials, _ = modeling.simulate_study("FFO", n_participants=6, n_trials=1000, conditions=["ellipse"])
    fits = add_controls(modeling.fit(trials, "FFO,FSO,FSM"))
    (unlike,) = modeling.compare_uncertainty_use(fits.query("model != 'FSO'")).to_dict("records")
    assert min(unlike["aicc_low"], unlike["deviance_low"]) > 6
    assert (unlike["better"], unlike["verdict"]) == ("", "undecided")
    assert modeling.compare_uncertainty_use(fits)["verdict"].item() == "used"
