import numpy as np
import pandas as pd
import pytest

import modeling
from modeling import Model
from modeling.inference.interval_end import DROP, interval_end
from modeling.inference.search import Searches
from modeling.observers.data import ChangeData
from modeling.observers.engine.descent import descend_all
from modeling.observers.engine.layout import COARSE, MEDIUM
from modeling.observers.search.starts import extremes
from modeling.observers.search.valleys import Valleys
from participants import InputError, load_trials

FIT = ["participant", "condition", "model"]


@pytest.fixture(scope="module")
def study():
    return modeling.simulate_study(n_participants=2, n_trials=1500, seed=4)


@pytest.fixture(scope="module")
def fits(study):
    return modeling.fit(study[0], runner=modeling.Runner(2))


def test_the_whole_paper(shared):
    fits = modeling.fit(load_trials(shared / "yoo2021").trials, "paper")
    gap = fits.set_index(FIT)["nll"] - pd.read_csv(shared / "yoo2021_best_known_fits.csv").set_index(FIT)["nll"]
    assert (gap <= 0.5).sum() == 364
    assert (gap <= 0.1).sum() >= 345
    winner = modeling.compare(fits).query("model == 'VVO'")
    assert (winner["pxp"] > 0.85).sum() == 4


def test_varying_set_size_with_one_reliability(shared):
    trials = load_trials(shared / "keshvari2013_orientation.csv").trials.query("participant <= 'K03'")
    fits = modeling.fit(trials, "VVO")
    assert fits["j_low"].isna().all()
    assert (fits["n_params"] == 6).all()
    predicted = np.concatenate(
        [
            modeling.predict("VVO", row, trials[trials["participant"] == row["participant"]])
            for _, row in fits.iterrows()
        ]
    )
    assert (trials["response"] - predicted).groupby(
        [trials["set_size"], trials["target"] > 0]
    ).mean().abs().max() < 0.05


def test_a_fit_beats_the_truth_and_reports_its_own_likelihood(study, fits):
    for truth in study[1].to_dict("records"):
        whose = "participant == '{participant}' and condition == '{condition}'".format(**truth)
        trials, own = study[0].query(whose), fits.query(whose).set_index("model")
        assert own.loc["VVO", "nll"] < -modeling.log_likelihood("VVO", truth, trials)
        assert own["nll"].tolist() == pytest.approx(
            [-modeling.log_likelihood(name, row, trials) for name, row in own.iterrows()], abs=0.01
        )
        assert own.loc["VVO", "nll"] < own.loc["FFO", "nll"] + 0.1
    assert fits["converged"].all()
    assert (fits["n_agreed"] >= 1).all()
    assert not (fits["j_assumed"] > fits["j_assumed_line"]).any()
    assert ((fits["lapse"] == 1e-4) <= fits["at_bound"].str.contains("lapse")).all()


def test_a_fit_depends_on_nothing_but_its_trials_and_seed(study, fits):
    pd.testing.assert_frame_equal(modeling.fit(study[0], runner=modeling.Runner(1)), fits, check_exact=True)
    alone = modeling.fit(study[0].query("participant == 'sim002' and condition == 'line'"), "VLO")
    pd.testing.assert_frame_equal(alone, alone[FIT].merge(fits)[alone.columns], check_exact=True)


def test_fixed_parameters_and_bounds(study):
    trials = study[0].query("condition == 'ellipse'")
    fits = modeling.fit(trials, "VFM", fixed={"lapse": 0, "criterion": 1.5}, bounds={"j_high": (0.1, 2)})
    assert (fits[["n_params", "lapse", "criterion"]] == [4, 0, 1.5]).all(axis=None)
    assert (fits["j_high"] <= 2).all()
    with pytest.raises(InputError, match="None of these models has tau"):
        modeling.fit(trials, "FFM", fixed={"tau": 1})


def test_held_out_likelihood_is_a_third_criterion(study):
    fits = modeling.fit(study[0].query("condition == 'ellipse'"), "FFM,FSM", cross_validate=3)
    assert (fits["cv_nll"] - fits["nll"]).between(0, 25).all()
    held_out = modeling.compare(fits).query("criterion == 'cv'").set_index("model")
    assert held_out.loc["FSM", "sum_delta"] == pytest.approx(2 * fits.groupby("model")["cv_nll"].sum().diff().iloc[1])


def test_a_failed_fit_is_reported_and_the_rest_are_kept(study):
    fits = modeling.fit(pd.concat([study[0][:1500], study[0][:5].assign(participant="few")]), "FSM").set_index(
        "participant"
    )
    assert "too few" in fits.loc["few", "error"]
    assert fits["nll"].isna().tolist() == [True, False]


