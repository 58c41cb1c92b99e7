"""Derived results are retired when their inputs change, and commands take turns at one folder."""

import json
import logging
import shutil
import threading

import pandas as pd
import pytest

import modeling
from modeling.results.population_folder import last_population
from participants import Study, load_trials, study_status
from participants.directory_lock import lock_directory
from tests import independent_observers as independent
from tests.helpers import run, saved, snapshot
from tests.reports import page_of

ONE_CORE = modeling.Runner(1)


def fit_to(directory, data, models="sdt", **options):
    return modeling.fit_to_folder(load_trials(data, **options), directory, models=models, runner=ONE_CORE)


@pytest.fixture(scope="module")
def complete_results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("derived")
    data = saved(directory, independent.simulate_delay_study("nothing", (), 3, 200, 0, set_sizes=(4,)))
    fit_to(directory / "r", data, "sdt,slots")
    modeling.sample_to_folder(directory / "r", n_effective=100, runner=ONE_CORE)
    modeling.compare_to_folder(directory / "r", directory / "r")
    modeling.write_population(directory / "r", model="sdt", runner=ONE_CORE)
    return directory


@pytest.fixture
def lab(complete_results, tmp_path):
    return shutil.copytree(complete_results, tmp_path / "lab")


def list_derived(directory):
    return {name for name in ("evidence", "comparison", "population") if (directory / f"{name}.csv").exists()}


def test_corrected_column_retires_the_population(cases, tmp_path):
    data, results = cases / "findings" / "relabelled.csv", tmp_path / "r"
    fit_to(results, data, "slots", codes={"cue": {"valid": "neutral", "neutral": "valid"}})
    page = modeling.write_population(results, effects="capacity ~ cue", runner=ONE_CORE)
    assert page.tables["population"].query("kind == 'main'")["high"].item() < 0
    fits = (results / "fits.csv").read_bytes()
    fit_to(results, data, "slots")
    assert (results / "fits.csv").read_bytes() == fits
    assert list_derived(results) == set()
    assert len(list(results.glob("earlier-results/*/population.csv"))) == 1
    modeling.write_report(results, tmp_path / "report", intervals="none")
    assert "hierarchically" not in page_of(tmp_path / "report").text


def test_same_inputs_keep_derived_results(lab):
    fit_to(lab / "r", lab / "trials.csv", "sdt,slots")
    assert list_derived(lab / "r") == {"evidence", "comparison", "population"}
    pd.read_csv(lab / "r" / "fits.csv").to_csv(lab / "r" / "fits.csv", sep=";", decimal=",", index=False)
    assert "log_evidence" in modeling.read_fits(lab / "r")


def test_changed_column_retires_all_derived_results(lab):
    fit_to(lab / "r", lab / "trials.csv", "sdt,slots", codes={"delay_s": {"1": "4", "4": "1"}})
    assert list_derived(lab / "r") == set()


def test_stale_files_that_are_copied_back_are_not_used(lab, complete_results):
    fit_to(lab / "r", lab / "trials.csv", "sdt,slots", codes={"delay_s": {"1": "4", "4": "1"}})
    for pattern in ("population*", "sample.json", "evidence.csv", "draws.npz"):
        for path in (complete_results / "r").glob(pattern):
            shutil.copy(path, lab / "r")
    assert last_population(lab / "r") is None
    assert "log_evidence" not in modeling.read_fits(lab / "r")


def test_new_evidence_retires_a_comparison_and_report_but_keeps_exclusions(lab):
    modeling.compare_to_folder(lab / "r", lab / "r", exclude="p00")
    modeling.write_report(lab / "r", lab / "r", intervals="none", runner=ONE_CORE)
    modeling.sample_to_folder(lab / "r", n_effective=100, priors={"criterion": "norm(0, 0.1)"}, runner=ONE_CORE)
    assert list_derived(lab / "r") == {"evidence", "population"}
    assert not (lab / "r" / "report.html").exists()
    assert json.loads((lab / "r" / "comparison.json").read_text())["exclude"] == ["p00"]


@pytest.mark.parametrize(
    "command",
    [
        lambda lab: fit_to(lab / "r", lab / "trials.csv"),
        lambda lab: modeling.compare_to_folder(lab / "r", lab / "r", exclude="p00"),
        lambda lab: modeling.sample_to_folder(lab / "r", seed=1, n_effective=100, runner=ONE_CORE),
        lambda lab: modeling.write_population(lab / "r", model="sdt", seed=1, runner=ONE_CORE),
    ],
    ids=["fit", "compare", "sample", "population"],
)
def test_second_writer_waits_for_the_lock(lab, command, monkeypatch):
    is_waiting = threading.Event()
    monkeypatch.setattr(
        logging.getLogger("wm_uncertainty"),
        "warning",
        lambda text, *_: "Waiting for another" in text and is_waiting.set(),
    )
    writer = threading.Thread(target=command, args=[lab])
    before = snapshot(lab)
    with lock_directory(lab / "r"):
        writer.start()
        assert is_waiting.wait(60)
        assert not (lab / "r" / "earlier-results").exists()
    writer.join()
    assert snapshot(lab) != before
    assert not list(lab.rglob("*.lock"))


def test_format_2_opens_whole_and_claims_no_mechanism(released_format_2):
    lab = released_format_2
    assert len(study_status(Study(lab / "study"))) > 0
    assert load_trials(lab / "study").trials["participant"].nunique() == 2
    assert len(modeling.load_posterior(lab / "results").evidence) == 10
    stdout = " ".join(run("modeling", "compare", lab / "results").split())
    assert "FFO leads FSO by 61" in stdout
    assert "Using uncertainty fits better" not in stdout
    assert "--models default" in stdout


def test_format_2_effects_are_shown_but_not_claimed(released_format_2):
    lab = released_format_2
    run("modeling", "report", "varied", "--out", "report", "--define", "models.py", "--intervals", "none", cwd=lab)
    text = page_of(lab / "report").text
    assert "run wm-model population again" in text
    assert "The data show" not in text
    for name, table in (
        ("effects", modeling.effects(pd.read_csv(lab / "varied" / "fits.csv"))),
        ("population_all", pd.read_csv(lab / "varied" / "population.csv")),
    ):
        assert pd.read_csv(lab / "report" / "tables" / f"{name}.csv")["estimate"].tolist() == pytest.approx(
            table["estimate"].tolist()
        )
    modeling.fit_to_folder(load_trials(lab / "export.csv", recipe=lab / "recipe.toml"), lab / "varied", models="sdt")
    assert list_derived(lab / "varied") == set()
