"""People on the rats' task, from the booth to the report."""

import random
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from experiment import init_study
from experiment.tasks.recency.autopilot import PARAMETERS
from experiment.tasks.recency.task import direction
from modeling import gemm
from participants import InputError, Study, correct, erase, merge, read_trials, study_status
from participants.outputs import save_table
from stimuli.recency.rules import PORTS
from tests.conftest import ROOT
from tests.helpers import Crash, RingStandIn, bids_errors, make_study, run, visit
from tests.reports import text_of_pdf

VISIT_TO_KILL = """
import sys, time
from tests.helpers import RingStandIn, Study, visit

class Slow(RingStandIn):
    def show(self, *arguments):
        print(flush=True)
        time.sleep(0.0005)
        return super().show(*arguments)

visit(Study(sys.argv[1]), "1", Slow(), autopilot=True)
"""
WHY = {"reason": "why", "by": "RA"}


def recency_study(folder, trials=30, block_trials=15, **sections):
    main = {"trials": trials, "block_trials": block_trials}
    return make_study(folder, study={"task": "recency"}, practice={"trials": 4}, main=main, **sections)


def log_of(person):
    logs = (pd.read_csv(own.path, sep="\t").assign(run=own.name) for own in person.runs if own.part.task == "main")
    return pd.concat([log for log in logs if len(log)], ignore_index=True)


@pytest.mark.long
def test_twenty_kills_leave_every_age_right_and_the_error_rates_are_recovered(tmp_path):
    study, rng = recency_study(tmp_path / "study", 6000, 70), random.Random(1)
    for _ in range(20):
        with subprocess.Popen(
            [sys.executable, "-c", VISIT_TO_KILL, study.root], stdout=subprocess.PIPE, cwd=ROOT
        ) as child:
            child.stdout.readline()
            time.sleep(rng.uniform(0, 0.3))
            assert child.poll() is None
            child.kill()
    log = log_of(visit(study, "1", RingStandIn(), autopilot=True).person)
    assert log["run"].nunique() > 12
    choices = log.query("trial > 0")
    assert sorted(choices["trial"]) == list(range(1, 6001))
    for _, epoch in log.groupby(["run", "epoch"]):
        visits = list(epoch["choice"])
        assert len(set(visits[:6])) == len(visits[:6]) == (epoch["trial"] == 0).sum()
        for step, row in list(enumerate(epoch.itertuples()))[6:]:
            ages = sorted(visits[:step][::-1].index(cue) + 1 for cue in (row.cue1, row.cue2))
            assert ages == [row.distractor_age, row.target_age]
    assert bids_errors(study.root) == []

    trials = gemm.read_data(study.root).trials
    columns = ["distractor_age", "target_age", "bet"]
    assert np.array_equal(trials[columns], choices[columns])
    assert list(trials["outcome"] == "correct") == list(choices["correct"] == 1)
    fitted, true = (
        gemm.error_rates(own, trials)["predicted"] for own in (gemm.fit(trials, "gemm").iloc[0], PARAMETERS)
    )
    print("worst error rate:", (fitted - true).abs().max(), "of", len(true))
    assert (fitted - true).abs().max() < 0.04


def test_what_is_shown_is_what_is_logged(tmp_path):
    study = recency_study(tmp_path, 70, 35, keys={"counterbalance": True})
    for name in "12":
        person = visit(study, name, seen := RingStandIn()).person
        log = pd.concat(pd.read_csv(own.path, sep="\t") for own in person.runs)
        lit = [scene.lit for scene in seen.scenes if scene.lit != (None, None)]
        assert len(lit) == len(log) == 4 + 70 + 3 * 6
        for places, row in zip(lit, log.itertuples(), strict=True):
            assert PORTS[places[person.keys(study.settings()).answers.index(row.key)]] == row.choice
            if row.trial:
                assert (places[0] - places[1]) % 6 in (1, 5)
                assert direction(places[0])[0] < direction(places[1])[0] - 0.1
        points = [scene.points for scene in seen.scenes if scene.points][::2]
        choices = log.query("trial > 0")
        assert points == [f"+{row.reward:.0f}" if row.correct else "Wrong" for row in choices.itertuples()]
    assert sum("In the last round" in page for page in seen.pages) == 1


