import errno
import os
import random
import subprocess
import sys
import time
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.special import ndtr, ndtri

import modeling
from experiment.booth import save_booth, screen_problems, summarise_flips
from experiment.running import briefing
from experiment.tasks.change.threshold import published_verdict
from participants import InputError, correct, read_trials
from participants.study import records
from participants.study.person import load_person
from stimuli import Settings
from stimuli.schedule import Part
from tests import helpers
from tests.conftest import ROOT
from tests.helpers import BOOTH, Crash, StandIn, bids_errors, make_study, visit

VISIT_TO_KILL = """
import sys, time
from tests.helpers import StandIn, Study, visit

class Slow(StandIn):
    def trial(self, *arguments):
        print(flush=True)
        time.sleep(0.002)
        return super().trial(*arguments)

study = Study(sys.argv[1])
print(flush=True)
visit(study, "1", Slow(study.settings()))
"""


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path / "study")


def n_recorded(person):
    return sum(len(run.places) for run in person.runs)


def test_the_whole_protocol_in_order(study):
    seen = StandIn(study.settings())
    person = visit(study, "007", seen).person
    assert [str(run.part) for run in person.runs] == [
        "ellipse practice",
        "ellipse threshold",
        "ellipse main",
        "line threshold",
        "line main",
    ]
    assert len(seen.feedback) == 84
    assert sum("Take a break" in page for page in seen.pages) == 2 * 12  # each without, then with, its prompt
    plots = [study.records_of("007") / person.thresholds(condition)[1]["plot"] for condition in person.order]
    ellipse, line = map(imread, plots)
    assert ellipse.std() > 0 and (ellipse != line).any()
    assert person.values(person.runs, "orientation3")[0] == pytest.approx(
        [trial.orientation_deg[0, 2] for trial, *_ in seen.shown], abs=1e-6
    )
    assert person.values(person.runs[-1:], "response_time")[0] == pytest.approx(0.5)
    trials = read_trials(study.root).query("condition == 'line'")
    assert set(trials["ecc1"]) == {0.9, person.low_eccentricity("line")}
    assert set(trials["participant"]) == {"007"}


def test_orders_balance_among_those_who_count(study):
    def first(name, **options):
        return visit(study, name, StandIn(study.settings(), escape_at=1), **options).person.order[0]

    assert [first("1"), first("2"), first("3")] == ["ellipse", "line", "ellipse"]
    correct(study, "1", "exclude", reason="ill", by="RA")
    assert [first("4"), first("5", first_condition="ellipse")] == ["ellipse", "ellipse"]


def test_two_failed_tries_exclude_until_another_is_granted(tmp_path):
    study = make_study(tmp_path, threshold={"trials": 300}, main={"block_trials": 300})
    person = visit(study, "1", StandIn(study.settings(), blind=True)).person
    assert (person.status, len(person.thresholds("ellipse"))) == ("excluded", 2)
    with pytest.raises(InputError, match="failed the threshold"):
        visit(study, "1")
    assert correct(study, "1", "retry", reason="wrong glasses", by="RA").next_part == Part("threshold", "ellipse", 3)
    assert visit(study, "1").person.status == "finished"


@pytest.mark.parametrize(
    ("gain", "midpoint", "failure"), [(0.4, 0.6, ""), (0.2, 0.5, "ceiling"), (0.5, 0.95, "not below")]
)
def test_the_threshold_fit(gain, midpoint, failure):
    eccentricity = np.repeat(np.linspace(0.3, 0.9, 16), 2000)
    right = np.random.default_rng(1).random(len(eccentricity)) < 0.5 + gain * ndtr((eccentricity - midpoint) / 0.1)
    fit = published_verdict(eccentricity, right, Settings().threshold)
    assert failure in fit.failure
    assert bool(fit.failure) == bool(failure)
    assert fit.eccentricity == pytest.approx(midpoint + 0.1 * ndtri(0.15 / gain), abs=0.025)


