import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from importlib.util import find_spec

import pandas as pd
import pytest

import modeling
from participants import write_trials
from tests.conftest import ROOT, need
from tests.helpers import OWN_MODELS, run

PAPER = ("--models", "paper")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    run("modeling", "simulate", "--out", folder, "--participants", 8)
    return folder


@pytest.fixture(scope="module")
def undisturbed(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    assert "32,000 trials of 8 simulated participants" in run("modeling", "fit", data, "--out", folder, *PAPER)
    return folder


def start(*arguments):
    return subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments)], cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def wait_for(condition):
    for _ in range(12_000):
        if condition():
            return
        time.sleep(0.01)
    raise TimeoutError


def finished_jobs(out):
    return len(list(out.glob(".unfinished/*.json")))


def test_fit_then_compare(data, undisturbed):
    fits = pd.read_csv(undisturbed / "fits.csv")
    assert list(fits.columns[:8]) == ["participant", "condition", "model", "n_trials", "n_params", "nll", "aicc", "bic"]
    record = json.loads((undisturbed / "run.json").read_text())
    assert record["settings"]["seed"] == 0
    assert record["inputs"] == {"trials.csv": hashlib.sha256((data / "trials.csv").read_bytes()).hexdigest()}
    said = run("modeling", "compare", undisturbed, "--exclude", "sim003")
    assert "lower is better" in said
    assert "=VSO" in said
    assert set(pd.read_csv(undisturbed / "comparison.csv")["n_participants"]) == {7}


def test_bad_input_gets_one_message_and_no_result(tmp_path):
    (tmp_path / "bad.csv").write_text(
        "participant,condition,set_size,target,change_deg,response\na,line,4,1,[red]x,1\n"
    )
    said = run("modeling", "fit", tmp_path / "bad.csv", "--out", tmp_path / "out", succeeds=False)
    assert "bad.csv, row 2, column change_deg: '[red]x'" in said
    assert not (tmp_path / "out").exists()


def test_a_failed_fit_sets_the_exit_code_and_stops_compare(tmp_path):
    trials, _ = modeling.simulate_study(n_participants=1, n_trials=300, conditions=["line"])
    write_trials(pd.concat([trials, trials[:4].assign(participant="few")]), tmp_path / "trials.csv")
    assert "FAILED: FSM for few" in run(
        "modeling", "fit", tmp_path, "--out", tmp_path / "out", "--models", "FSM", succeeds=False
    )
    assert "FSM to few" in run("modeling", "compare", tmp_path / "out", succeeds=False)


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.long)])
def test_a_killed_job_goes_on_unless_a_setting_changed(data, undisturbed, tmp_path, seed):
    with start("modeling", "fit", data, "--out", tmp_path, "--seed", seed, "--cores", 1, *PAPER) as job:
        wait_for(lambda: finished_jobs(tmp_path) >= 3)
        job.kill()
    assert not (tmp_path / "fits.csv").exists()
    assert ("Going on from" in run("modeling", "fit", data, "--out", tmp_path, *PAPER)) == (seed == 0)
    assert (tmp_path / "fits.csv").read_bytes() == (undisturbed / "fits.csv").read_bytes()
    assert finished_jobs(tmp_path) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_cluster_that_loses_a_worker_gives_the_same_fits(data, undisturbed, tmp_path):
    need(find_spec("distributed"), "the extra 'cluster'")
    local, info, out = (
        ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
        tmp_path / "scheduler.json",
        tmp_path / "out",
    )
    with ExitStack() as stack:

        def service(*arguments):
            process = stack.enter_context(start(*arguments))
            stack.callback(process.kill)
            return process

        service("dask", "scheduler", *local, "--port", 0, "--scheduler-file", info)
        wait_for(lambda: info.exists() and info.read_text().endswith("}"))
        address = json.loads(info.read_text())["address"]
        workers = [service("dask", "worker", address, *local, "--nthreads", 1, "--no-nanny") for _ in range(2)]
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        job = service("modeling", "fit", data, "--out", out, "--scheduler", address, *PAPER)
        wait_for(lambda: finished_jobs(out) >= 3)
        os.kill(workers[0].pid, signal.SIGKILL)
        assert job.wait(200) == 0
        # The worker cannot import these files.
        (tmp_path / "memory_limit.py").write_text("def share(k, n):\n    return (k / n).clip(0, 1)\n")
        own = tmp_path / "own.py"
        own.write_text(
            "from memory_limit import share\n"
            + OWN_MODELS.replace('np.minimum(1, params["k"] / ', 'share(params["k"], ')
        )
        line = ("modeling", "fit", data, "--define", own, "--models", "pashler,overconfident", "--out")
        run(*line, tmp_path / "there", "--scheduler", address)
        sampling = ("--define", own, "--models", "pashler", "--draws", 100)
        run("modeling", "sample", tmp_path / "there", *sampling, "--scheduler", address)
    run(*line, tmp_path / "here")
    run("modeling", "sample", tmp_path / "here", *sampling)
    assert (tmp_path / "there" / "evidence.csv").read_bytes() == (tmp_path / "here" / "evidence.csv").read_bytes()
    assert (tmp_path / "there" / "fits.csv").read_bytes() == (tmp_path / "here" / "fits.csv").read_bytes()
    assert (out / "fits.csv").read_bytes() == (undisturbed / "fits.csv").read_bytes()


def test_recover_shows_identical_models_as_one(undisturbed, tmp_path):
    options = ("--models", "FFM,FLO,FSO", "--participants", 4, "--conditions", "ellipse", "--fits", undisturbed)
    run("modeling", "recover", "--out", tmp_path, *options)
    matrix = pd.read_csv(tmp_path / "confusion.csv").query("level == 'model' and criterion == 'bic'")
    counts = matrix.pivot(index="true", columns="chosen", values="count")
    assert list(counts.index) == list(counts.columns) == ["FFM", "FSO=FLO"]
    assert counts.sum(axis=1).tolist() == [4, 4]
    assert counts.idxmax(axis=1).tolist() == list(counts.index)
    simulated = pd.read_csv(tmp_path / "recovery_fits.csv").query("generator == 'FFM'")
    assert set(simulated["true_j_high"].round(6)) <= set(modeling.read_fits(undisturbed)["j_high"].round(6))


def test_plan_is_not_capped_by_a_twin(tmp_path):
    (tmp_path / "settings.toml").write_text("[study]\nconditions = ['ellipse']")
    options = (
        "--truth",
        "FSO",
        "--models",
        "FSO,FLO,FFM",
        "--participants",
        "3,16",
        "--trials",
        2000,
        "--simulations",
        32,
    )
    run("modeling", "plan", tmp_path, "--out", tmp_path / "plan", *options)
    small, large = pd.read_csv(tmp_path / "plan" / "power.csv").query("criterion == 'aicc'").to_dict("records")
    assert small["power"] < 0.5 < 0.8 < large["power"]
    assert large["hours"] == pytest.approx(16 * 2.3, rel=0.05)


@pytest.mark.parametrize(
    ("module", "unloaded"), [("modeling.cli", "numpy"), ("experiment.cli", "numpy"), ("experiment.dialogs", "numba")]
)
def test_what_stays_unloaded(module, unloaded):
    subprocess.run(
        [sys.executable, "-c", f"import sys, {module}; assert '{unloaded}' not in sys.modules"], check=True, cwd=ROOT
    )
