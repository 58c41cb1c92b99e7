"""DataFrames get the checks and the results that files do."""

import numpy as np
import pandas as pd
import pytest

import modeling
import participants
from participants import InputError

PARAMS = {"j_high": 25, "j_low": 8, "j_line": 14, "tau": 13, "sigma_d": 0.3, "criterion": 0.5, "lapse": 0.05}


@pytest.fixture(scope="module")
def trials():
    table = modeling.simulate_study(n_participants=3, n_trials=400)[0]
    return table.assign(rt_ms=np.resize([100, 500, np.nan, 700], len(table)), confidence=table.index % 4 + 1)


def test_items_that_are_all_low_are_never_taken_for_high(trials):
    low = trials[trials["n_high"] == 0]
    expected = modeling.predict("VVO", PARAMS, trials)[low.index]
    bare = low.drop(columns=["n_high", "target_high"])
    for function in (modeling.predict, modeling.log_likelihood, modeling.simulate):
        with pytest.raises(InputError, match="j_high or j_low could apply"):
            function("VVO", PARAMS, bare)
    for frame in (low, bare.assign(n_high=0)):
        assert modeling.predict("VVO", PARAMS, frame) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: t.assign(change_deg=np.radians(t["change_deg"])), "looks like radians"),
        (lambda t: t.assign(change_deg=2 * t["change_deg"]), "period is needed"),
        (lambda t: t.assign(change_deg=30), "change with no target"),
        (lambda t: t.assign(response=1 - t["response"]), "inverted"),
        (lambda t: t.assign(response=t["response"] + 1), "coded 1/2"),
        (lambda t: t.assign(rt_ms=t["rt_ms"] / 1000), "looks like seconds"),
        (lambda t: t.assign(ecc1=t["ecc1"] + t.index % 5 / 100), "one to 6 levels"),
        (lambda t: t.assign(participant=t["participant"].mask(t.index == 3)), "row 4, column participant"),
        (lambda t: t.assign(participant=t["participant"].mask(t.index == 3, "SIM001")), "differ only in case"),
        (lambda t: t.filter(regex="^(?!ecc)"), "no ecc or rel columns say which"),
    ],
)
def test_an_edited_frame_is_checked(trials, edit, message):
    with pytest.raises(InputError, match=message):
        modeling.fit(edit(trials), "FSM")


def test_errors_alone_can_be_scored_and_labels_are_carried_along(trials):
    errors = trials[trials["response"] != (trials["target"] > 0)].assign(visit="pre")
    parts = [modeling.log_likelihood("VVO", PARAMS, own) for own in (errors, trials.drop(errors.index), trials)]
    assert parts[0] + parts[1] == pytest.approx(parts[2])
    assert modeling.data_quality(errors)["flags"].str.contains("near chance").all()


def test_derived_columns_follow_an_edit(trials):
    swapped = trials.assign(**{f"ecc{i}": 1.5 - trials[f"ecc{i}"] for i in range(1, 5)})
    assert (modeling.simulate("VVO", PARAMS, swapped)["n_high"] == 4 - trials["n_high"]).all()


def with_unused_categories(table):
    return table.assign(
        participant=pd.Categorical(table["participant"], ["unused", *table["participant"].unique()]),
        condition=pd.Categorical(table["condition"], ["circle", "ellipse", "line"]),
    )


def arrow_backed(table):
    pytest.importorskip("pyarrow")
    return table.convert_dtypes(dtype_backend="pyarrow")


@pytest.mark.parametrize("retyped", [pd.DataFrame.convert_dtypes, with_unused_categories, arrow_backed])
def test_the_types_of_the_columns_change_nothing(trials, retyped):
    fits = modeling.fit(trials, "FFM,FSM")
    for function in (
        participants.summarise,
        modeling.data_quality,
        modeling.sensitivity,
        lambda t: modeling.anovas(t)[0],
        lambda t: modeling.fit(t, "FFM,FSM"),
        lambda t: modeling.signatures(t, "rt_ms", "response"),
        lambda t: participants.Subset(half=2, min_rt_ms=200).of(t)[["change_deg"]].astype(float),
    ):
        pd.testing.assert_frame_equal(function(retyped(trials)), function(trials))
    pd.testing.assert_frame_equal(modeling.compare(retyped(fits)), modeling.compare(fits))
    pd.testing.assert_frame_equal(
        modeling.goodness_of_fit(retyped(fits), retyped(trials)), modeling.goodness_of_fit(fits, trials)
    )
    assert participants.summarise(retyped(trials))["accuracy"].min() > 0.6
