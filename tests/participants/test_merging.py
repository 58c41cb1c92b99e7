"""Merges: the order of records under wrong clocks, and each conflict resolved as its message says."""

import re
import shlex
import shutil
from datetime import datetime, timedelta, timezone

import pytest

from participants import InputError, Study, back_up, correct, merge, study_visits
from participants.study import records
from participants.study.person import load_people, load_person
from tests.helpers import make_study, visit
from tests.participants.booths import (
    ACCOUNT,
    copy_study,
    create_small_study,
    get_conflict_message,
    invoke_command,
    record_trials,
    replace_suggested_file,
    run_suggested_commands,
    set_cell,
)

NOON = datetime(2026, 5, 4, 12, tzinfo=timezone.utc)


@pytest.fixture
def study(tmp_path):
    return create_small_study(tmp_path / "a")


@pytest.fixture
def set_clock(monkeypatch):
    return lambda **offset: monkeypatch.setattr(records, "now", lambda: NOON + timedelta(**offset))


def merge_both_ways(first, second):
    """Return participant 1, who must be the same in both studies afterwards."""
    merge(second, first)
    merge(first, second)
    person, other_person = load_person(first, "1"), load_person(second, "1")
    assert person.records == other_person.records
    assert [run.id for run in person.runs] == [run.id for run in other_person.runs]
    assert person.damage == ""
    return person


def test_clock_running_backwards_keeps_the_order_of_runs_and_corrections(study, tmp_path, set_clock):
    set_clock(hours=5)
    first_run = record_trials(study, "1", 2).person.runs[0]
    set_clock(hours=4)
    record_trials(study, "1", 2)
    correct(study, "1", "void", run=first_run.name, **ACCOUNT)
    other = copy_study(study, tmp_path / "b")
    set_clock(hours=3)
    correct(other, "1", "restore", run=first_run.name, **ACCOUNT)
    record_trials(other, "1", 2)
    set_clock(days=-9000)
    correct(other, "1", "void", run=first_run.name, **ACCOUNT)
    set_clock(hours=1)
    record_trials(other, "1", 2)
    assert [run.places for run in merge_both_ways(study, other).runs] == [[3, 4], [5, 6], [1, 2]]


@pytest.mark.parametrize("offset_days", [-9000, 9000])
def test_concurrent_corrections_do_not_depend_on_the_clock(study, tmp_path, set_clock, offset_days):
    set_clock()
    run = record_trials(study, "1", 6).person.runs[0]
    correct(study, "1", "void", run=run.name, trials="1-2", **ACCOUNT)
    correct(study, "1", "pilot", **ACCOUNT)
    other = copy_study(study, tmp_path / "b")
    correct(study, "1", "exclude", **ACCOUNT)
    correct(study, "1", "void", run=run.name, trials="5-6", **ACCOUNT)
    set_clock(days=offset_days)
    correct(other, "1", "reinstate", **ACCOUNT)
    correct(other, "1", "amend", details={"age": "30"}, **ACCOUNT)
    correct(other, "1", "restore", run=run.name, **ACCOUNT)
    person = merge_both_ways(study, other)
    assert [record["kind"] for record in person.records[-5:]] == ["exclude", "reinstate", "amend", "void", "restore"]
    assert [mark["kind"] for mark in person.marks] == ["exclude"]
    assert person.runs[0].places == [1, 2, 3, 4]


@pytest.mark.parametrize(("alternative", "expected_trial_count"), [(0, 9), (1, 5)])
def test_trials_recorded_twice(study, tmp_path, set_clock, alternative, expected_trial_count):
    set_clock()
    record_trials(study, "1", 2)
    other = copy_study(study, tmp_path / "booth b")
    set_clock(days=1)
    record_trials(study, "1", 3)
    set_clock(days=2)
    record_trials(other, "1", 2)
    record_trials(other, "1", 5)
    run_suggested_commands(get_conflict_message(other, study).split("Or void")[alternative])
    person = merge_both_ways(study, other)
    assert sum(len(run.places) for run in person.runs) == expected_trial_count
    assert study_visits(study)["minutes"].max() < 5


@pytest.fixture(scope="module")
def threshold_study(tmp_path_factory):
    """A participant with one threshold trial left."""
    directory = tmp_path_factory.mktemp("threshold") / "study"
    study = make_study(directory, study={"conditions": ["ellipse"]}, practice={"trials": 0})
    record_trials(study, "1", 39)
    return study