def test_intervals_end_where_a_refit_has_fallen_by_the_drop(study, fits):
    trials, fit = study[0][:1500], fits[:1]
    for row in modeling.profile_intervals(fit, trials).to_dict("records"):
        assert row["low"] <= row["estimate"] <= row["high"]
        for end in ("low", "high"):
            fall = modeling.fit(trials, "VVO", fixed={row["parameter"]: row[end]})["nll"][0] - fit["nll"][0]
            assert fall < DROP + 0.2 if row[f"open_{end}"] else fall == pytest.approx(DROP, abs=0.2)


def test_a_normal_likelihood_gives_the_usual_interval():
    limits = [
        interval_end(lambda x, _: (x - 5) ** 2 / 2, modeling.Parameter("x", 0, 100, knee=1), 5, bound)
        for bound in (0, 100, 6)
    ]
    assert limits == pytest.approx([5 - 1.96, 5 + 1.96, 6], abs=0.03)


def test_goodness_of_fit_tells_a_true_model_from_a_false_one(study, fits):
    p = modeling.goodness_of_fit(fits.query("condition == 'ellipse' and model in ['VVO', 'FSM']"), study[0]).groupby(
        "model"
    )["p"]
    assert p.min()["VVO"] > 0.05 > p.max()["FSM"]


@pytest.mark.parametrize("set_size", [1, 4])
def test_goodness_of_fit_keeps_its_level_with_few_trials(set_size):
    trials, _ = modeling.simulate_study(
        "FSM", n_participants=80, n_trials=300, conditions="ellipse", set_sizes=[set_size]
    )
    assert (modeling.goodness_of_fit(modeling.fit(trials, "FSM"), trials)["p"] < 0.05).mean() <= 0.1


def test_a_fit_is_judged_only_on_its_own_trials_and_settings(study, fits):
    with pytest.raises(InputError, match="not made on these trials"):
        modeling.goodness_of_fit(fits[:1], study[0][:700])
    with pytest.raises(InputError, match="Give the settings"):
        modeling.profile_intervals(modeling.fit(study[0][:1500], "FSM", fixed={"lapse": 0.01}), study[0])


def test_trials_with_only_low_items_have_no_j_high():
    trials = modeling.simulate_study(n_participants=1, n_trials=8000, conditions="ellipse")[0].query("n_high == 0")
    low = modeling.fit(trials, "VVO").iloc[0]
    alike = modeling.fit(trials.drop(columns=["n_high", "target_high"]), "VVO").iloc[0]
    assert np.isnan(low["j_high"]) and np.isnan(alike["j_low"])
    assert low["n_params"] == alike["n_params"] == 5
    assert low["nll"] == pytest.approx(alike["nll"], abs=0.1)
    assert -modeling.log_likelihood("VVO", low, trials) == pytest.approx(low["nll"], abs=0.01)
    assert modeling.simulate("VVO", low, trials, 0)["response"].mean() == pytest.approx(
        trials["response"].mean(), abs=0.07
    )


def test_valleys_far_behind_on_the_coarse_grid_are_still_ranked_on_the_medium_one():
    """Near ceiling, with many trials, the coarse grid's error is larger than the gaps between valleys."""
    params = {"j_high": 250, "j_low": 100, "j_line": 200, "lapse": 0.002}
    trials, _ = modeling.simulate_study("FSO", n_participants=1, n_trials=20_000, conditions="line", params=params)
    search = Searches(ChangeData.split(trials)[0], modeling.FitSettings()).of(Model.named("FFO"))
    coarse, medium = (search.problem(grid) for grid in (COARSE, MEDIUM))
    valleys = Valleys(len(search.names))
    valleys.descend(coarse, medium, extremes(search.candidates(), 1, 30))
    assert np.ptp(valleys.coarse_nll) > 5
    assert valleys.nll == pytest.approx(descend_all(medium, valleys.theta.copy(), 0, 0.0)[:, 0], abs=0.01)
    assert valleys.counts.sum() == 30


@pytest.mark.parametrize(("participant", "model", "held"), [("S15", "FLM", "sigma_d"), ("S06", "FSO", "j_assumed")])
def test_a_held_parameter_does_not_hide_the_optimum(shared, participant, model, held):
    """The best valleys lie where the assumed precision and the decision noise are both at their lower bounds."""
    trials = load_trials(shared / "yoo2021" / "Line" / f"Line_{participant}.csv").trials
    fits = [
        modeling.fit(trials, model, fixed={held: 0.001}, effort=effort, seed=effort)["nll"][0] for effort in (1, 20)
    ]
    assert fits[0] < fits[1] + 0.5
