import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import modeling
from modeling.comparison.bms import exceedance, leave_one_out
from modeling.comparison.findings import finding
from participants import InputError


def fits_of(nll, condition="ellipse"):
    """A table of fits, from each model's nll for each participant."""
    table = (
        pd.DataFrame(nll)
        .rename_axis("participant")
        .reset_index()
        .melt("participant", var_name="model", value_name="nll")
    )
    return table.assign(
        participant="p" + table["participant"].astype(str), condition=condition, n_trials=2000, n_params=6
    )


def add_controls(fits, nll=None):
    """Give each fit a control with this `nll` by model, which by default is its own."""
    controlled = fits["nll"] if nll is None else fits_of(nll)["nll"]
    counts = {"n_params_controlled": fits["n_params"] + 2, "n_params_no_limit": fits["n_params"] + 1}
    return fits.assign(controls="item_limit lapse_bias", nll_controlled=controlled, nll_no_limit=controlled, **counts)


def test_bms_matches_spm(shared):
    for case in json.loads((shared / "bms_reference.json").read_text())["cases"].values():
        found = modeling.group_bms(pd.DataFrame(case["log_evidence"]))
        assert found.alpha.tolist() == pytest.approx(case["alpha"], abs=3e-3)
        assert [*found.xp, *found.pxp, *found.frequency] == pytest.approx(
            [*case["xp"], *case["pxp"], *case["exp_r"]], abs=2e-3
        )
        assert found.bor == pytest.approx(case["bor"], abs=1e-6)


def test_as_published_gives_the_papers_line_bic_columns(shared):
    rows = modeling.compare(modeling.read_fits(shared / "yoo2021_published_fits.csv"), as_published=True)
    rows = rows.query("condition == 'line' and criterion == 'bic'").set_index("model")
    pxp = dict.fromkeys(rows.index, 0) | {"VVO": 0.01, "VVM": 0.04, "FFO": 0.93}
    frequency = dict.fromkeys(rows.index, 0.04) | {"VVO": 0.09, "VVM": 0.13, "FFO": 0.34, "FSO": 0.06}
    assert (rows["pxp"].round(2).to_dict(), rows["frequency"].round(2).to_dict()) == (pxp, frequency)


def test_large_groups():
    assert exceedance(np.array([[200.0, 180, 20]]))[0] == pytest.approx([0.85, 0.15, 0], abs=0.005)
    found = modeling.group_bms(-50 * (np.repeat([0, 1], [520, 480])[:, None] != np.arange(2)))
    assert found.xp[0] == pytest.approx(stats.beta(521, 481).sf(0.5), abs=1e-6)
    assert found.bor == pytest.approx(1 / (1 + 1 / (1001 * stats.binom.pmf(520, 1000, 0.5))), abs=1e-6)


@given(st.integers(1, 60), st.integers(2, 14), st.sampled_from([0.01, 3, 1000]), st.integers(0, 10**6))
def test_bms_ignores_order_and_each_persons_level(n, k, spread, seed):
    rng = np.random.default_rng(seed)
    evidence = pd.DataFrame(rng.normal(0, spread, (n, k)))
    found = modeling.group_bms(evidence)
    shuffled = modeling.group_bms(
        (evidence + rng.normal(-5000, 500, (n, 1))).iloc[rng.permutation(n), rng.permutation(k)]
    )
    assert shuffled.pxp.sort_index().tolist() == pytest.approx(found.pxp.tolist(), abs=1e-5)
    assert (found.pxp.sum(), found.alpha.sum()) == pytest.approx((1, n + k))


def test_the_exact_xp_matches_direct_integration_and_tempers_the_finding():
    fits = fits_of({"VVO": np.zeros(50), "VVM": np.full(50, 0.02)})
    rows = modeling.compare(fits)
    share = np.linspace(0, 1, 10_001)
    posterior = (share + (1 - share) * np.exp(-0.02)) ** 50
    assert rows["xp_exact"][0] == pytest.approx(posterior[share > 0.5].sum() / posterior.sum(), abs=0.015)
    assert rows["xp"][0] > 0.95
    assert "the data do not decide" in finding(rows)


def test_identical_models_count_once():
    people = 50.0 * (np.arange(20) < 12)
    fits = fits_of({"VVO": people, "VLO": 50 - people, "VSO": 50 - people})
    once = modeling.compare(fits).query("criterion == 'bic'").set_index("model")
    assert (once["pxp"].idxmax(), once.loc["VLO", "same_as"], once["pxp"].sum()) == ("VSO", "VSO", pytest.approx(1))
    assert modeling.compare(fits, as_published=True).set_index("model")["pxp"].idxmax() == "VVO"
    assert modeling.compare(fits.assign(condition="line"))["pxp"].notna().all()


@pytest.mark.parametrize("n", [12, 13])
def test_differences_and_their_intervals(n):
    gaps = np.random.default_rng(0).gamma(2, 5, n)
    row = modeling.compare(fits_of({"VVO": np.zeros(n), "FFO": gaps / 2})).iloc[1]
    assert (row["sum_delta"], row["median_delta"]) == pytest.approx((gaps.sum(), np.median(gaps)))
    resamples = np.random.default_rng(1).choice(gaps, (100_000, n))
    for name, values in (("sum", resamples.sum(axis=1)), ("median", np.median(resamples, axis=1))):
        assert [row[f"{name}_delta_low"], row[f"{name}_delta_high"]] == pytest.approx(
            np.percentile(values, [2.5, 97.5]), rel=0.04
        )


def test_leaving_one_out():
    evidence = pd.DataFrame(np.random.default_rng(0).normal(0, 3, (8, 3)))
    assert leave_one_out(evidence).iloc[2].tolist() == pytest.approx(
        modeling.group_bms(evidence.drop(2)).pxp.tolist(), abs=1e-5
    )


def test_a_larger_family_has_no_advantage():
    families = modeling.compare_families(fits_of(dict.fromkeys(modeling.MODEL_NAMES, np.zeros(10))))
    assert families["sum_delta"].abs().max() < 1e-9
    assert families.query("factor == 'inference'")["pxp"].tolist() == pytest.approx([1 / 3] * 6)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.drop(4), "FFO to p1 .ellipse. is missing"),
        (lambda f: f.assign(nll=f["nll"].mask(f.index == 4, np.inf)), "FFO to p1"),
        (lambda f: f.assign(n_trials=2000 - (f.index == 4)), "p1.*different trials"),
        (lambda f: f.assign(trials_hash=f["model"]), "different trials"),
        (lambda f: pd.concat([f, f[:1]]), "two fits of VVO to p0"),
    ],
)
def test_what_cannot_be_compared_is_named(spoil, message):
    with pytest.raises(InputError, match=message):
        modeling.compare(spoil(fits_of({"VVO": [1.0, 2, 3], "FFO": [2.0, 3, 4]})))


def test_the_exact_xp_of_the_best_known_fits(shared):
    rows = modeling.compare(modeling.read_fits(shared / "yoo2021_best_known_fits.csv")).query("model == 'VVO'")
    assert rows["pxp"].round(2).tolist() == [1, 1, 0.99, 0.93]
    assert rows["xp_exact"].tolist() == pytest.approx([0.96, 0.95, 0.97, 0.86], abs=0.015)
