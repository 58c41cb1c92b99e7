"""Statistics of the responses themselves."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway

import modeling
from participants import InputError, load_trials
from tests import independent_observers as independent
from tests.helpers import saved


def test_capacity_is_averaged_within_change_rates(shared):
    columns = {"participant": "sub", "set_size": "N", "target": "ischange", "response": "resp"}
    trials = load_trials(shared / "rouder2008.csv", columns=columns, constants={"probed": 1}).trials
    assert modeling.capacity(trials).query("set_size == 8")["k"].mean() == pytest.approx(2.87, abs=0.005)


@pytest.mark.parametrize("probe", [{"probed": 1}, {}])
def test_guesser_who_follows_the_change_rate_has_no_sensitivity(probe):
    rng = np.random.default_rng(0)
    change_rate = np.repeat([0.2, 0.8], 4000)
    target, response = (rng.random((2, len(change_rate))) < change_rate).astype(int)
    columns = {"participant": "p", "set_size": 4, "target": target, "response": response, "change_rate": change_rate}
    trials = pd.DataFrame(columns | probe)
    assert modeling.capacity(trials.drop(columns="change_rate"))["k"].item() > 1.2
    assert modeling.capacity(trials)["k"].item() == pytest.approx(0, abs=0.35)
    assert modeling.sensitivity(trials)["d_prime"].item() == pytest.approx(0, abs=0.1)
    assert modeling.data_quality(trials)["flags"].item() == "near chance"


@pytest.fixture(scope="module")
def grouped_trials():
    trials = independent.simulate_unlimited_study((), 9, 300, 0, set_sizes=(2, 4, 6))
    return trials.assign(group=np.where(trials["participant"] < "p03", "older", "young"))


@pytest.mark.parametrize("column", ["group", "condition"])
def test_anovas_have_a_between_participant_term(grouped_trials, column):
    trials = grouped_trials.rename(columns={"group": column})
    table = modeling.anovas(trials)[0].query("measure == 'Hits'").set_index("effect")
    hits = trials.query("target > 0").pivot_table("response", [column, "participant"], "set_size")
    between = f_oneway(*(rows.mean(axis=1) for _, rows in hits.groupby(column)))
    assert table.loc[column, ["F", "df1", "df2", "p"]].tolist() == pytest.approx(
        [between.statistic, 1, 7, between.pvalue]
    )

    # The split-plot sums of squares, written out.
    centred = hits.sub(hits.mean(axis=1), axis=0)
    group_means = centred.groupby(column).transform("mean")
    error = ((centred - group_means) ** 2).to_numpy().sum() / 14
    interaction = table.loc[f"set size × {column}"]
    assert interaction["F"] == pytest.approx(((group_means - centred.mean()) ** 2).to_numpy().sum() / 2 / error)
    eigenvalues = np.linalg.eigvalsh((centred - group_means).cov())
    assert interaction["epsilon"] == pytest.approx(eigenvalues.sum() ** 2 / (2 * (eigenvalues**2).sum()))
    assert interaction["df2"] == pytest.approx(14 * interaction["epsilon"])


def test_groups_alone_give_a_one_way_anova(grouped_trials):
    table, notes = modeling.anovas(grouped_trials.query("set_size == 4"))
    assert (set(table["effect"]), notes) == ({"group"}, [])


@pytest.mark.parametrize("scale", [[1, 2, 3, 4, 5, 6], [6, 5, 4, 3, 2, 1], [-3, -2, -1, 1, 2, 3]])
def test_bipolar_confidence_is_questioned_and_can_be_folded(grouped_trials, tmp_path, scale):
    confidence = np.random.default_rng(0).integers(1, 4, len(grouped_trials))
    positions = np.where(grouped_trials["response"] == 1, 2 + confidence, 3 - confidence)
    trials = grouped_trials.assign(confidence=np.take(scale, positions))
    with pytest.raises(InputError, match="bipolar") as error:
        load_trials(saved(tmp_path, trials))
    suggestion = str(error.value).split('--code "confidence:')[1].split('"')[0]
    codes = {"confidence": dict(pair.split("=") for pair in suggestion.split(","))}
    assert load_trials(tmp_path / "trials.csv", codes=codes).trials["confidence"].tolist() == confidence.tolist()
    with pytest.raises(InputError, match="bipolar"):
        modeling.read_confidence(tmp_path / "trials.csv", "set_size", "probed", "confidence", where="probed == 1")
    with pytest.raises(InputError, match="bipolar"):
        modeling.predict_confidence(pd.DataFrame(), trials)


def test_unipolar_confidence_is_not_questioned(shared, grouped_trials, tmp_path):
    always_sure_of_change = grouped_trials.assign(confidence=1 + 2 * grouped_trials["response"])
    assert "confidence" in load_trials(saved(tmp_path, always_sure_of_change)).trials
    assert "confidence" in load_trials(shared / "schurgin2020_ratings.csv").trials
    options = {"constants": {"set_size": 4}}
    assert "confidence" in load_trials(shared / "xie2017_ratings.csv", **options).trials
    with pytest.raises(InputError, match="bipolar"):
        load_trials(shared / "xie2017_ratings.csv", columns={"confidence": "rating_same"}, **options)


def test_bipolar_scale_with_a_midpoint_is_questioned(grouped_trials, tmp_path):
    distance = np.random.default_rng(0).integers(3, size=len(grouped_trials))
    trials = grouped_trials.assign(confidence=3 + distance * (2 * grouped_trials["response"] - 1))
    with pytest.raises(InputError, match="confidence:1=3,2=2,3=1,4=2,5=3"):
        load_trials(saved(tmp_path, trials))


def test_many_blocks_divide_the_cells_and_irrelevant_columns_do_not(grouped_trials):
    rng, block = np.random.default_rng(0), np.repeat(np.arange(40), 100)
    target, response = (rng.random((2, len(block))) < np.where(block % 2, 0.2, 0.8)).astype(int)
    columns = {"participant": "p", "set_size": 4, "probed": 1, "target": target, "response": response, "block": block}
    assert modeling.capacity(pd.DataFrame(columns))["k"].item() == pytest.approx(0, abs=0.2)
    with_hand = grouped_trials.assign(hand=rng.integers(2, size=len(grouped_trials)))
    pd.testing.assert_frame_equal(modeling.sensitivity(with_hand), modeling.sensitivity(grouped_trials))


def test_anova_is_kept_where_one_group_lacks_a_cell(grouped_trials):
    table, notes = modeling.anovas(grouped_trials.query("group == 'young' or set_size < 6"))
    assert table[["effect", "n"]].drop_duplicates().to_numpy().tolist() == [["set size", 6]]
    assert any("set size and group is left out" in note for note in notes)
