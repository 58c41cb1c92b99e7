"""Studies that released versions wrote go on, merge and fit."""

import json

import pytest

import modeling
from experiment.booth import save_booth
from participants import Study, correct, load_trials, merge
from participants.study.person import load_people, load_person
from tests.helpers import BOOTH, snapshot, visit
from tests.participants.booths import ACCOUNT, copy_study, get_conflict_message, invoke_command, set_cell


def read_format(study):
    return json.loads((study.root / "sourcedata" / "format.json").read_text())["format"]


@pytest.mark.parametrize(
    ("fixture_name", "participant_id", "stored_format"), [("released", "ana1", 1), ("released_format_2", "P01", 2)]
)
def test_released_study_continues_merges_and_fits(request, tmp_path, fixture_name, participant_id, stored_format):
    study = Study(request.getfixturevalue(fixture_name) / "study")
    stored_files = {path: content for path, content in snapshot(study.root).items() if "sub-" in str(path)}
    trial_count = len(load_trials(study.root).trials)
    assert "edited" not in invoke_command("status", study.root)
    assert read_format(study) == stored_format
    assert study.settings().markers.protocol == "byte"
    for person in load_people(study):
        assert person.all_runs == sorted(person.all_runs, key=lambda run: run.description["Started"])

    other = copy_study(study, tmp_path / "other")
    save_booth(other, BOOTH)
    first_run, *_, last_run = load_person(other, participant_id).runs
    correct(other, participant_id, "void", run=last_run.name, trials="1-5", **ACCOUNT)
    new_run = visit(other, participant_id).person.runs[-1]
    assert new_run.places == [1, 2, 3, 4, 5]

    target_path = load_person(study, participant_id).runs[0].path
    set_cell(first_run.path, "response_time", "9", row_index=2)
    assert "No digest tells which. They first differ in row 3" in get_conflict_message(other, study)
    first_run.path.write_bytes(target_path.read_bytes())
    target_path.unlink()
    assert merge(other, study).warnings == []
    assert read_format(study) == read_format(other) == 3
    assert stored_files.items() <= snapshot(study.root).items()
    assert [record["run"] for record in load_person(study, participant_id).records_of("digest")] == [new_run.id]

    fits = modeling.fit(load_trials(study.root).trials, "slots")
    assert fits["n_trials"].sum() == trial_count
    assert fits["nll"].notna().all()
