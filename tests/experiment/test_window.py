"""A real PsychoPy window on a virtual screen."""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tomli
from PIL import Image

import modeling
import modeling.gemm
from experiment import init_study
from experiment.booth import booth_here, save_booth
from experiment.tasks.change import autopilot
from participants import read_trials
from participants.study.person import load_person
from tests.conftest import ROOT
from tests.helpers import BOOTH, bids_errors, make_study, run

QUICK = {"fixation_ms": 50, "delay_ms": 50, "feedback_ms": 50}
SCALE = 39.7
PRACTICE = {"trials": 20, "first_display_ms": 100}
pytestmark = pytest.mark.xdist_group("screen")


def drive(name, folder, screen):
    run("tests.experiment.drivers", name, folder, env=screen)
    return json.loads((folder / "said.json").read_text())


def recorded(study, participant="1"):
    return pd.concat(pd.read_csv(run.path, sep="\t") for run in load_person(study, participant).all_runs)


def test_real_key_presses(tmp_path, virtual_screen):
    study = make_study(tmp_path / "study", timing=QUICK, practice=PRACTICE)
    drive("keys", tmp_path, virtual_screen)
    trials = recorded(study)
    # A tap; a key held; that key released and an early press, both ignored; the first of two; Caps Lock;
    # an answer after a cancelled Escape, and not one during it; an answer before a confirmed one.
    assert "".join(trials["key"]) == "jkjkkkj"
    assert trials["response_time"][2] > 0.3
    assert (trials["response_time"] > trials["second_offset"] - trials["second_onset"]).all()
    assert trials["paused"].tolist() == [0, 0, 0, 0, 0, 1, 0]
    assert (trials[["first_frames", "delay_frames", "second_frames"]] == [6, 3, 6]).all(axis=None)


def test_a_wrong_key_a_sleep_and_reversed_keys(tmp_path, virtual_screen):
    study = make_study(
        tmp_path / "study",
        study={"conditions": ["ellipse"]},
        stimuli={"reliabilities": 1},
        timing=QUICK | {"reminder_seconds": 1.5},
        practice={"trials": 0},
        main={"trials": 30, "block_trials": 30},
    )
    said, texts = drive("astray", tmp_path, virtual_screen), study.settings().texts
    starts = [
        texts.task,
        texts.main,
        texts.wrong_key,
        texts.silence,
        texts.call,
        texts.task,
        texts.main,
        texts.study_over,
    ]
    assert [page[:20] for page in said["pages"]] == [text[:20] for text in starts]
    assert all("Press J if a shape turned" in page for page in said["pages"][2:4])
    assert recorded(study)["paused"].tolist() == [1, 1] + [0] * 28
    assert "run-01: the keys look reversed in about trials 1-" in said["outcome"]


@pytest.mark.parametrize(
    ("language", "keys"),
    [("english", {}), ("hebrew", {}), ("chinese", {"change": "left", "no_change": "right", "two_buttons": True})],
)
def test_every_page_in_a_language(tmp_path, virtual_screen, language, keys):
    path = ROOT / "tests" / "experiment" / "languages" / f"{language}.toml"
    texts = tomli.loads(path.read_text("utf-8")) if path.exists() else {"consent": ["Agreed?"], "debrief": ["Why."]}
    study = make_study(
        tmp_path / "study",
        timing=QUICK | {"reminder_seconds": 1.5},
        practice={"trials": 4, "first_display_ms": 150, "step_trials": 2},
        threshold={"method": "fixed"},
        main={"trials": 4, "block_trials": 2, "break_seconds": 0, "confidence_rating": True},
        keys=keys,
        texts=texts,
    )
    pages = drive("whole", tmp_path, virtual_screen)
    assert load_person(study, "1").status == "finished"
    assert recorded(study)["correct"].all()
    assert (pages[0], pages[-2]) == (texts["consent"][0], texts["debrief"][0])
    assert any(re.search("[a-z]{3}", page) for page in pages) == (language == "english")


