import pickle

import pandas as pd
import pytest
from bs4 import BeautifulSoup

import modeling


def rows_of(result):
    page = BeautifulSoup(result._repr_html_(), "html.parser")
    assert not page.select("script")
    header = [cell.text for cell in page.select("thead th")]
    return page.text, [
        dict(zip(header, (cell.text for cell in row("td")), strict=True)) for row in page.select("tbody tr")
    ]


@pytest.fixture(scope="module")
def trials():
    return modeling.simulate_study("FFM", n_participants=3, n_trials=600, conditions=["<script>"])[0]


def test_fits_and_comparisons_show_the_best_model_first_and_stay_data_frames(trials):
    fits = modeling.fit(trials, "FSM,FFM")
    said, (best, worst) = rows_of(fits)
    assert "6 fits to 3 participants: 6 converged, and 0 failed" in said
    assert (best["model"], best["ΔAICc"]) == ("FFM", "0")
    assert float(best["j_low"]) == pytest.approx(fits.query("model == 'FFM'")["j_low"].median(), rel=0.01)

    said, rows = rows_of(modeling.compare(fits))
    assert "FFM" in said.split("model\n")[0]
    assert [row["ΔAICc from FFM"] for row in rows] == ["0", worst["ΔAICc"]]

    assert type(fits.head()) is type(fits.query("nll > 0")) is pd.DataFrame
    assert pickle.loads(pickle.dumps(fits)).equals(fits)
    del fits["bic"]
    assert "participant" in fits._repr_html_()


def test_a_posterior_shows_each_models_evidence_and_medians(trials):
    posterior = modeling.sample(trials, "FSM", n_effective=100)
    said, (row,) = rows_of(posterior)
    assert "3 posteriors, and 0 that failed" in said
    assert float(row["log_evidence"]) == pytest.approx(posterior.evidence["log_evidence"].sum(), abs=0.06)
    assert float(row["lapse"]) == pytest.approx(
        posterior.summary().query("parameter == 'lapse'")["estimate"].median(), rel=0.01
    )