@pytest.mark.parametrize(("stop", "answers_first", "recorded"), [("y", True, 7), ("y", False, 6), ("n", False, 164)])
def test_escape_asks_first_and_loses_no_answer(study, stop, answers_first, recorded):
    person = visit(study, "1", StandIn(study.settings(), escape_at=7, stop=stop, answers_first=answers_first)).person
    assert n_recorded(person) == recorded
    assert person.values(person.runs, "paused")[0].sum() == (stop == "n")


def test_a_visit_ends_at_a_break_and_a_new_day_is_a_new_visit(tmp_path, monkeypatch):
    study = make_study(tmp_path, study={"visit_minutes": 4})
    seen = StandIn(study.settings())
    outcome = visit(study, "1", seen)
    assert outcome.ending == "time"
    assert seen.time == pytest.approx(240, abs=25)
    assert (n_recorded(outcome.person) - 4) % 10 == 0
    assert {run.visit for run in visit(study, "1", StandIn(study.settings(), escape_at=1)).person.runs} == {1}
    tomorrow = records.now() + timedelta(days=1)
    monkeypatch.setattr(records, "now", lambda: tomorrow)
    assert visit(study, "1").person.runs[-1].visit == 2


def test_the_display_seen_before_a_crash_does_not_come_again(study):
    before, after = StandIn(study.settings(), crash_at=3), StandIn(study.settings())
    with pytest.raises(Crash):
        visit(study, "1", before)
    assert visit(study, "1", after).person.runs[1].places == [3, 4]
    assert not np.array_equal(before.shown[-1][0].x_deg, after.shown[0][0].x_deg)


def test_a_full_disk_stops_the_visit_and_loses_nothing(study, monkeypatch):
    seen, fsync = StandIn(study.settings()), os.fsync

    def full_after_ten(descriptor):
        if len(seen.shown) >= 10:
            os.ftruncate(descriptor, max(os.fstat(descriptor).st_size - 20, 0))
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_after_ten)
        with pytest.raises(InputError, match="No space left"):
            visit(study, "1", seen)
    assert n_recorded(load_person(study, "1")) == 9
    assert n_recorded(visit(study, "1").person) == 164


@pytest.mark.long
def test_twenty_kills_leave_each_trial_exactly_once(tmp_path):
    study, rng = (
        make_study(tmp_path / "study", study={"visit_minutes": 1e6}, threshold={"trials": 200}, main={"trials": 1800}),
        random.Random(3),
    )
    counts = []
    for kill in range(20):
        with subprocess.Popen(
            [sys.executable, "-c", VISIT_TO_KILL, study.root], stdout=subprocess.PIPE, cwd=ROOT
        ) as child:
            for _ in range(1 + (kill % 4 > 0)):  # every fourth is timed from the start, not from the first trial
                child.stdout.readline()
            time.sleep(rng.uniform(0, 0.35))
            assert child.poll() is None
            child.kill()
        runs = load_person(study, "1").runs if study.participant_ids() else []
        counts.append(sum(len(run.places) for run in runs))
        if kill % 5 == 4 and runs:
            with runs[-1].path.open("ab") as torn:
                torn.write(b"77\tellipse\t4\t")
    person = visit(study, "1").person
    assert counts == sorted(counts)
    assert len(set(counts)) > 10
    for part in {run.part for run in person.runs}:
        assert sorted(person.values(person.runs_in(part), "trial")[0]) == list(
            range(1, part.n_trials(person.settings) + 1)
        )
    assert person.status == "finished"
    assert bids_errors(study.root) == []


def test_two_runs_cannot_record_one_participant(study):
    visit(study, "1", StandIn(study.settings(), escape_at=1))
    with study.lock("1"), pytest.raises(InputError, match="in use"):
        visit(study, "1")


