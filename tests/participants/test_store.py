import itertools
import os
import shutil
import sys
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment.booth import save_booth
from participants import InputError, Study, back_up, correct, erase, load_trials, merge, not_backed_up, study_status
from participants.study.person import load_people, load_person
from participants.study.runs import Run
from tests.helpers import BOOTH, StandIn, make_study, snapshot, visit

WHY = {"reason": "a test", "by": "RA"}


def part_visit(study, participant, trials):
    return visit(study, participant, StandIn(study.settings(), escape_at=trials))


def second_booth(study, folder):
    copy = Study(shutil.copytree(study.root, folder))
    save_booth(copy, replace(BOOTH, name="B"))
    return copy


def holdings(study):
    return {
        person.id: (person.records, sorted(run.content() for run in person.all_runs)) for person in load_people(study)
    }


def traces(folder):
    return [path for path in snapshot(folder) if "sub-gone" in str(path)]


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path / "a", study={"backup_folder": str(tmp_path / "drive")})


@pytest.fixture
def fixed_threshold_study(tmp_path):
    """Much quicker to visit than `study`, since no threshold is fitted or plotted."""
    return make_study(tmp_path / "a", threshold={"method": "fixed"})


@pytest.fixture(scope="module")
def recorded_run(tmp_path_factory):
    return visit(make_study(tmp_path_factory.mktemp("one") / "study"), "1").person.runs[-1]


@given(cut=st.floats(0, 1), zeros=st.integers(0, 300))
def test_a_run_cut_anywhere_keeps_its_whole_lines(recorded_run, tmp_path_factory, cut, zeros):
    kept = recorded_run.content()[: int(cut * len(recorded_run.content()))]
    (path := tmp_path_factory.mktemp("cut") / recorded_run.path.name).write_bytes(kept + bytes(zeros))
    run = Run(path, recorded_run.description)
    whole_but_for_its_newline = not zeros and recorded_run.content()[len(kept) :].startswith(b"\n")
    assert run.places == list(range(1, kept.count(b"\n") + whole_but_for_its_newline))
    run.mend()
    assert kept.startswith(path.read_bytes().rstrip(b"\0"))
    assert Run(path, recorded_run.description).places == run.places
    assert path.read_bytes().endswith(b"\n") or len(run.places) in (0, kept.count(b"\n"))


def test_a_voided_run_is_owed_again_and_never_rewritten(fixed_threshold_study):
    study = fixed_threshold_study
    last = visit(study, "1").person.runs[-1]
    person = correct(study, "1", "void", run=last.name, **WHY)
    assert person.owed(last.part) == list(range(1, 41))
    assert len(load_trials(study.root).trials) == 40
    visit(study, "1")
    assert len(load_trials(study.root).trials) == 80
    assert last.path.read_bytes() == last.content()


def test_a_threshold_in_use_cannot_be_voided(study):
    threshold = visit(study, "1").person.runs[1]
    with pytest.raises(InputError, match="threshold that no longer counts"):
        correct(study, "1", "void", run=threshold.name, **WHY)


@pytest.mark.parametrize(("kind", "status"), [("pilot", "pilot"), ("exclude", "excluded"), ("withdraw", "withdrawn")])
def test_marks_are_honoured_and_can_be_undone(fixed_threshold_study, kind, status):
    study = fixed_threshold_study
    visit(study, "1"), visit(study, "2")
    correct(study, "2", kind, **WHY)
    assert study_status(study)["status"].tolist() == ["finished"] * 2 + [status] * 2
    assert set(load_trials(study.root).trials["participant"]) == {"1"}
    assert len(load_trials(study.root, include_excluded=True).trials) == 160
    assert correct(study, "2", "reinstate", **WHY).status == "finished"


def test_a_merge_joins_booths_and_is_safe_to_repeat(study, tmp_path):
    part_visit(study, "1", 50)
    other = second_booth(study, tmp_path / "b")
    visit(other, "1"), visit(other, "2"), visit(study, "3")
    assert merge(other, study).people == ["2"]
    after = snapshot(study.root)
    assert merge(other, study).trials == 0
    assert snapshot(study.root) == after
    assert load_trials(study.root).trials.groupby("booth").size().to_dict() == {"A": 86, "B": 154}


