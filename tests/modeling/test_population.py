import numpy as np
import pandas as pd
import pytest

import modeling
from modeling.inference.population import rounds
from modeling.results.population_folder import last_population
from participants import InputError, load_trials
from tests.helpers import run
from tests.populations import two_groups

ONE_CORE = modeling.Runner(1)


def term(summary, start):
    (row,) = summary[(summary["parameter"] == "j_high") & summary["term"].str.startswith(start)].itertuples()
    return row


def test_the_command_finds_an_effect_between_people_and_says_it(tmp_path):
    trials, truth = two_groups("FSM", 14, 2000, -1.2, 1, reliabilities=1)
    trials.to_csv(tmp_path / "trials.csv", index=False)
    settings = modeling.FitSettings(fixed={"sigma_d": 0.25})  # or it could account for the difference too
    modeling.fit_to_folder(
        load_trials(tmp_path / "trials.csv"), tmp_path / "r", models="FSM", settings=settings, runner=ONE_CORE
    )
    run("modeling", "population", "r", "--effect", "j_high ~ group", "--cores", "1", cwd=tmp_path)
    effect = term(pd.read_csv(tmp_path / "r" / "population.csv"), "group")
    assert effect.low < -1.2 < effect.high < 0
    page = (tmp_path / "r" / "population.html").read_text("utf-8")
    assert "j_high is lower for patient than for control" in page
    assert f"from group control to patient multiplies j_high by {np.exp(effect.estimate):.2f}" in page
    people = pd.read_csv(tmp_path / "r" / "population_people.csv").query("parameter == 'j_high'")
    assert np.corrcoef(np.log(people["estimate"]), np.log(truth["j_high"][people["participant"]]))[0, 1] > 0.85

    summary = pd.read_csv(path := tmp_path / "r" / "population.csv")
    summary.assign(remarks="checked").to_csv(path, sep=";", decimal=",", index=False)
    stored = last_population(path.parent).found
    pd.testing.assert_frame_equal(stored.summary, summary.fillna({"verdict": ""}))
    assert "j_high is lower for patient than for control" in stored.findings[0]


def test_an_effect_within_people_is_found_and_an_absent_one_is_not_claimed():
    trials, _ = two_groups("FSM", 10, 600, 0, 2, reliabilities=1, slope=-0.8)
    found = modeling.population(
        trials, "FSM", "j_high ~ group + delay", fixed={"sigma_d": 0.25, "lapse": 0.04}, runner=ONE_CORE
    )
    assert (delay := term(found.summary, "delay")).low < -0.8 < delay.high < 0
    assert "do not show whether j_high depends on group" in found.findings[0]
    assert "j_high is lower where delay is 1 than where it is 0" in found.findings[0]


def test_a_breakdown_is_noticed_and_then_nothing_is_claimed(monkeypatch):
    monkeypatch.setattr(rounds, "_EFFECTIVE", (100,))
    trials, _ = two_groups("FFO", 24, 60, -1, 3)
    with pytest.warns(UserWarning, match="do not report it"):
        found = modeling.population(trials, "FFO", "j_high ~ group", runner=ONE_CORE)
    assert found.diagnostics["reuse_variance"].item() > rounds.MAX_REUSE_VARIANCE and len(found.findings) == 1


@pytest.mark.parametrize(
    ("n_people", "effect", "message"),
    [(2, (), "at least 3"), (4, "tau ~ group", "no free parameter tau"), (4, "j_high ~ age", "age")],
)
def test_what_cannot_be_fitted_is_refused(n_people, effect, message):
    with pytest.raises(InputError, match=message):
        modeling.population(two_groups("FSM", n_people, 40, 0, 0)[0], "FSM", effect)
