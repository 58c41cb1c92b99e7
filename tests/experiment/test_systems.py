"""What differs on Windows and macOS. Most of these tests run anywhere, and could fail only under .ci/windows."""

import ctypes
import os
import stat
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from participants import computer, disk, files
from participants.study.backups import back_up
from participants.study.person import load_person
from tests.conftest import ROOT
from tests.helpers import make_study, plain, run, saved, visit

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="only Windows has this; see .ci/windows")

# As Windows' access rights do: `os.access` sees nothing wrong, and each attempt to create something fails.
CLOSED = """
import os, sys
closed, attempts = sys.argv.pop(1), []

def refuse(event, arguments):
    creates = event == "os.mkdir" or event == "open" and arguments[2] & os.O_CREAT
    if creates and str(arguments[0]).startswith(closed):
        attempts.append(event)
        if len(attempts) > 200:
            os._exit(99)
        raise PermissionError(13, "Access is denied")

sys.dont_write_bytecode = True
sys.addaudithook(refuse)
"""


def with_closed(folder, program, *arguments, **options):
    line = [sys.executable, "-c", CLOSED + program, folder, *arguments]
    return subprocess.run(line, capture_output=True, text=True, cwd=ROOT, check=False, **options)


def test_an_unwritable_folder_is_refused_at_once(tmp_path):
    (closed := tmp_path / "closed").mkdir()
    done = with_closed(
        closed, "from modeling.cli import main; main()", "fit", saved(tmp_path, plain()), "--out", closed / "results"
    )
    assert (done.returncode, "cannot be written to" in done.stderr) == (1, True)


def test_an_unwritable_install_compiles_into_the_users_cache():
    program = (
        "from modeling.observers.engine import descent; print(*(f.stats.cache_path for f in vars(descent).values()"
    )
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = with_closed(ROOT, program + " if hasattr(f, 'stats') and f.stats.cache_path))", env=environment)
    assert (done.returncode, "wm-uncertainty" in done.stdout, str(ROOT) in done.stdout) == (0, True, False)


@windows_only
def test_a_scanner_that_holds_each_new_file_ends_no_visit(tmp_path, monkeypatch):
    kernel, held = ctypes.WinDLL("kernel32"), []
    kernel.CreateFileW.restype = ctypes.c_void_p

    def scan(path):
        handle = kernel.CreateFileW(str(path), 0x80000000, 0, None, 3, 0, None)  # to read, and share with nobody
        held.append(handle != ctypes.c_void_p(-1).value)
        threading.Timer(0.1, kernel.CloseHandle, [ctypes.c_void_p(handle)]).start()

    def scanned_move(source, target):
        scan(source)
        disk.move(source, target)
        scan(target)

    study = make_study(tmp_path)
    monkeypatch.setattr(files, "move", scanned_move)
    assert visit(study, "1").person.status == "finished"
    assert sum(held) > 40
    time.sleep(0.2)


def test_a_reason_is_kept_as_it_was_typed(tmp_path):
    visit(study := make_study(tmp_path), "1")
    for reason in ("~", "~20 trials disturbed, %PATH% $HOME", "*"):
        run("experiment", "correct", study.root, "1", "pilot", "--reason", reason, "--by", "RA")
        assert load_person(study, "1").marks[-1]["reason"] == reason


@windows_only
def test_wildcards_in_paths_are_still_expanded(tmp_path):
    for name in "ab":
        saved(tmp_path, plain(participant=name, seed=ord(name)), f"{name}.csv")
    assert "2 participants" in run("modeling", "check", tmp_path / "*.csv")


def test_read_only_files_stop_neither_a_backup_nor_an_erasure(tmp_path):
    (drive := tmp_path / "drive").mkdir()
    study = make_study(tmp_path / "study", study={"backup_folder": str(drive)})
    study.settings_file.chmod(stat.S_IREAD)
    visit(study, "1")
    assert visit(study, "2").backup.startswith("Backed up")
    for path in tmp_path.rglob("sub-1*.tsv"):
        path.chmod(stat.S_IREAD)
    assert "NOT" not in run("experiment", "erase", study.root, "1", "--confirm", "1", "--reason", "asked", "--by", "PI")
    assert (list(tmp_path.rglob("sub-1*.tsv")), back_up(study).is_dir()) == ([], True)


def test_results_are_made_with_a_new_folders_rights_and_print_whole_to_a_pipe(tmp_path):
    """Windows gives a folder that is made with mode 700 to its owner alone, and its files keep that when moved."""
    program = (
        "import sys; from modeling.cli import main; "
        "sys.addaudithook(lambda event, own: event == 'os.mkdir' and own[1] == 0o700 and print('PRIVATE', own)); main()"
    )
    data, out = saved(tmp_path, plain()), tmp_path / "results"
    run("modeling", "fit", data, "--out", out, "--models", "FFM,FSM")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    said = subprocess.check_output([sys.executable, "-c", program, "compare", out], cwd=ROOT, env=environment).decode()
    assert "ΔBIC" in said
    assert "PRIVATE" not in said


@windows_only
def test_a_visit_raises_its_priority():
    import psutil

    from experiment.devices.window import high_priority

    with high_priority():
        assert psutil.Process().nice() == psutil.HIGH_PRIORITY_CLASS
    assert psutil.Process().nice() == psutil.NORMAL_PRIORITY_CLASS


def test_a_new_file_and_each_new_folder_are_synced_into_their_folders(tmp_path, monkeypatch):
    synced = []
    for module in (disk, files):
        monkeypatch.setattr(module, "sync_folder", synced.append)
    files.write_whole(tmp_path / "a" / "b" / "c.txt", "")
    assert set(synced) == {tmp_path, tmp_path / "a", tmp_path / "a" / "b"}


def test_macos_flushes_the_drive_and_keeps_its_name_on_any_network(monkeypatch):
    calls = []
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda *own: calls.append(own)))
    for module in (disk, computer):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(stdout="Booth-A\n"))
    disk.sync(7)
    assert (calls, computer.computer_name.__wrapped__()) == ([(7, 51)], "Booth-A.local")