def test_voided_choices_still_count_as_visits_and_copies_merge(tmp_path):
    a = recency_study(tmp_path / "a")
    b = Study(shutil.copytree(a.root, tmp_path / "b"))
    person = visit(a, "1", RingStandIn()).person
    before = gemm.read_data(a.root).trials
    assert len(gemm.read_data(a.root, where="epoch == 1 and trial > 5 and participant == '1'").trials) == 10
    correct(a, "1", "void", run=person.runs[-1].name, trials="3-5", **WHY)
    with pytest.raises(InputError, match="unfinished: 27 of 30"):
        gemm.read_data(a.root)
    after = gemm.read_data(a.root, include_unfinished=True).trials
    assert after["target_age"].tolist() == before["target_age"].drop([2, 3, 4]).tolist()
    visit(a, "1", RingStandIn())
    with pytest.raises(Crash):
        visit(b, "2", RingStandIn(crash_at=90))
    visit(b, "2", RingStandIn())
    merge(b, a)
    assert gemm.read_data(a.root).trials["subject"].value_counts().to_dict() == {"1": 30, "2": 30}
    assert study_status(a)["done"].tolist() == [30, 30]
    assert "finished" in run("experiment", "status", a.root)


def test_reversed_choices_call_the_experimenter(tmp_path):
    class Contrary(RingStandIn):
        def answers(self, cued):
            return [cued.choosing[np.argmin(cued.ages)], *super().answers(cued)[1:]]

    study = recency_study(tmp_path, 20, 20)
    assert "look reversed" in str(visit(study, "1", seen := Contrary()))
    assert study.settings().texts.call in seen.pages


def test_each_command_names_the_other_for_the_wrong_task(tmp_path):
    run("experiment", "init", tmp_path / "order", "--task", "recency")
    with pytest.raises(InputError, match="wm-model gemm fit"):
        read_trials(tmp_path / "order")
    with pytest.raises(InputError, match="Fit it with wm-model fit"):
        gemm.read_data(init_study(tmp_path / "change").root)
    with pytest.raises(InputError, match="settings differ"):
        merge(Study(tmp_path / "order"), Study(tmp_path / "change"))
    assert "no task 'order'" in run("experiment", "init", tmp_path / "x", "--task", "order", succeeds=False)


def test_rats_and_people_are_reported_side_by_side(tmp_path):
    study = recency_study(tmp_path / "study", 280, 70)
    for name in "123":
        visit(study, name, RingStandIn(), details={"age": f"2{name}"})
    rats = save_table(
        gemm.simulate({"b0": 1, "b1": 0.5, "b2": 0.3}, n_subjects=2, n_epochs=8), tmp_path / "log.csv", "test"
    )
    run("modeling", "gemm", "fit", study.root, "--out", tmp_path / "people", "--models", "gemm")
    gemm.fit_to_folder(gemm.read_data(rats), tmp_path / "rats", models="gemm")
    run("modeling", "gemm", "report", tmp_path / "rats", tmp_path / "people", "--out", tmp_path / "both")
    page = (tmp_path / "both" / "report.html").read_text("utf-8")
    assert "rats (simulated): 2 subjects" in page
    assert "people: 3 subjects" in page
    each = gemm.read_data(study.root).trials.eval("outcome == 'error'").groupby(np.repeat([1, 2, 3], 280)).mean()
    summary = pd.read_csv(tmp_path / "both" / "tables" / "groups.csv").set_index(["measure", "group"])
    assert summary.loc[("error_rate", "people")].tolist() == pytest.approx([3, each.mean(), each.sem()])
    drawn = {path.stem: text_of_pdf(path).lower() for path in (tmp_path / "both").rglob("*.pdf")}
    assert set(drawn) == {"error_rates", "parameters_and_bets", "signatures"}
    assert all("rats (simulated)" in text and "people" in text for text in drawn.values())
    assert "We enrolled 3 participants" in gemm.report(tmp_path / "people", tmp_path / "own", n_networks=1).read_text(
        "utf-8"
    )
    shutil.copytree(tmp_path / "both", study.root / "both")
    erase(study, "2", **WHY)
    assert not (study.root / "both").exists()
