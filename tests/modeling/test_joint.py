"""Fits that are split by a column, joined, or given formulas."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wilcoxon

import modeling
from modeling import FitSettings
from participants import InputError, load_trials, read_trials
from tests.helpers import run, saved
from tests.null_studies import delay_study

pytestmark = pytest.mark.filterwarnings("ignore:A person's trials are pooled")
THREE = "sigma_d + criterion + lapse ~ C(condition)"


@pytest.fixture(scope="module")
def two_conditions():
    return modeling.simulate_study("FFO", n_participants=2, n_trials=600)[0]


@pytest.fixture(scope="module")
def delays():
    return delay_study(7, -0.3, seed=0)


def test_the_papers_joint_fit(shared):
    trials = load_trials(shared / "yoo2021").trials.query("participant in ['S02', 'S03']")
    fits = modeling.fit(trials, "VVO", joint=True, vary=THREE)
    assert fits["n_params"].tolist() == [11, 11]
    assert (fits["nll"] <= [2132.9, 1976.0]).all()
    assert fits[["j_low[ellipse]", "j_low[line]", "j_high"]].notna().all(axis=None)


@pytest.mark.parametrize("reliabilities", [1, 2])
def test_with_everything_varied_a_joint_fit_is_the_sum_of_the_separate_ones(reliabilities):
    trials = modeling.simulate_study(n_participants=1, n_trials=600, reliabilities=reliabilities)[0]
    trials = trials[(trials["condition"] == "line") | (trials.index % 3 > 0)]
    models = "VVO,FLO,FSM"
    separate = modeling.fit(trials, models).groupby("model", sort=False)[["nll", "n_params", "n_trials"]].sum()
    joint = modeling.fit(trials, models, joint=True, vary="* ~ C(condition)").set_index("model")
    assert (joint[["n_params", "n_trials"]] == separate[["n_params", "n_trials"]]).all(axis=None)
    assert joint["nll"].to_numpy() == pytest.approx(separate["nll"].to_numpy(), abs=0.05)


@pytest.mark.parametrize(
    ("eccentricities", "precisions"),
    [
        ({}, {"j_high", "j_low"}),
        ({0.6: 0.5}, {"j_high", "j_low[a]", "j_low[b]"}),
        ({0.6: 0.9, 0.9: 0.95}, {"j_1", "j_2", "j_3"}),
        ({0.9: 0.6}, {"j_high", "j_low"}),
    ],
)
def test_a_precision_is_shared_just_where_the_reliability_is(eccentricities, precisions):
    trials = modeling.simulate_study("FSM", n_participants=1, n_trials=200, conditions=["a", "b"])[0]
    names, second = ["ecc1", "ecc2", "ecc3", "ecc4"], trials["condition"] == "b"
    trials.loc[second, names] = trials.loc[second, names].replace(eccentricities)
    fit = modeling.fit(trials.drop(columns="n_high"), "FSM", joint=True).iloc[0]
    assert set(fit.filter(like="j_").dropna().index) == precisions
    assert fit["n_params"] == len(precisions) + 3


def test_alpha_is_counted_only_where_formulas_leave_it_something_to_do():
    trials = modeling.simulate_study("FFO", n_participants=1, conditions="a", set_sizes=[1, 2, 4], reliabilities=1)[0]
    plain = modeling.fit(trials, "FFO").iloc[0]
    power, free = (
        modeling.fit(trials, "FFO", vary=f"j_high ~ {terms}").iloc[0] for terms in ("log(set_size)", "C(set_size)")
    )
    assert (power["n_params"], free["n_params"]) == (plain["n_params"], plain["n_params"] + 1)
    assert power["nll"] == pytest.approx(plain["nll"], abs=0.02)
    assert power["j_high:log(set_size)"] == pytest.approx(-plain["alpha"], abs=0.03)
    blocked = trials.assign(condition="n" + trials["set_size"].astype(str))
    assert modeling.fit(blocked, "FFO", joint=True)["nll"].item() == pytest.approx(plain["nll"], abs=0.02)


def test_a_slope_is_recovered_and_put_in_words(delays):
    fits = modeling.fit(delays, "FFO", vary="j_high ~ Delay")
    (row,) = (table := modeling.effects(fits)).itertuples()
    assert row.low < -0.3 < row.high < 0
    assert re.search("j_high is lower where Delay is higher|Performance changes with Delay", table.findings[0])
    assert fits["nll_shared"].tolist() == modeling.fit(delays, "FFO")["nll"].tolist()
    slopes = np.log(fits["j_high[delay=4]"] / fits["j_high[delay=1]"]) / 3
    assert fits["j_high:Delay"].to_numpy() == pytest.approx(slopes)
    # The interval is where the signed-rank test stops rejecting.
    assert wilcoxon(slopes - row.low + 1e-9).pvalue < 0.05 < wilcoxon(slopes - row.low - 1e-9).pvalue


def test_no_direction_is_claimed_without_an_effect_or_from_few_people(delays):
    (said,) = modeling.effects(modeling.fit(delay_study(7, 0, seed=1), "FFO", vary="j_high ~ delay")).findings
    assert "do not show whether j_high depends on delay" in said
    few = modeling.fit(delays.query("participant < 'sim004'"), "FFO", vary="j_high ~ delay")
    assert "needs 6 participants" in modeling.effects(few).findings[0]


def test_contrasts_with_different_references_are_never_averaged(delays):
    lacking = delays[(delays["participant"] != "sim001") | (delays["delay"] > 1)]
    fits = modeling.fit(lacking, "FSM", vary="j_high ~ C(delay)")
    assert fits.filter(like=":").count().to_dict() == {
        "j_high:C(delay)[2 vs 1]": 6,
        "j_high:C(delay)[4 vs 1]": 6,
    }
    counts = modeling.effects(fits).set_index("term")["n"].to_dict()
    assert counts == {"C(delay)[2 vs 1]": 6, "C(delay)[4 vs 1]": 6, "C(delay)[4 vs 2]": 7}


@pytest.mark.parametrize(
    ("slope", "winner"), [(-0.3, "condition FFO[j_high~delay] is"), (0, "do not decide: FFO leads")]
)
def test_two_folders_are_compared(tmp_path, slope, winner):
    reading = load_trials(saved(tmp_path, delay_study(12, slope, seed=2, n_trials=1500)))
    for name, vary in (("plain", ()), ("varied", "j_high ~ delay")):
        modeling.fit_to_folder(reading, tmp_path / name, models="FFO", settings=FitSettings(vary=vary))
    said = run("modeling", "compare", tmp_path / "plain", tmp_path / "varied")
    assert winner in said


def test_separate_fits_are_summed_beside_a_joint_one(two_conditions):
    separate, joint = (modeling.fit(two_conditions, "FFO", joint=joint) for joint in (False, True))
    table = modeling.compare(pd.concat([separate, joint]), reference="FFO").query("criterion == 'bic'")
    assert table["model"].tolist() == ["FFO", "FFO[separate]"]
    summed = 2 * separate["nll"].sum() + separate["n_params"].sum() * np.log(1200)
    assert table["sum_delta"].iloc[1] == pytest.approx(summed - joint["bic"].sum())
    with pytest.raises(InputError, match="different trials"):
        modeling.compare(pd.concat([separate[1:], joint]))


def test_by_gives_the_fits_of_each_part(delays):
    trials = delays.query("participant == 'sim001'")
    fits = modeling.fit(trials, "FFO", by="delay")
    assert fits["condition"].tolist() == [f"ellipse, delay={delay}" for delay in fits["delay"]]
    assert fits["nll"].tolist() == [modeling.fit(own, "FFO")["nll"].item() for _, own in trials.groupby("delay")]
    assert len(modeling.goodness_of_fit(fits, trials)) == 3
    with pytest.raises(InputError, match="split by different columns"):
        modeling.compare(pd.concat([fits, modeling.fit(trials, "FFO")]))


def test_a_row_of_a_joint_fit_serves_as_parameters(two_conditions):
    trials, settings = two_conditions.query("participant == 'sim001'"), FitSettings(fixed={"lapse": 0.02})
    fits = modeling.fit(trials, "FFO", joint=True, vary=THREE, fixed=settings.fixed, cross_validate=2)
    fit = fits.iloc[0]
    assert (fit["lapse[line]"], fit["n_params"]) == (0.02, 7)
    assert fit["cv_nll"] > fit["nll"]
    parts = [modeling.log_likelihood("FFO", fit, own) for _, own in trials.groupby("condition")]
    assert -sum(parts) == pytest.approx(fit["nll"], abs=0.01)
    intervals = modeling.profile_intervals(fits, trials, settings).set_index("parameter")
    end = intervals.loc["j_line", "low"]
    held = modeling.fit(trials, "FFO", joint=True, vary=THREE, fixed={"lapse": 0.02, "j_line": end})
    assert held["nll"].item() - fit["nll"] == pytest.approx(1.92, abs=0.25)


def test_joint_results_are_recovered(two_conditions, tmp_path):
    settings = FitSettings(joint=True, vary="criterion ~ C(condition)")
    modeling.fit_to_folder(
        load_trials(saved(tmp_path, two_conditions)), tmp_path / "r", models="FSM", settings=settings
    )
    table = modeling.write_recovery(tmp_path / "out", fits=tmp_path / "r", n_participants=2).tables[
        "parameter_recovery"
    ]
    assert "criterion[line]" in set(table["parameter"])


def test_the_blocks_and_groups_cases(cases):
    with pytest.warns(UserWarning, match="pooled over p_change"):
        trials = read_trials(cases / "blocks.csv")
    fit = modeling.fit(trials, "FFO", vary="criterion ~ C(p_change)").iloc[0]
    assert fit["criterion[p_change=0.7]"] < fit["criterion[p_change=0.3]"]
    fits = modeling.fit(read_trials(cases / "groups.csv"), "FFO,FSM", by="group")
    assert fits.groupby("group")["participant"].unique().map(list).to_dict() == {
        "control": ["c1", "c2"],
        "patient": ["p1", "p2"],
    }
    assert (modeling.compare(fits)["n_participants"] == 2).all()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("j_high", "is not a formula"),
        ("j_hi ~ delay", "None of these models has j_hi"),
        ("j_high ~ dilay", "no column dilay"),
        ("j_high ~ response", "is what is fitted"),
        ("criterion ~ correct", "correct tells the response"),
        ("j_high ~ 0 + delay", "needs an intercept"),
        ("j_high ~ C(condition)", "unless you add --joint"),
        ("j_high ~ change_deg", "the limit is 100"),
        ("j_high ~ log(delay - 1)", "not a finite number"),
        (["j_* ~ delay", "j_high ~ C(delay)"], "Two formulas"),
        ("j_high ~ I(open('made', 'w').write('x'))", "not allowed"),
        ("j_high ~ {__import__('os').getcwd()}", "not allowed"),
        ("j_high ~ np.load('made')", "not allowed"),
        ("j_high ~ I(delay.tofile('made'))", "not allowed"),
        ("j_high ~ C(delay, (lambda: 1)())", "out of place"),
        ("j_high ~ I(delay * 9**9**9)", "no power"),
        ("j_high ~ poly(delay, 99999999)", "not allowed"),
        ("j_high ~ I(participant * 99999999999)", "cannot be worked out"),
    ],
)
def test_a_bad_formula_is_refused_and_runs_nothing(delays, formula, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        modeling.fit(delays.assign(correct=delays["response"] == (delays["target"] > 0)), "FFO", vary=formula)
    assert not list(tmp_path.iterdir())