def test_threshold_conflicts(threshold_study, tmp_path):
    study, other = (copy_study(threshold_study, tmp_path / name) for name in "ab")
    record_trials(study, "1", 3)
    voiding_copy = copy_study(study, tmp_path / "c")
    record_trials(other, "1", 4)
    message = get_conflict_message(other, study)
    assert "threshold" in message
    run_suggested_commands(message.split("Or void")[1])
    assert [run.part.task for run in merge_both_ways(study, other).runs] == ["threshold", "threshold", "main"]

    continuing_copy = copy_study(voiding_copy, tmp_path / "d")
    record_trials(continuing_copy, "1", 2)
    for run in reversed(load_person(voiding_copy, "1").runs[1:]):
        correct(voiding_copy, "1", "void", run=run.name, **ACCOUNT)
    message = get_conflict_message(continuing_copy, voiding_copy)
    assert "threshold that no longer counts" in message
    run_suggested_commands(message)
    assert len(merge_both_ways(voiding_copy, continuing_copy).runs) == 1


@pytest.mark.parametrize(("alternative", "expected_age"), [(0, "24"), (1, "42")])
def test_detail_amended_in_both_copies(study, tmp_path, alternative, expected_age):
    record_trials(study, "1", 1)
    other = copy_study(study, tmp_path / "b")
    correct(study, "1", "amend", details={"age": "24"}, **ACCOUNT)
    correct(other, "1", "amend", details={"age": "42", "sex": "male"}, **ACCOUNT)
    run_suggested_commands(get_conflict_message(other, study).split("Or keep")[alternative])
    assert merge_both_ways(study, other).details == {"age": expected_age, "sex": "male"}


def test_run_files_that_differ(study, tmp_path):
    original = record_trials(study, "1", 5).person.runs[0].path.read_bytes()
    other = copy_study(study, tmp_path / "b")
    target_path, source_path = (load_person(copy, "1").runs[0].path for copy in (study, other))
    edits = [
        lambda: set_cell(target_path, "response_time", "9"),
        lambda: set_cell(source_path, "response_time", "9"),
        lambda: source_path.write_bytes(original + b"6" + original.splitlines(keepends=True)[-1][1:]),
        lambda: target_path.write_bytes(original.replace(b"\t", b";")),
        lambda: target_path.write_bytes(original.replace(b"ellipse", b"\x81\xff")),
    ]
    for apply_edit in edits:
        apply_edit()
        replace_suggested_file(get_conflict_message(other, study))
        assert merge(other, study).warnings == []
        assert target_path.read_bytes() == source_path.read_bytes() == original


def test_settings_that_differ(study, tmp_path):
    other = copy_study(study, tmp_path / "b")
    record_trials(other, "1", 1)
    other.settings_file.write_text(other.settings_file.read_text().replace("delay_ms = 1000", "delay_ms = 900"))
    message = get_conflict_message(other, study)
    name, source_value, target_value = re.search(r"timing\.(\w+) is (\d+)\S* in the copy and (\d+)", message).groups()
    text = other.settings_file.read_text()
    other.settings_file.write_text(text.replace(f"{name} = {source_value}", f"{name} = {target_value}"))
    assert merge(other, study).people == ["1"]


def rename_as_suggested(source, target, new_id):
    option = re.search(r"--rename \w+=NEWID", get_conflict_message(source, target))[0]
    return invoke_command("merge", source.root, "--into", target.root, *option.replace("NEWID", new_id).split())


def test_one_id_for_two_participants(tmp_path):
    (tmp_path / "drive").mkdir()
    study = create_small_study(tmp_path / "a", backup_folder=str(tmp_path / "drive"))
    other = copy_study(study, tmp_path / "b")
    record_trials(study, "7", 1)
    record_trials(other, "7", 2)
    assert "replace the other booth's folder" in rename_as_suggested(other, study, "107")

    record_trials(other, "7", 2)
    command = re.search(r"wm-experiment (merge .*?\")\. Then replace", get_conflict_message(study, other))[1]
    invoke_command(*shlex.split(command))
    shutil.rmtree(other.root)
    shutil.copytree(study.root, other.root)
    assert merge(study, other).trials == 0
    assert load_person(other, "107").whats_next == "ellipse main, 4 of 20 trials done"

    with pytest.raises(InputError, match="Rename it and back up again") as error:
        back_up(other)
    backup_path = re.search(r"The backup in (.*) is incomplete", str(error.value))[1]
    shutil.move(backup_path, f"{backup_path}-old")
    assert Study(back_up(other)).participant_ids() == ["107", "7"]


def test_participants_renamed_in_both_directions(study, tmp_path):
    other = copy_study(study, tmp_path / "b")
    record_trials(study, "7", 1)
    record_trials(other, "7", 2)
    unmerged_study = copy_study(study, tmp_path / "c")
    rename_as_suggested(other, study, "107")
    rename_as_suggested(unmerged_study, other, "207")
    visit(other, "7")
    assert merge(other, study).renamed == {"207": "7", "7": "107"}
    assert {person.id: person.status for person in load_people(study)} == {"107": "finished", "7": "under way"}