def test_each_conflict_changes_nothing_and_has_a_way_out(study, tmp_path):
    part_visit(study, "1", 50)
    other = second_booth(study, tmp_path / "b")
    part_visit(study, "1", 5), part_visit(other, "1", 3), part_visit(study, "2", 9), part_visit(other, "2", 9)
    before = snapshot(study.root)
    with pytest.raises(InputError, match=r"(?s)recorded twice.*Void.*two people.*--rename"):
        merge(other, study)
    assert snapshot(study.root) == before

    correct(other, "1", "void", run="ses-01_task-main_run-02", **WHY)
    assert merge(other, study, rename={"2": "3"}).people == ["3"]
    assert [len(run.places) for run in load_person(study, "1").runs] == [4, 40, 6, 5]
    part_visit(other, "2", 2)
    assert merge(other, study).trials == 2

    other.settings_file.write_text(other.settings_file.read_text().replace("delay_ms = 1000", "delay_ms = 900"))
    with pytest.raises(InputError, match=r"timing\.delay_ms is 900"):
        merge(other, study)


def test_a_missing_drive_never_blocks_and_is_caught_up(study, tmp_path):
    assert "NOT BACKED UP" in visit(study, "1").backup
    assert "1" in not_backed_up(study)
    (tmp_path / "drive").mkdir()
    visit(study, "2")
    assert not_backed_up(study) == []
    assert holdings(Study(back_up(study))) == holdings(study)


def test_a_damaged_backup_is_noticed(study, tmp_path):
    (tmp_path / "drive").mkdir()
    visit(study, "1")
    plot = next((tmp_path / "drive").rglob("*.png"))
    plot.write_bytes(plot.read_bytes()[:-1])
    with pytest.raises(InputError, match="does not match"):
        back_up(study)


def test_a_second_backup_reads_each_run_once_a_side_and_still_checks_it(study, tmp_path, monkeypatch):
    (tmp_path / "drive").mkdir()
    runs = part_visit(study, "1", 6).person.runs
    copies = load_person(Study(next((tmp_path / "drive").iterdir())), "1").runs
    content, reads = Run.content, Counter()
    monkeypatch.setattr(Run, "content", lambda run: reads.update([run.path]) or content(run))
    back_up(study)
    assert len(runs) == len(copies) == 2
    assert reads == {run.path: 1 for run in (*runs, *copies)}

    whole = (copy := copies[-1].path).read_bytes()
    copy.write_bytes(whole[:-20])
    back_up(study)
    assert copy.read_bytes() == whole
    copy.write_bytes(whole.replace(b"ellipse", b"ellipsE"))
    with pytest.raises(InputError, match="one was edited"):
        back_up(study)
    assert not_backed_up(study) == ["1"]


def test_an_erasure_reaches_every_backup_and_survives_merges(study, tmp_path):
    (tmp_path / "drive").mkdir()
    visit(study, "gone", details={"age": "77"}), visit(study, "stays")
    other = second_booth(study, tmp_path / "b")
    back_up(other)
    erase(study, "gone", **WHY)
    merge(other, study)
    assert traces(study.root) == traces(tmp_path / "drive") == [] != traces(other.root)
    assert "gone" not in (study.root / "participants.tsv").read_text()
    back_up(other)
    assert traces(tmp_path / "drive") == []
    merge(study, other)
    assert traces(tmp_path) == []
    with pytest.raises(InputError, match="was erased"):
        visit(study, "gone")


@pytest.mark.parametrize(
    "resave",
    [
        lambda b: b.replace(b"\n", b"\r"),
        lambda b: b.replace(b"\n", b"\r\n"),
        lambda b: b[:-1],
        lambda b: b.decode().encode("utf-16"),
    ],
)
def test_a_run_saved_again_by_a_spreadsheet_loses_nothing(study, tmp_path, resave):
    (tmp_path / "drive").mkdir()
    run = part_visit(study, "1", 50).person.runs[-1]
    run.path.write_bytes(saved := resave(run.content()))
    outcome = visit(study, "1")
    assert run.path.read_bytes() == saved
    assert outcome.person.runs[3].places[0] == 7
    assert outcome.backup.startswith("Backed up")


