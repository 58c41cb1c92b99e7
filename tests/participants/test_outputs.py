import json
import os

import pytest

from participants import InputError
from participants.outputs import EARLIER, publishing
from participants.written import MANIFEST
from tests.helpers import snapshot


def publish(folder, files, command="fit", outdated=()):
    with publishing(folder, command, lambda *_: set(outdated)) as staging:
        for name, text in files.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_text(text)


def texts(folder):
    return {name.as_posix(): text.decode() for name, text in snapshot(folder).items() if name.name != MANIFEST}


def test_earlier_results_are_kept_and_announced(tmp_path, caplog):
    publish(tmp_path, {"result.csv": "first"})
    publish(tmp_path, {"derived.csv": "from the first"}, "compare")
    publish(tmp_path, {"result.csv": "second"}, outdated=["derived.csv"])
    assert sorted(texts(tmp_path / EARLIER).values()) == ["first", "from the first"]
    assert [path.read_text() for path in tmp_path.glob("*.csv")] == ["second"]
    assert EARLIER in caplog.text


def test_a_failure_leaves_nothing_half_written(tmp_path):
    publish(tmp_path, {"result.csv": "first"})
    with pytest.raises(KeyError), publishing(tmp_path, "fit") as staging:
        (staging / "result.csv").write_text("half")
        raise KeyError
    assert texts(tmp_path) == {"result.csv": "first"}


def test_only_what_the_command_wrote_is_moved(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "mine.png").write_text("mine")
    publish(tmp_path, {"figures/power.png": "plan"}, "plan")
    publish(tmp_path, {"figures/a.png": "old", "figures/people/b.png": "stale"}, "report")
    publish(tmp_path, {"figures/a.png": "new"}, "report")
    assert texts(tmp_path / "figures") == {"mine.png": "mine", "power.png": "plan", "a.png": "new"}
    assert sorted(texts(tmp_path / EARLIER).values()) == ["old", "stale"]
    assert not (tmp_path / "figures" / "people").exists()


def test_a_users_file_of_the_same_name_stops_the_command(tmp_path):
    (tmp_path / "trials.csv").write_text("real")
    with pytest.raises(InputError, match=r"trials\.csv is in the way"):
        publish(tmp_path, {"trials.csv": "simulated", "truth.csv": ""}, "simulate")
    assert texts(tmp_path) == {"trials.csv": "real"}


def test_a_list_of_files_cannot_reach_outside_its_folder(tmp_path):
    (out := tmp_path / "out").mkdir()
    (tmp_path / "thesis.tex").write_text("mine")
    (out / MANIFEST).write_text(json.dumps({"fit": ["../thesis.tex", str(tmp_path / "thesis.tex")]}))
    publish(out, {"result.csv": "first"})
    assert texts(tmp_path) == {"thesis.tex": "mine", "out/result.csv": "first"}


def test_leftovers_of_a_killed_command_go_but_a_running_one_is_left_alone(tmp_path):
    (tmp_path / ".partial-dead" / "tables").mkdir(parents=True)
    (tmp_path / ".partial-file").write_text("half")
    os.utime(tmp_path / ".partial-file", (0, 0))
    with publishing(tmp_path, "report") as staging:
        (staging / "report.html").write_text("slow")
        publish(tmp_path, {"result.csv": "quick"})
    assert not list(tmp_path.glob(".partial-*"))
    assert texts(tmp_path) == {"report.html": "slow", "result.csv": "quick"}