def test_a_mistyped_id_enrols_and_continues_nobody(study):
    visit(study, "007", StandIn(study.settings(), escape_at=1), details={"age": "31", "sex": "F"})
    with pytest.raises(InputError, match="Did you mean 007"):
        visit(study, "07", new=False)
    with pytest.raises(InputError, match="007 is taken"):
        visit(study, "7")
    assert study.participant_ids() == ["007"]
    told = briefing(load_person(study, "007"), replace(BOOTH, name="B"))
    assert "age 31, sex female" in told
    assert "CHANGE OF BOOTH" in told


def test_a_changed_setting_is_caught_for_someone_under_way(study):
    visit(study, "1", StandIn(study.settings(), escape_at=1))
    text = study.settings_file.read_text()
    study.settings_file.write_text(text.replace("delay_ms = 1000", "delay_ms = 500"))
    with pytest.raises(InputError, match=r"timing\.delay_ms is 1000.* for them and 500"):
        visit(study, "1")
    with pytest.raises(InputError, match="while 1 is under way"):
        visit(study, "2")
    study.settings_file.write_text(text.replace("Take a break.", "Rest."))
    assert "Rest." in visit(study, "1").person.runs[-1].description["Settings"]["texts"]["rest"]


def test_a_real_run_needs_a_passed_check_on_this_computer(tmp_path):
    study = make_study(tmp_path, booth=None)
    save_booth(study, replace(BOOTH, machine="another"))
    with pytest.raises(InputError, match="has not been checked"):
        visit(study, "1")
    save_booth(study, replace(BOOTH, problems=["Too slow."]))
    with pytest.raises(InputError, match="Too slow"):
        visit(study, "1")


@pytest.mark.parametrize(
    ("booth_hz", "resolution", "measured", "problem"),
    [
        (60, (1920, 1080), 59.9, ""),
        (144, (1920, 1080), 60, "not 144"),
        (60, (1920, 1080), 2000, "vertical sync"),
        (75, (1920, 1080), 75, "would last"),
        (60, (1536, 864), 60, "scaling"),
    ],
)
def test_screens_that_are_refused(booth_hz, resolution, measured, problem):
    problems = screen_problems(replace(BOOTH, refresh_hz=booth_hz), Settings(), resolution, measured)
    assert [problem in found for found in problems] == [True] * bool(problem)


def test_late_frames_do_not_change_the_measured_rate():
    assert summarise_flips(np.delete(np.arange(102) / 120, 50)) == pytest.approx((120, 0.01))


def test_ratings_and_set_sizes_reach_the_analysis(tmp_path):
    study = make_study(tmp_path, stimuli={"set_sizes": [2, 6], "reliabilities": 1}, main={"confidence_rating": True})
    assert {run.part.task for run in visit(study, "1").person.runs} == {"practice", "main"}
    trials = read_trials(study.root)
    assert set(trials["confidence"]) <= {1, 2, 3, 4}
    assert modeling.fit(trials, "FSM")["alpha"].notna().all()


def test_autopilot_data_are_never_pooled_with_peoples(study):
    visit(study, "auto", autopilot=True)
    assert set(read_trials(study.root)["simulated"]) == {1}
    visit(study, "1")
    with pytest.warns(UserWarning, match="autopilot"):
        assert set(read_trials(study.root)["participant"]) == {"1"}
    with pytest.raises(InputError, match="never mixed"):
        visit(study, "1", autopilot=True)


def test_status_and_the_erase_command(study):
    visit(study, "1"), visit(study, "2", StandIn(study.settings(), escape_at=50))
    said = helpers.run("experiment", "status", study.root)
    assert "line main, 6 of 40 trials done" in said
    assert "1 ellipse first, 1 line first" in said
    assert "differ" in helpers.run(
        "experiment", "erase", study.root, "2", "--reason", "asked", "--by", "PI", input="1\n", succeeds=False
    )
    helpers.run("experiment", "erase", study.root, "2", "--reason", "asked", "--by", "PI", input="2\n")
    assert study.participant_ids() == ["1"]