def test_a_labs_own_design_with_real_key_presses(tmp_path, virtual_screen):
    study = make_study(
        tmp_path / "study",
        study={"conditions": ["probe", "bars"]},
        design={"change_rate": [0.25, 0.75], "blocked": ["probe"]},
        condition={
            "probe": {"probe": "single", "set_sizes": [3, 6], "instructions": "Look at the one that comes back."},
            "bars": {"second_display": "line", "probe": ["whole", "single"], "change_rate": 0.3},
        },
        timing=QUICK | {"delay_ms": [50, 100]},
        stimuli={"reliabilities": 3, "line_length_deg": 2.5},
        practice={"trials": 0},
        threshold={"method": "fixed", "fixed_eccentricity": [0.5, 0.75]},
        main={"trials": 8, "break_seconds": 0},
    )
    pages, trials = drive("design", tmp_path, virtual_screen), recorded(study)
    assert (len(trials), trials["correct"].all(), trials["probed"].notna().sum()) == (16, True, 12)
    assert (trials["delay_frames"] == trials["delay_ms"] * 0.06).all()
    assert sum("shows every shape" in page for page in pages) == 1


def test_the_rats_task_with_real_key_presses(tmp_path, virtual_screen):
    study = make_study(
        tmp_path / "study",
        study={"task": "recency"},
        timing={"pause_ms": 50, "visit_ms": 50, "feedback_ms": 50, "max_bet_seconds": 1},
        practice={"trials": 0},
        main={"trials": 6, "block_trials": 3, "break_seconds": 0, "points_a_second": 100},
    )
    pages, choices = drive("recency", tmp_path, virtual_screen), recorded(study).query("trial > 0")
    assert choices["correct"].tolist() == [1, 0, 1, 1, 1, 1]
    assert choices["paused"].tolist() == [1, 0, 0, 0, 0, 0]
    first, second, third = choices["bet"][:3]
    assert 0.55 < first < 1
    assert 0.25 < second < first
    assert third == 1
    assert (
        choices["reward"].tolist()
        == ((100 * modeling.gemm.reward(choices["bet"])).round() * choices["correct"]).tolist()
    )
    assert any(f"you won {choices['reward'][:3].sum():.0f} points" in page for page in pages)


def test_a_german_keyboard(tmp_path, virtual_screen):
    study = make_study(tmp_path / "study", timing=QUICK, practice=PRACTICE, keys={"change": "ö", "no_change": "Ä"})
    assert drive("german", tmp_path, virtual_screen) == "stopped"
    assert recorded(study)[["key", "response"]].to_numpy().tolist() == [["ö", 1], ["ä", 0]]


def test_no_key_is_lost_to_another_window(tmp_path, virtual_screen):
    study = make_study(tmp_path / "study", timing=QUICK, practice=PRACTICE)
    assert drive("focus", tmp_path, virtual_screen) == "stopped"
    assert recorded(study)["paused"].tolist()[:2] == [0, 1]
    assert len(recorded(study)) == 4


def test_a_missing_screen_refuses_the_visit(tmp_path, virtual_screen):
    study = make_study(tmp_path / "study", booth=None)
    save_booth(study, replace(BOOTH, screen=1))
    assert "Screen 2 is not there" in drive("unplugged", tmp_path, virtual_screen)
    assert study.participant_ids() == []


