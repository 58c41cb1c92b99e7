"""One full-screen session at a time on a keyboard."""

import os
import subprocess
import sys

import platformdirs
import pytest

import experiment
from experiment import running
from experiment.devices import window
from experiment.devices.keyboard_lock import lock_keyboard
from participants import InputError
from tests.conftest import ROOT
from tests.helpers import make_study, snapshot

REFUSAL = "Another visit, booth check or demo is running"
LOCK_HOLDER = """
import pathlib, sys, platformdirs
platformdirs.user_state_path = lambda *_, **__: pathlib.Path(sys.argv[1])
from experiment.devices.keyboard_lock import lock_keyboard
with lock_keyboard():
    print("locked", flush=True)
    input()
"""


class WindowRequestedError(Exception):
    pass


@pytest.fixture(autouse=True)
def isolate_keyboard(tmp_path, monkeypatch):
    def create_window(*_):
        raise WindowRequestedError

    monkeypatch.setattr(platformdirs, "user_state_path", lambda *_, **__: tmp_path / "state")
    monkeypatch.setattr(window, "_create_window", create_window)
    monkeypatch.setattr(running, "require_psychopy", lambda: None)
    monkeypatch.setenv("DISPLAY", ":7")


def test_second_session_is_refused_until_first_process_is_killed(tmp_path):
    study = make_study(tmp_path / "study", markers={"serial_port": str(tmp_path / "absent-port")})
    sessions = [
        lambda: experiment.run_visit(study, "1", new=True),
        lambda: experiment.check_booth(study, "A", distance_cm=60, refresh_hz=60, resolution=(1920, 1080)),
        experiment.demo,
    ]
    files_before = snapshot(study.root)
    command = [sys.executable, "-c", LOCK_HOLDER, os.fspath(tmp_path / "state")]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "locked\n"
        for start_session in sessions:
            with pytest.raises(InputError, match=REFUSAL):
                start_session()
        with pytest.raises(WindowRequestedError):
            experiment.run_visit(study, "auto", autopilot=True)
        holder.kill()
    assert snapshot(study.root) == files_before
    for start_session in sessions:
        with pytest.raises(WindowRequestedError):
            start_session()


@pytest.mark.skipif(sys.platform != "linux", reason="needs X display names")
def test_lock_covers_all_screens_of_one_x_server(monkeypatch):
    with lock_keyboard():
        monkeypatch.setenv("DISPLAY", "unix:7.1")
        with pytest.raises(InputError, match=REFUSAL), lock_keyboard():
            pass
        monkeypatch.setenv("DISPLAY", ":8")
        with lock_keyboard():
            pass


def test_unwritable_lock_directory_is_named(tmp_path):
    (tmp_path / "state").touch()
    with pytest.raises(InputError, match=r"keyboard lock cannot be created.*state"), lock_keyboard():
        pass
