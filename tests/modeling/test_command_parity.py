"""Each command and its Python function give the same finding for the same input."""

import pytest

import modeling
from modeling import gemm
from participants import load_trials
from tests import independent_observers as independent
from tests.helpers import run, saved
from tests.reports import page_of

ONE_CORE = modeling.Runner(1)
FORMULA = "d_prime ~ delay_s"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Trials that the fitted models miss, so that a finding has its caution too, and the folder of their fits."""
    directory = tmp_path_factory.mktemp("parity")
    trials = independent.simulate_delay_study("d_prime", [independent.BIASED_LAPSES], 6, 1500, 0)
    reading = load_trials(saved(directory, trials))
    modeling.fit_to_folder(reading, directory / "r", models="sdt_fixed,item_limit", runner=ONE_CORE)
    return directory


def assert_printed(findings, directory, *arguments):
    stdout = run("modeling", *arguments, cwd=directory)
    assert findings
    assert all(finding in stdout for finding in findings), (findings, stdout)


def read_trials(lab):
    return load_trials(lab / "trials.csv").trials


def test_fit(lab):
    fits = modeling.fit(read_trials(lab), "sdt,sdt_fixed", vary=FORMULA, runner=ONE_CORE)
    options = ["--models", "sdt,sdt_fixed", "--vary", FORMULA, "--cores", 1]
    assert_printed(modeling.effects(fits).findings, lab, "fit", "trials.csv", "--out", "varied", *options)
    assert modeling.effects(modeling.read_fits(lab / "varied")).findings == modeling.effects(fits).findings


def test_compare_and_report(lab):
    (finding,) = modeling.compare_to_folder(lab / "r", lab / "compared").findings
    assert finding.startswith("Even the leading model")
    assert_printed([finding], lab, "compare", "r", "--out", "compared")
    run("modeling", "report", "r", "--out", "by_command", "--intervals", "none", cwd=lab)
    modeling.write_report(lab / "r", lab / "by_function", intervals="none")
    pages = [page_of(lab / name).select_one(".finding").text for name in ("by_command", "by_function")]
    assert pages[0] == pages[1]
    assert finding in pages[0]


def test_compare_a_table(lab):
    comparison = modeling.compare(modeling.fit(read_trials(lab), "sdt_fixed,item_limit", runner=ONE_CORE))
    saved(lab, modeling.read_fits(lab / "r"), "table.csv")
    assert_printed(comparison.findings, lab, "compare", "table.csv")
    assert comparison.findings[0] in comparison._repr_html_().replace("&gt;", ">").replace("&#x27;", "'")


def test_sample(lab):
    posterior = modeling.sample(read_trials(lab), "sdt_fixed,item_limit", n_effective=100, runner=ONE_CORE)
    modeling.fit_to_folder(
        load_trials(lab / "trials.csv"), lab / "sampled", models="sdt_fixed,item_limit", runner=ONE_CORE
    )
    run("modeling", "sample", "sampled", "--draws", 100, "--cores", 1, cwd=lab)
    (finding,) = modeling.compare(posterior.evidence).findings
    assert "by evidence" in finding
    assert modeling.compare(modeling.read_fits(lab / "sampled")).findings == [finding]


def test_population(lab):
    population = modeling.population(read_trials(lab), "sdt", "criterion ~ delay_s", runner=ONE_CORE)
    options = ["--model", "sdt", "--effect", "criterion ~ delay_s", "--cores", 1]
    assert_printed(population.findings, lab, "population", "r", "--out", "population", *options)


def test_recover(lab):
    page = modeling.write_recovery(lab / "recovery", fits=lab / "r", n_participants=3, runner=ONE_CORE)
    assert_printed(page.findings, lab, "recover", "--fits", "r", "--out", "recovery", "--participants", 3)


def test_plan(lab):
    options = {
        "truth": "sdt_fixed",
        "models": "sdt_fixed,item_limit",
        "participants": [6],
        "trials": [300],
        "simulations": 12,
    }
    page = modeling.write_plan(lab / "plan", fits=lab / "r", runner=ONE_CORE, **options)
    arguments = ["--truth", "sdt_fixed", "--models", "sdt_fixed,item_limit", "--participants", 6, "--trials", 300]
    assert_printed(page.findings, lab, "plan", "--fits", "r", "--out", "plan", "--simulations", 12, *arguments)


def test_signatures(tmp_path):
    trials = independent.simulate_unlimited_study((), 1, 300, 0)
    trials = trials.assign(correct=1 * (trials["response"] == (trials["target"] > 0)), confidence=trials.index % 3 + 1)
    page = modeling.write_signatures(saved(tmp_path, trials), tmp_path / "s", discriminability="set_size")
    assert_printed(page.findings, tmp_path, "signatures", "trials.csv", "--discriminability", "set_size")


def test_gemm_fit(tmp_path):
    log = saved(tmp_path, gemm.simulate(n_subjects=2, n_epochs=4), "log.csv")
    fits = gemm.fit(gemm.read_data(log).trials, "gemm,constant", intervals=False)
    assert_printed(gemm.compare(fits).findings, tmp_path, "gemm", "fit", log, "--out", "r", "--models", "gemm,constant")
