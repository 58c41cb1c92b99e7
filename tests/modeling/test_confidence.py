import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import modeling
from modeling.checks.signatures import even_bins
from modeling.observers.data import ChangeData
from tests.helpers import run


def test_ye_2018(shared, tmp_path):
    line = (
        "signatures",
        shared / "ye2018_memory.csv",
        "--out",
        tmp_path,
        "--discriminability",
        "difficulty",
        "--outcome",
        "Accuracy",
    )
    assert "may be a code for no rating" in run("modeling", *line, succeeds=False)
    assert "380 with no confidence" in run("modeling", *line, "--missing", 0)
    curves = pd.read_csv(tmp_path / "tables" / "signatures.csv").groupby("series")["y"].apply(np.array)
    assert curves["all"].round(3).tolist() == [0.416, 0.512, 0.707, 0.866]
    assert (curves["high confidence"] > curves["low confidence"]).all()
    assert (curves["correct"] > curves["error"]).all()


@given(st.lists(st.integers(0, 15), min_size=1, max_size=200), st.integers(2, 10))
def test_ties_are_never_split(values, n_bins):
    bins = pd.Series(even_bins(np.array(values), n_bins)).groupby(np.array(values))
    assert (bins.nunique() == 1).all()
    assert bins.first().is_monotonic_increasing
    assert min(2, len(set(values))) <= bins.first().nunique() <= n_bins


def test_the_rank_mapping_keeps_order_and_the_observed_distribution():
    assert modeling.map_by_rank([0.3, 9, 0.1, 5, 2, 7], [4, 1, np.nan, 1]).tolist() == [1, 4, 1, 1, 1, 4]


def test_an_observers_ratings_are_predicted_from_its_choices():
    trials, truth = modeling.simulate_study(n_participants=1, n_trials=8000, conditions=["ellipse"])
    response, distance = modeling.Model.named("VVO").decisions(
        truth.iloc[0], ChangeData.split(trials)[0], np.random.default_rng(1)
    )
    trials = trials.assign(response=response, confidence=modeling.map_by_rank(distance, [1, 2, 3, 4]))
    seen, predicted = (
        modeling.signatures(table) for table in modeling.predict_confidence(modeling.fit(trials, "VVO"), trials)
    )
    calibration = seen["signature"] == "calibration"
    assert predicted["y"][calibration].tolist() == pytest.approx(seen["y"][calibration].tolist(), abs=0.04)
    assert seen["y"][calibration].iloc[-1] > seen["y"].iloc[0] + 0.15


def test_error_bars_over_individuals_weigh_each_alike():
    rows = [("a", 1, 100), ("b", 0, 1), ("c", 1, 1)]
    table = pd.DataFrame([(who, right) for who, right, n in rows for _ in range(n)], columns=["who", "correct"])
    point = modeling.signatures(table.assign(discriminability=1, confidence=2), individuals="who").iloc[0]
    assert (point["y"], point["se"], point["n"]) == pytest.approx((2 / 3, 1 / 3, 3))
