import html
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy.special import ndtri
from statsmodels.stats.anova import AnovaRM

import modeling
from modeling.report.formats import to_latex
from participants import load_trials, write_trials
from tests.helpers import run
from tests.reports import assert_latex_fits, numbers_not_in_tables, page_of, results_text, text_of_pdf

HOSTILE = ["=1+1", r"<script>$x^2_%&\bad{", "[Zoë] | *"]


def report_of(trials, folder, **options):
    write_trials(trials, folder / "trials.csv")
    modeling.fit_to_folder(load_trials(folder / "trials.csv"), folder / "results", **options)
    return modeling.write_report(folder / "results", folder / "report").read_text("utf-8")


def test_the_anovas_of_the_released_data(shared):
    table, notes = modeling.anovas(load_trials(shared / "yoo2021").trials)
    expected = "2.11 0.04 7.38 18.08 6.58 4.99 5.81 2.48 5.40 24.10 0.29 0.36 34.89 14.75 0.84"
    assert " ".join(table["F"].map("{:.2f}".format)) == expected
    assert notes == []


def test_epsilon_is_greenhouse_and_geissers():
    trials, _ = modeling.simulate_study(n_participants=9, n_trials=400, conditions=["line"])
    covariance = trials.pivot_table("response", "participant", "n_high").cov().to_numpy()
    centring = np.eye(5) - 1 / 5
    eigenvalues = np.linalg.eigvalsh(centring @ covariance @ centring)
    assert modeling.anovas(trials)[0]["epsilon"][0] == pytest.approx(
        eigenvalues.sum() ** 2 / (4 * (eigenvalues**2).sum())
    )


def test_sensitivity_and_quality_flags():
    trials = pd.DataFrame(
        {
            "participant": "a",
            "condition": "line",
            "target": [1] * 99 + [0] * 99,
            "change_deg": [40] * 99 + [0] * 99,
            "set_size": 4,
        }
    )
    trials = trials.assign(response=[1] * 79 + [0] * 110 + [1] * 9, rt_ms=[100] * 20 + [500] * 178, dropped_frames=0)
    assert modeling.sensitivity(trials)["d_prime"][0] == pytest.approx(ndtri(0.795) - ndtri(0.095))
    assert modeling.data_quality(trials)["flags"][0] == "fast responses"
    assert (
        modeling.data_quality(trials.assign(response=1, rt_ms=500, dropped_frames=1))["flags"][0]
        == "near chance, dropped frames"
    )


def test_the_anovas_are_those_of_statsmodels():
    trials, _ = modeling.simulate_study(n_participants=5, n_trials=400)
    theirs = (
        AnovaRM(trials, "response", "participant", ["n_high", "condition"], aggregate_func="mean").fit().anova_table
    )
    ours = modeling.anovas(trials)[0][:3]
    assert ours["F"].to_numpy() == pytest.approx(theirs["F Value"].to_numpy())
    assert (ours["df2"] / ours["epsilon"]).to_numpy() == pytest.approx(theirs["Den DF"].to_numpy())


def test_the_demo_reads_as_a_results_section(tmp_path):
    run("modeling", "demo", "--out", tmp_path)
    report, fits = tmp_path / "report", modeling.read_fits(tmp_path / "results")
    page = page_of(report)
    assert "Simulated data" in page.text
    assert not re.search(r'(src|href)="(?!data:|#)', str(page))
    shown = [code.text for code in page.select("body > figure code")]
    assert shown[:4] == [
        "figures/fits_ellipse",
        "figures/heat_map",
        "tables/comparison_ellipse",
        "tables/estimates_ellipse",
    ]
    assert "±" not in (report / "tables" / "parameters_ellipse.md").read_text("utf-8")

    for name in [code.text for code in page.select("code")]:
        if name.startswith("figures"):
            assert "imulated data" in text_of_pdf(report / f"{name}.pdf")
            assert 0.01 < (imread(report / f"{name}.png")[..., :3] < 0.9).mean() < 0.6
    assert {*modeling.MODEL_NAMES} <= {*text_of_pdf(report / "figures" / "all_models_ellipse.pdf").split()}
    people = text_of_pdf(report / "figures" / "participants_ellipse.pdf")
    scores = modeling.load_results(tmp_path / "results").fits.pivot(index="participant", columns="model", values="aicc")
    for participant, row in scores.iterrows():
        assert row[re.search(rf"{participant}, with (\w+)", people)[1]] == row.min()

    ranked = pd.read_csv(report / "tables" / "comparison_ellipse.csv").set_index("model")
    assert ranked["aicc_sum_delta"].is_monotonic_increasing
    assert ranked["aicc_sum_delta"].to_numpy() == pytest.approx((scores.sum() - scores["VVO"].sum())[ranked.index])
    leads = scores.drop(columns="VVO").min(axis=1) - scores["VVO"]
    assert ranked.loc["VVO", "n_best"] == (leads >= 6).sum()
    assert ranked.loc["VVO", "n_tied"] == (leads.abs() < 6).sum()
    estimates = pd.read_csv(report / "tables" / "estimates_ellipse.csv").set_index("parameter")
    intervals = pd.read_csv(report / "tables" / "intervals.csv")
    assert estimates.loc["j_low", "median"] == pytest.approx(fits.query("model == 'VVO'")["j_low"].median())
    assert estimates["open_high"].to_dict() == intervals.groupby("parameter")["open_high"].sum().to_dict()
    assert numbers_not_in_tables(page) == set()
    assert_latex_fits(report / "tables")


