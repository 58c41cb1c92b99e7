"""Control fits, and the claims about mechanisms that depend on them."""

import re

import numpy as np
import pandas as pd
import pytest

import modeling
from modeling.comparison.item_limit import control_item_limit
from modeling.comparison.ranking import ranking
from modeling.core.fits_table import with_criteria
from tests import independent_observers as independent
from tests.helpers import run
from tests.modeling.test_comparison import fits_of
from tests.reports import page_of, results_text

USED = r"Using uncertainty fits better|Use Uncertainty"


@pytest.mark.parametrize(
    ("options", "formulas", "controls"),
    [
        ({}, (), "item_limit lapse_bias"),
        ({"set_sizes": (2, 5)}, "criterion ~ C(set_size)", "item_limit lapse_bias set_size_criteria"),
        (
            {"set_sizes": (2, 5), "single_probe": True},
            "criterion ~ C(set_size)",
            "item_limit lapse_bias set_size_criteria",
        ),
    ],
)
def test_control_fit_equals_model_with_suffixes(options, formulas, controls):
    nuisances = (independent.ITEM_LIMIT, independent.BIASED_LAPSES, independent.SET_SIZE_CRITERION)
    trials = independent.simulate_ignoring_study(nuisances, 1, 1000, 0, **options)
    fit = modeling.fit(trials).set_index("model").loc["FSM"]
    general = modeling.fit(trials, "FSM+bias,FSM+K+bias", vary=formulas)
    assert fit["controls"] == controls
    assert fit[["nll_no_limit", "nll_controlled"]].tolist() == pytest.approx(general["nll"].tolist(), abs=0.1)
    assert fit[["n_params_no_limit", "n_params_controlled"]].tolist() == general["n_params"].tolist()
    assert fit["nll_controlled"] < fit["nll"] - 1


def test_control_fit_frees_a_fixed_nuisance():
    trials = independent.simulate_ignoring_study((independent.BIASED_LAPSES,), 1, 600, 0)
    free, fixed = (modeling.fit(trials, fixed=fixed).set_index("model").loc["FSM"] for fixed in ({}, {"lapse": 0}))
    assert fixed["nll_controlled"] == pytest.approx(free["nll_controlled"], abs=0.1)
    assert fixed["n_params_controlled"] == free["n_params_controlled"]


def test_controls_leave_the_comparison_unchanged():
    trials, _ = modeling.simulate_study(n_participants=3, n_trials=400, conditions="line")
    default, paper = (modeling.fit(trials, models) for models in (None, "paper"))
    assert "controls" not in paper
    pd.testing.assert_frame_equal(default[paper.columns], paper, check_frame_type=False)
    pd.testing.assert_frame_equal(modeling.compare(default), modeling.compare(paper))


@pytest.mark.parametrize(
    ("name", "control"),
    [
        ("ignoring_item_limit", "an item limit"),
        ("ignoring_biased_lapse", "biased lapses"),
        ("ignoring_criterion_by_set_size", "a criterion for each set size"),
    ],
)
def test_nuisance_is_not_taken_for_use_of_uncertainty(read_case, name, control):
    fits = modeling.fit(read_case(name))
    (use,) = modeling.compare_uncertainty_use(fits).to_dict("records")
    assert (use["better"], use["verdict"]) == ("using", "undecided")
    (finding,) = modeling.compare(fits).findings
    assert not re.search(USED, finding)
    assert control in finding


def test_models_with_every_suffix_are_their_own_controls():
    fits = fits_of({"FFM+K+bias": np.full(8, 50.0), "FSM+K+bias": np.full(8, 70.0)})
    assert modeling.compare_uncertainty_use(fits)["verdict"].item() == "used"
    assert modeling.compare_uncertainty_use(fits.assign(set_sizes="2 4"))["verdict"].item() == "undecided"


def test_signal_detection_is_not_taken_for_an_item_limit(read_case):
    fits = modeling.fit(read_case("no_item_limit"))
    (finding,) = modeling.compare(fits).findings
    assert "sdt_fixed is the most common model" in finding
    assert "do not show a limit" in finding
    (uncontrolled,) = modeling.compare(modeling.fit(read_case("no_item_limit"), "slots,sdt")).findings
    assert "the former fit better" in uncontrolled
    assert "--models default" in uncontrolled
    assert "Item limit is" not in finding + uncontrolled


def test_item_limit_is_found_in_all_or_none_changes():
    trials = independent.simulate_delay_study("capacity", (), 12, 3000, 0, set_sizes=(1, 2, 3, 4, 6, 8))
    fits = modeling.fit(trials.query("delay_s == 1"))
    assert control_item_limit(fits)["holds"].item()
    assert "Item limit is" in modeling.compare(fits).findings[0]


def test_ranking_counts_a_small_lead_as_a_tie():
    fits = fits_of({"VVO": [0.0, 0, 0, 9], "VVM": [3.1, 2.9, 0.1, 9], "FSM": [20.0, 20, 1, 0]})
    table = ranking(with_criteria(fits), modeling.compare(fits)).set_index("model").loc[["VVO", "VVM", "FSM"]]
    assert table["n_best"].tolist() == [1, 0, 1]
    assert table["n_tied"].tolist() == [2, 2, 1]


@pytest.mark.long
def test_readme_commands_give_the_papers_verdict(shared, tmp_path):
    run("modeling", "fit", shared / "yoo2021", "--out", "results", cwd=tmp_path)
    stdout = run("modeling", "compare", "results", cwd=tmp_path)
    run("modeling", "report", "results", "--out", "report", "--intervals", "none", cwd=tmp_path)
    for text in (" ".join(stdout.split()), results_text(page_of(tmp_path / "report"))):
        assert text.count("Using uncertainty fits better than ignoring it") == 2
        assert text.count("With an item limit and biased lapses given to both kinds") == 2
        assert len(re.findall(r"VVO \(Use Uncertainty\) is (probably )?the most common", text)) == 2
    assert pd.read_csv(tmp_path / "results" / "comparison.csv")["model"].nunique() == 14
