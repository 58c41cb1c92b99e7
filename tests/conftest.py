import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

import participants
from tests.wine import UNDER_WINE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

if os.environ.get("PYTEST_XDIST_WORKER"):  # the workers have the cores, so only a test that asks for more gets them
    os.environ |= dict.fromkeys(("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def shared():
    if not (folder := ROOT.parent / "shared" / "data").is_dir():
        pytest.skip("the reference data are not ours to ship, and ../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def cases(shared):
    return shared.parent / "cases"


@pytest.fixture
def released(tmp_path):
    """Folders that version 0.1.0 wrote; see tests/released."""
    shutil.unpack_archive(ROOT / "tests" / "released" / "0.1.0.zip", tmp_path / "lab")
    return tmp_path / "lab"


@pytest.fixture
def released_format_2(tmp_path):
    """Folders that commit afdb84a wrote; see tests/released."""
    shutil.unpack_archive(ROOT / "tests" / "released" / "afdb84a.zip", tmp_path / "lab")
    return tmp_path / "lab"


@pytest.fixture(scope="session")
def read_case(cases):
    """A function that reads the trials of one of the cases under findings/."""
    return lambda name: participants.load_trials(cases / "findings" / f"{name}.csv").trials


def need(available, what):
    """Skip where something optional is absent, except in CI."""
    if not available:
        (pytest.fail if os.environ.get("WM_NO_SKIPS") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def psychopy_is_set_up(tmp_path_factory):
    need(importlib.util.find_spec("psychopy"), "the extra 'experiment'")
    # Its first import makes folders, and fails if another worker is making them too.
    with FileLock(tmp_path_factory.getbasetemp().parent / "psychopy.lock"):
        subprocess.run([sys.executable, "-c", "import psychopy"], check=True)


@pytest.fixture
def virtual_screen(psychopy_is_set_up):
    """The environment of a process that draws on a screen of its own."""
    if UNDER_WINE:  # .ci/windows has started the screen
        yield os.environ | {"PYTHONPATH": str(ROOT)}
        return
    need(shutil.which("Xvfb") and shutil.which("xdotool"), "Xvfb and xdotool")
    line = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1920x1080x24"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}", "PYTHONPATH": str(ROOT)}
        server.terminate()