def test_no_details_are_given_of_a_model_that_did_not_win(tmp_path):
    trials, _ = modeling.simulate_study(n_participants=3, n_trials=150, conditions=["ellipse"], params={"lapse": 1})
    report_of(trials, tmp_path, models="FFM,FSM")
    said = results_text(page := page_of(tmp_path / "report"))
    assert "cannot tell the models apart" in said
    assert not re.search("lowest AICc|estimates were|rejected", said)
    assert "P, AICc" not in page.select_one("body > figure.table").text


def test_a_table_too_wide_for_a_page_is_broken_and_loses_nothing(tmp_path):
    cells = {f"A long name for column {n}": [f"{n}000 [−{n}234, {n}5678]"] for n in range(1, 9)}
    text = to_latex(pd.DataFrame({"Model": ["VVO[j_high~log(delay_ms);criterion~C(condition)]"], **cells}), "Wide.", 1)
    assert all(text.count(f"{n}5678") == 1 for n in range(1, 9))
    assert text.count(r"\begin{longtable}") == text.count("Continued") + 1 > 1
    (tmp_path / "wide.tex").write_text(text, "utf-8")
    assert_latex_fits(tmp_path)


def test_one_participant_one_condition_and_no_vvo(tmp_path):
    trials, _ = modeling.simulate_study(n_participants=1, n_trials=40, conditions=["line"])
    page = report_of(trials, tmp_path, models="FFM,FSM", settings=modeling.FitSettings(fixed={"lapse": 0.02}))
    for line in (
        "this one participant",
        "ANOVAs need more than one",
        "needs fits of both VVO and VSO",
        "lapse was fixed at 0.02",
    ):
        assert line in page


def test_ids_stay_text_and_ratings_are_predicted(tmp_path):
    trials, _ = modeling.simulate_study(
        n_participants=3, n_trials=150, conditions=["ellipse"], set_sizes=[2, 4], reliabilities=1
    )
    trials["participant"] = trials["participant"].map(dict(zip(trials["participant"].unique(), HOSTILE, strict=True)))
    page = report_of(trials.assign(confidence=np.resize([1, 2, 3, 4, np.nan], 450)), tmp_path, models="FFM")
    assert "<script>" not in page
    assert all(name in html.unescape(page) for name in HOSTILE)
    assert "leave out 90 trials with no rating" in page
    tables = tmp_path / "report" / "tables"
    assert "'=1+1" in pd.read_csv(tables / "data_quality.csv")["participant"].tolist()
    assert r"\textless{}script\textgreater{}\$x\textasciicircum{}2\_\%\&\textbackslash{}bad\{" in (
        tables / "data_quality.tex"
    ).read_text("utf-8")
    assert_latex_fits(tables)


def test_the_report_states_whom_compare_excluded(tmp_path):
    report_of(
        modeling.simulate_study(n_participants=3, n_trials=150, conditions=["ellipse"])[0], tmp_path, models="FFM,FSM"
    )
    modeling.compare_to_folder(tmp_path / "results", tmp_path / "results", exclude=["sim002"])
    page = modeling.write_report(tmp_path / "results", tmp_path / "report", intervals="none").read_text("utf-8")
    assert "Excluded on request: sim002." in page
    assert "to 2 participants" in page


def test_one_person_in_a_condition_leaves_the_other_its_group_results(tmp_path):
    trials, _ = modeling.simulate_study(n_participants=3, n_trials=300)
    page = report_of(trials.query("condition == 'ellipse' or participant == 'sim001'"), tmp_path, models="FFM,FSM")
    assert "tables/pxp_ellipse" in page
    assert "tables/pxp_line" not in page
    assert "number high (ellipse)" in page
