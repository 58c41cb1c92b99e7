"""Run digests: an edited run is named, and a run that was only saved again is not."""

import re
import shutil

import pandas as pd
import pytest

from experiment.running import briefing
from participants import InputError, back_up, correct, load_trials, merge, not_backed_up
from participants.study.person import load_person
from participants.study.trial_values import compute_values_digest, normalize_rows
from tests.helpers import BOOTH, Crash, RingStandIn, StandIn, make_study, visit
from tests.participants.booths import (
    ACCOUNT,
    copy_study,
    create_small_study,
    get_conflict_message,
    invoke_command,
    record_trials,
    replace_suggested_file,
    set_cell,
)


@pytest.fixture
def study(tmp_path):
    (tmp_path / "drive").mkdir()
    return create_small_study(tmp_path / "a", backup_folder=str(tmp_path / "drive"))


def get_edited_names(study):
    return [run.name for run in load_person(study, "1").edited_runs]


def test_digest_algorithm_is_stable():
    rows = normalize_rows(b'"trial"\tx\tkey\n1\t-0,0\tj\n\t\t\n2.0\t1E-06\tNA\n')
    assert rows == [["trial", "x", "key"], ["1.0", "0.0", "j"], ["2.0", "1e-06", "n/a"]]
    assert compute_values_digest(rows) == "b499c8481a910a89fafab9991692f8f66294a6495fa399d6f24c5ad13869a586"


def test_resaved_run_counts_and_stays_backed_up(study, tmp_path):
    run = visit(study, "1").person.runs[0]
    other = copy_study(study, tmp_path / "b")
    expected_trials = load_trials(study.root).trials
    text = run.path.read_text()
    variants = {
        "integers": re.sub(r"\.0\b", "", text).replace("\n", "\r\n").encode("utf-8-sig"),
        "fixed decimals": re.sub(r"(?<![^\t\n])(\d+)(?=[\t\n])", r"\1.00", text).rstrip().encode(),
        "quoted": re.sub(r"[^\t\n]+", r'"\g<0>"', text).rstrip().encode("utf-16"),
        "decimal commas": text.replace(".", ",").encode("cp1252"),
        "empty cells and rows": (text.replace("n/a", "") + "\t\t\n\n").encode(),
    }
    for name, content in variants.items():
        run.path.write_bytes(content)
        assert get_edited_names(study) == [], name
        pd.testing.assert_frame_equal(load_trials(study.root).trials, expected_trials)
        assert merge(other, study).warnings == merge(study, other).warnings == []
        back_up(study)
        assert not_backed_up(study) == []
        assert run.path.read_bytes() == content


def test_each_edit_is_named_by_status_and_briefing(study):
    run = record_trials(study, "1", 5).person.runs[0]
    original = run.path.read_bytes()
    header, *lines = original.splitlines(keepends=True)
    edits = [
        lambda: set_cell(run.path, "response", "1" if run.table().numbers("response")[0] == 0 else "0"),
        lambda: set_cell(run.path, "response", ""),
        lambda: set_cell(run.path, "correct", "yes"),
        lambda: set_cell(run.path, "elapsed", "long"),
        lambda: run.path.write_bytes(b"".join([header, *lines[:-1]])),
        lambda: run.path.write_bytes(b"".join([header, *reversed(lines)])),
        lambda: run.path.write_bytes(original + b"6" + lines[-1][1:]),
    ]
    for apply_edit in edits:
        run.path.write_bytes(original)
        apply_edit()
        assert f"{run.path} was edited" in invoke_command("status", study.root)
        assert f"{run.path} was edited" in briefing(load_person(study, "1"), BOOTH)
    assert visit(study, "1").ending == "done"
    assert get_edited_names(study) == [run.name]
    assert correct(study, "1", "void", run=run.name, **ACCOUNT).edited_runs == []


def test_merge_names_an_edited_run_that_only_the_source_has(study, tmp_path):
    other = copy_study(study, tmp_path / "b")
    run = visit(other, "1").person.runs[0]
    set_cell(run.path, "response_time", "9")
    assert f"{run.path} was edited" in invoke_command("merge", other.root, "--into", study.root)
    assert get_edited_names(study) == [run.name]


def test_backup_refuses_an_edit_and_restores_the_run(study):
    run = visit(study, "1").person.runs[0]
    original = run.path.read_bytes()
    set_cell(run.path, "response_time", "9")
    with pytest.raises(InputError, match="one was edited") as error:
        back_up(study)
    replace_suggested_file(str(error.value))
    back_up(study)
    assert run.path.read_bytes() == original


def test_crashed_run_gets_its_digest_at_the_next_visit(study):
    with pytest.raises(Crash):
        visit(study, "1", StandIn(study.settings(), crash_at=6))
    run = load_person(study, "1").runs[0]
    run.path.write_bytes(run.path.read_bytes() + b"6\t1\tell")
    assert get_edited_names(study) == []
    assert visit(study, "1").person.edited_runs == []
    set_cell(run.path, "response_time", "9")
    assert get_edited_names(study) == [run.name]


def test_copy_taken_during_a_run_does_not_make_it_look_edited(study, tmp_path):
    class CopyingStandIn(StandIn):
        def trial(self, *arguments):
            if len(self.shown) == 4:
                shutil.copytree(study.root, tmp_path / "early", ignore=shutil.ignore_patterns(".locks"))
            return super().trial(*arguments)

    with pytest.raises(Crash):
        visit(study, "1", CopyingStandIn(study.settings(), crash_at=8))
    other = type(study)(tmp_path / "early")
    later_run = record_trials(other, "1", 1).person.runs[-1]
    assert "recorded twice" in get_conflict_message(study, other)
    correct(other, "1", "void", run=later_run.name, **ACCOUNT)
    assert merge(study, other).warnings == merge(other, study).warnings == []
    assert len(load_person(other, "1").runs[0].places) == 7


def test_recency_run_has_a_digest_and_keeps_its_sidecar_on_upgrade(tmp_path):
    study = make_study(tmp_path, study={"task": "recency"}, practice={"trials": 0}, main={"trials": 2})
    run = visit(study, "1", RingStandIn()).person.runs[0]
    assert get_edited_names(study) == []
    set_cell(run.path, "response_time", "9")
    assert get_edited_names(study) == [run.name]

    sidecar = (tmp_path / "task-main_beh.json").read_bytes()
    (tmp_path / "sourcedata" / "format.json").write_text('{"format": 2}')
    correct(study, "1", "pilot", **ACCOUNT)
    assert (tmp_path / "task-main_beh.json").read_bytes() == sidecar


def test_next_visit_removes_torn_line_after_digest(study):
    run = record_trials(study, "1", 5).person.runs[0]
    content = run.path.read_bytes()
    run.path.write_bytes(content + b"77\tellipse\t4\t")
    visit(study, "1")
    assert run.path.read_bytes() == content
    assert get_edited_names(study) == []