def test_what_fails_a_booth_check(tmp_path, virtual_screen):
    study = make_study(tmp_path / "study", booth=None)
    make_study(
        tmp_path / "faulty", texts={"font": "Nonesuch", "main": "Go {Change} {Prozent} \u0378", "rest": "Rest\n" * 100}
    )
    # Windows has no pseudo-terminals, so there the port is absent.
    descriptors = () if sys.platform == "win32" else os.openpty()
    make_study(tmp_path / "markers", markers={"serial_port": os.ttyname(descriptors[1]) if descriptors else "COM99"})
    said = drive("checks", tmp_path, virtual_screen)
    assert "FAILED" in said["markers"]
    assert ("did not arrive" if descriptors else "cannot be opened") in said["markers"]
    if descriptors:
        assert os.read(descriptors[0], 100).replace(b"\0", b"") == bytes([1, 2, 3, 4] * 2)
    for descriptor in descriptors:
        os.close(descriptor)
    assert said["refresh"].splitlines()[1].startswith("The screen measures 500 Hz")
    assert all(
        fault in said["texts"]
        for fault in ("FAILED", "no font Nonesuch", "U+0378", "J {Prozent}", "has {Prozent}", "'Rest", "does not fit")
    )
    assert all("FAILED" in said[case] and "left as it was" in said[case] for case in ("untouched", "one bar"))
    assert "The check is saved, but" in said["launcher"]
    assert booth_here(study).pixels_per_cm == pytest.approx(556 / 15)


@pytest.mark.long
def test_the_demo_runs_at_real_speed_with_no_study(tmp_path, virtual_screen):
    said = drive("demo", tmp_path, virtual_screen)
    assert said["said"] == "You were right on 3 of 3 trials. Nothing was recorded."
    assert said["shortest trial"] > 2.6  # nothing here waits for a refresh
    assert {path.suffix for path in tmp_path.iterdir()} == {".png", ".json"}


def test_escape_stops_the_autopilot(tmp_path, virtual_screen):
    study = make_study(tmp_path / "study", None, practice={"trials": 200})
    assert drive("stopped_autopilot", tmp_path, virtual_screen) == "stopped"
    assert len(recorded(study, "auto")) == 10


def test_a_screen_without_vertical_sync_refuses_a_real_run(tmp_path, virtual_screen):
    study = make_study(tmp_path / "study", booth=None)
    save_booth(study, replace(BOOTH, refresh_hz=239, resolution=(2560, 1440)))
    said = run("experiment", "run", study.root, "--participant", "1", "--new", succeeds=False, env=virtual_screen)
    assert "The screen measures" in said
    assert "not 2560 x 1440" in said
    assert study.participant_ids() == []


def measure(image, x_deg, y_deg):
    """Area, centre and orientation of the shape near a place, from its grey levels."""
    row, column = round(540 - SCALE * y_deg), round(960 + SCALE * x_deg)
    cover = (image[row - 80 : row + 80, column - 80 : column + 80] - 128) / 72
    y, x = np.meshgrid(
        540 - np.arange(row - 80, row + 80) - 0.5, np.arange(column - 80, column + 80) + 0.5 - 960, indexing="ij"
    )
    centre = np.array([np.average(x, weights=cover), np.average(y, weights=cover)])
    x, y = x - centre[0], y - centre[1]
    return cover.sum(), centre, np.degrees(np.arctan2(2 * (cover * x * y).sum(), (cover * (x**2 - y**2)).sum()) / 2)


def test_screenshots_measure_as_recorded(tmp_path, virtual_screen):
    errors, angles = [], []
    for number, display in enumerate(drive("shapes", tmp_path, virtual_screen)):
        image = np.asarray(Image.open(tmp_path / f"{number}.png").convert("L"), float)
        assert (image[5, 5], image[-10, 10], image[540, 960]) == (128, 255, 0)  # background, photodiode, cross
        for x, y, orientation, _ in display["items"]:
            area, centre, angle = measure(image, x, y)
            wanted = (3.34 * 0.15 if display["line"] else 1.19) * SCALE**2
            angles.append((angle - orientation + 90) % 180 - 90)
            errors.append([area / wanted - 1, angles[-1], np.hypot(*(centre - SCALE * np.array([x, y])))])
    print("worst area, orientation, position:", worst := np.abs(errors).max(axis=0))
    assert (worst < [0.01, 0.2, 1]).all()
    ellipses, lines = np.reshape(angles, (-1, 2, 4))[1:].transpose(1, 0, 2)
    assert np.abs(ellipses - lines).max() < 0.2


