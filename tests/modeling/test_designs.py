"""Designs other than the paper's: more reliabilities, single probes, wheels and all-or-none changes."""

import numpy as np
import pandas as pd
import pytest

import modeling
from modeling import MODEL_NAMES, Design, Model
from modeling.observers.design import blank_trials
from modeling.observers.von_mises import concentration, item_evidence
from participants import InputError, load_trials, read_trials
from tests.draws import draw_case, excess_over_tolerance
from tests.helpers import all_text, run, saved
from tests.reports import text_of_pdf


@modeling.model(modeling.Parameter("k", 0, 8), modeling.Parameter("guess", 0, 1))
def cowan(params, trials):
    held = np.minimum(1, params["k"] / trials["set_size"])
    return held * (trials["target"] > 0) + (1 - held) * params["guess"]


def study(model="FFO", n=1, trials=600, **design):
    return modeling.simulate_study(model, n_participants=n, n_trials=trials, **{"conditions": "colour"} | design)


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_predict_agrees_with_the_simulator_in_every_design(name):
    turn = MODEL_NAMES.index(name)
    for levels in range(1, 7):
        probe, period = ("whole", "single")[(turn + levels) % 2], (180, 360)[(turn + levels) // 2 % 2]
        design = Design(
            ("a", "line")[levels // 2 % 2], ((5,), (2, 6))[turn % 2], levels, period_deg=period, probe=probe
        )
        assert excess_over_tolerance(name, *draw_case(name, design, turn + levels // 3), 3000) <= 0, design


@pytest.mark.parametrize("probe", ["whole", "single", "mixed"])
def test_the_columns_mean_what_the_manual_says(probe):
    """Against a simulation that reads the table item by item, and shares no code with the data sets."""
    rng = np.random.default_rng(0)
    trials = blank_trials(Design("a", (2, 5), 4, period_deg=360, probe=probe), 12, rng)
    params = {"j_1": 3, "j_2": 8, "j_3": 20, "j_4": 60, "alpha": 0.7, "sigma_d": 0.3, "criterion": 0.2, "lapse": 0.1}
    for row, predicted in zip(trials.to_dict("records"), modeling.predict("FFO", params, trials), strict=True):
        items = range(1, row["set_size"] + 1) if pd.isna(row.get("probed")) else [int(row["probed"])]
        kappa = concentration([params[f"j_{row[f'rel{item}']:.0f}"] * row["set_size"] ** -0.7 for item in items])
        change = [np.radians(row["change_deg"]) * (item == row["target"]) for item in items]
        measured = change + np.diff(rng.vonmises(0, kappa, (2, 40_000, len(kappa))), axis=0)[0]
        pooled = np.log(np.exp(item_evidence(kappa, kappa, measured)).mean(axis=1))
        assert predicted == pytest.approx(0.05 + 0.9 * (pooled + rng.normal(0, 0.3, 40_000) > 0.2).mean(), abs=0.01)


@pytest.mark.parametrize(("levels", "size"), [(3, 4), (6, 8)])
def test_many_levels_are_recovered(levels, size):
    truth = {f"j_{level + 1}": value for level, value in enumerate(np.geomspace(3, 40, levels))}
    trials, drawn = study(trials=8000, reliabilities=levels, set_sizes=[size], params=truth)
    fit = modeling.fit(trials, "FFO").iloc[0]
    assert fit["n_params"] == levels + 3
    assert 0 < modeling.log_likelihood("FFO", drawn.iloc[0], trials) * -1 - fit["nll"] < 15
    assert np.log(fit[list(truth)].to_numpy(float)) == pytest.approx(np.log(list(truth.values())), abs=0.5)


def test_a_level_keeps_its_number_for_someone_who_missed_another(tmp_path):
    trials, truth = study(n=2, reliabilities=3, probe="single")
    level = trials.filter(regex=r"rel\d")
    trials[level.columns] = level.mask((level == 2).mul(trials["participant"] == "sim002", axis=0), 3)
    read = read_trials(saved(tmp_path, trials.drop(columns=["rel_levels", "n_high"])))
    assert modeling.fit(read, "FFO")["levels"].tolist() == ["j_1 j_2 j_3", "j_1 j_3"]
    part = read[read["target_level"] == 1]
    whole = modeling.predict("FFO", truth.iloc[0], read)
    assert modeling.predict("FFO", truth.iloc[0], part) == pytest.approx(whole[part.index])


def test_under_a_single_probe_the_two_rules_are_one_model():
    comparison = modeling.compare(modeling.fit(study(n=2, probe="single")[0], "FFO,FFM,FSO,FSM"))
    assert comparison.query("criterion == 'aicc'")["same_as"].tolist() == ["", "", "FFO", ""]


def test_the_single_probe_case(cases):
    trials = read_trials(cases / "single_probe.csv")
    fit, held = (modeling.fit(trials, "FFO", fixed=fixed).iloc[0] for fixed in ({}, {"j_high": 10.7}))
    assert fit["j_high"] == pytest.approx(10.7, abs=0.3)
    assert fit["nll"] <= held["nll"] + 0.01


def test_colour_is_orientation_with_every_change_halved(shared):
    colour = load_trials(shared / "keshvari2013_colour.csv").trials
    halved = colour.assign(change_deg=colour["change_deg"] / 2, period_deg=180, condition="ellipse")
    first, second = (modeling.fit(trials, "FFO,FSM") for trials in (colour, halved))
    assert (first["condition"] == "colour").all()
    assert (first["n_trials"] == 1200).all()
    columns = ["nll", "j_high", "alpha", "criterion"]
    pd.testing.assert_frame_equal(first[columns], second[columns])


def test_a_model_that_does_not_apply_is_left_out_with_the_reason():
    sized, all_or_none = study()[0], study(cowan, conditions="plain", period_deg=None)[0]
    with pytest.warns(UserWarning, match="FFO is left out of the Plain condition: the size of each change is needed"):
        fits = modeling.fit(pd.concat([sized, all_or_none]), ["FFO", cowan])
    assert fits[["condition", "model"]].to_numpy().tolist() == [
        ["colour", "FFO"],
        ["colour", "cowan"],
        ["plain", "cowan"],
    ]
    with pytest.raises(InputError, match="No model applies"):
        modeling.fit(all_or_none, "FFO")
    with pytest.raises(InputError, match="does not apply"):
        modeling.predict("FFO", fits.iloc[0], all_or_none)


def test_a_variant_written_for_two_levels_is_not_fitted_to_three():
    @modeling.variant("FFO", modeling.Parameter("ratio", 0.01, 1))
    def tied_levels(params):
        return {"j_low": params["ratio"] * params["j_high"]}

    assert "sets nothing for the levels" in tied_levels.why_not(Design(reliabilities=3))
    assert tied_levels.why_not(Design()) == ""


def test_the_second_display_follows_its_column_and_not_the_label():
    lines = study(conditions="line")[0]
    renamed = lines.assign(condition="Bars", second_display="fixed")
    assert modeling.fit(renamed, "FFO")["nll"].item() == modeling.fit(lines, "FFO")["nll"].item()
    assert modeling.fit(lines.assign(condition="baseline"), "FFO")["j_line"].isna().all()
    with pytest.raises(InputError, match="may show lines"):
        modeling.fit(lines.assign(condition="Lines"), "FFO")


def test_check_names_what_a_design_cannot_inform():
    trials = study(trials=2000, conditions="ellipse")[0]
    assert modeling.check(trials, "FFO")["uninformed"].item() == ""
    two_displays = study(trials=2000, reliabilities=1)[0].assign(change_deg=lambda t: 40 * (t["target"] > 0))
    assert {"j_high", "sigma_d"} <= set(modeling.check(two_displays, "FFO")["uninformed"].item().split())


def test_d_prime_under_a_probe_uses_the_false_alarms_of_its_own_level():
    trials = study(trials=4000, probe="single")[0]
    guesses = np.random.default_rng(0).random(len(trials)) < np.where(trials["target_level"] == 1, 0.8, 0.2)
    table = modeling.sensitivity(trials.assign(response=guesses))
    assert table[["d_prime_low", "d_prime_high"]].abs().max(axis=None) < 0.2


def test_recovery_and_planning_follow_a_design():
    design = Design("colour", (2, 4), 3, period_deg=360, probe="single", change_rate=0.3)
    fits = modeling.recover([design], models="FFO,FFM,FSM", n_participants=2, n_trials=400).fits
    assert set(fits["model"]) == {"FFO", "FSM"}
    assert fits[["probe", "period_deg", "levels"]].drop_duplicates().to_numpy().tolist() == [
        ["single", 360, "j_1 j_2 j_3"]
    ]
    assert fits["n_changes"].mean() == pytest.approx(120, abs=20)
    assert Model.named("FFO").task.designs_in(fits) == [design]
    power = modeling.plan(
        designs=[design], truth="FFO", models="FFO,FSM", participants=[3], trials=[200], simulations=6
    )
    assert set(power["condition"]) == {"colour"}


def test_a_report_has_the_factors_of_its_design_and_safe_file_names(tmp_path):
    trials = study(n=4, trials=300, conditions="../a.b", reliabilities=3, set_sizes=[2, 4])[0]
    trials = trials.assign(delay=np.resize([500, 1000], len(trials)), group=np.repeat(["old", "young"], 600))
    run("modeling", "fit", saved(tmp_path, trials), "--out", tmp_path / "r", "--models", "FFO,FSM")
    modeling.write_report(tmp_path / "r", tmp_path / "report", intervals="none")
    drawn = text_of_pdf(tmp_path / "report" / "figures" / "factors__a_b.pdf").lower()
    assert all(text in drawn for text in ("../a.b", "delay", "500", "1000"))
    assert {"group", *(name + end for name in ("set size", "reliability", "delay") for end in ("", " × group"))} == set(
        pd.read_csv(tmp_path / "report" / "tables" / "anovas.csv")["effect"]
    )
    text = all_text(tmp_path / "report")
    assert "set sizes 2, 4; 3 reliabilities" in text
    assert "pooled over delay (2 values)" in text