@pytest.mark.parametrize("lose", [lambda run: run.path.unlink(), lambda run: shutil.rmtree(run.path.parents[2])])
def test_a_lost_run_is_noticed_holds_up_nobody_else_and_comes_back(study, tmp_path, lose):
    (tmp_path / "drive").mkdir()
    lose(part_visit(study, "1", 50).person.runs[-1])
    with pytest.raises(InputError, match=r"missing.*merge the backup"):
        visit(study, "1")
    assert visit(study, "2").backup.startswith("Backed up")
    merge(Study(back_up(study)), study)
    assert load_person(study, "1").whats_next == "ellipse main, 6 of 40 trials done"


def test_stray_files_are_left_alone(fixed_threshold_study):
    study = fixed_threshold_study
    (study.root / "participants.xlsx").write_text("schedule")
    visit(study, "1")
    shutil.copytree(study.trials_of("1"), study.root / "sub-1 - Copy")
    assert "sub-1 - Copy has no enrolment" in load_trials(study.root).set_aside[0]
    erase(study, "1", **WHY)
    assert (study.root / "participants.xlsx").exists()


def test_corrections_can_be_undone_one_at_a_time(fixed_threshold_study):
    study = fixed_threshold_study
    last = visit(study, "1").person.runs[-1]
    correct(study, "1", "void", run=last.name, **WHY)
    assert correct(study, "1", "restore", run=last.name, **WHY).status == "finished"
    statuses = [correct(study, "1", kind, **WHY).status for kind in ("pilot", "withdraw", "reinstate", "reinstate")]
    assert statuses == ["pilot", "withdrawn", "pilot", "finished"]


def test_a_merge_keeps_main_trials_with_their_threshold(study, tmp_path):
    threshold = part_visit(study, "1", 45).person.runs[1]
    correct(study, "1", "void", run="ses-01_task-main_run-01", **WHY)
    other = second_booth(study, tmp_path / "b")
    part_visit(other, "1", 5)
    correct(study, "1", "void", run=threshold.name, **WHY)
    with pytest.raises(InputError, match="threshold that no longer counts"):
        merge(other, study)


def test_a_rename_cannot_swap_two_people(study, tmp_path):
    other = second_booth(study, tmp_path / "b")
    part_visit(study, "7", 1), part_visit(other, "7", 2)
    merge(other, study, rename={"7": "107"})
    assert "first given the id 7" in load_person(study, "107").introduction
    with pytest.raises(InputError, match="was renamed 107"):
        merge(study, other, rename={"7": "107"})


def killed_at(step, action):
    """Run `action` in a child that dies, with no clean-up, at its `step`th change to a folder."""
    if (child := os.fork()) == 0:
        calls = itertools.count()
        changes = ("os.rename", "os.remove", "os.rmdir")
        sys.addaudithook(lambda event, _: event in changes and next(calls) == step and os._exit(9))
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return code == 9


@pytest.mark.skipif(not hasattr(os, "fork"), reason="kills a forked child")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("operation", ["merge", pytest.param("backup", marks=pytest.mark.long)])
def test_a_copy_killed_at_any_point_finishes_when_run_again(study, tmp_path, operation):
    part_visit(study, "1", 2), part_visit(study, "gone", 2)
    other = second_booth(study, tmp_path / "b")
    part_visit(other, "1", 50), part_visit(other, "2", 3)
    erase(other, "gone", **WHY)
    expected, target = holdings(other), tmp_path / ("target" if operation == "merge" else "drive")

    def action():
        return merge(other, Study(target)) if operation == "merge" else back_up(other)

    for step in itertools.count():
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(study.root, target) if operation == "merge" else target.mkdir()
        if not killed_at(step, action):
            break
        for marker in target.rglob("format.json"):
            study_status(marker.parent.parent)
        action()
        assert holdings(Study(next(target.rglob("format.json")).parent.parent)) == expected == holdings(other)
        assert traces(target) == []
    assert step > 20