def test_the_dialogs_with_real_key_presses(tmp_path, virtual_screen):
    study = make_study(
        tmp_path / "study",
        booth=None,
        timing=QUICK,
        practice={"trials": 20},
        study={"name": "<b>Mine</b>", "backup_folder": "../unplugged"},
    )
    titles, texts = zip(*drive("dialogs", tmp_path, virtual_screen), strict=True)
    assert (titles[4], titles[8]) == ("Done", "Not backed up")
    assert (titles[-2], "Minutes" in texts[-2], "&lt;b&gt;Mine" in texts[-2]) == ("Status", True, True)
    assert "&lt;b&gt;Mine" in texts[0]
    assert "has not been checked" in texts[1]
    assert "has not been checked" in next(study.root.rglob("log-*.txt")).read_text()
    assert "Give whole years" in texts[7]
    booth, person = booth_here(study), load_person(study, "007")
    assert (booth.pixels_per_cm, booth.luminance_cd_m2) == (pytest.approx(556 / 15), {"background": 31})
    assert person.enrolment["details"] == {"age": "24", "sex": "female"}
    assert [(visit["experimenter"], visit["note"]) for visit in person.records_of("visit")] == [
        ("RA", "calm"),
        ("RB", ""),
    ]
    assert person.whats_next == "pilot; ellipse practice, 4 of 20 trials done"


@pytest.mark.skipif(sys.platform != "linux", reason="runs the Linux launcher")
def test_the_launcher_starts_the_study_from_anywhere(tmp_path, virtual_screen):
    study = init_study(tmp_path / "Zoë's $tudy")
    with subprocess.Popen([study.root / "Start (Linux).sh"], env=virtual_screen, cwd="/") as launcher:
        try:
            for line in ("search --sync --onlyvisible --name ^Start$ windowfocus --sync sleep 0.5", "key Escape"):
                subprocess.run(["xdotool", *line.split()], env=virtual_screen, check=True, timeout=90)
            assert launcher.wait(30) == 0
        finally:
            launcher.kill()


@pytest.mark.long
def test_the_autopilot_does_the_full_protocol(tmp_path, virtual_screen):
    import psutil

    study = make_study(
        tmp_path / "study",
        None,
        practice={"trials": 256},
        threshold={"trials": 400},
        main={"trials": 2000, "block_trials": 112},
    )
    memory = []
    with subprocess.Popen(
        [sys.executable, "-m", "experiment", "run", study.root, "--autopilot"], env=virtual_screen
    ) as child:
        while child.poll() is None:
            done = sum(path.read_bytes().count(b"\n") for path in study.root.rglob("*main*.tsv"))
            if 2010 < done < 3900:
                memory.append(psutil.Process(child.pid).memory_info().rss / 1e6)
            time.sleep(0.2)
    assert child.returncode == 0
    print("megabytes in the last condition:", memory[0], max(memory))
    assert max(memory) - memory[0] < 10
    assert bids_errors(study.root) == []

    run("modeling", "fit", study.root, "--out", tmp_path / "results", "--models", "VVO,VSO")
    person, fits = (
        load_person(study, "auto01"),
        modeling.read_fits(tmp_path / "results").set_index(["condition", "model"], drop=False),
    )
    for condition, trials in read_trials(study.root).groupby("condition"):
        truth = autopilot.PARAMETERS | {
            "j_low": autopilot.precision(person.low_eccentricity(condition), person.settings)
        }
        fit = fits.loc[condition, "VVO"]
        assert len(trials) == 2000
        assert np.abs(modeling.predict("VVO", fit, trials) - modeling.predict("VVO", truth, trials)).mean() < 0.03
        assert fit["nll"] < fits.loc[(condition, "VSO"), "nll"] - 10
