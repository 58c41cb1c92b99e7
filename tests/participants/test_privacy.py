"""What leaves a study folder, and what an erasure reaches."""

import html
import re
import shutil
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

import modeling
from modeling import gemm
from participants import InputError, Study, back_up, correct, erase, load_trials, merge, study_status
from participants.outputs import EARLIER
from stimuli.schedule import Part
from tests.helpers import StandIn, all_text, make_study, plain, run, saved, snapshot, visit

WHY = {"reason": "asked", "by": "PI"}
# Of the released study: who withdrew or was erased, their answers, free text of anyone's, and reasons.
SECRETS = ["left77", "gone88", "ambidextrous", "lithium", "ibuprofen", "migraine", "in writing", '"87"', '"55"', "/lab"]


def leaks(folder, *more):
    text = all_text(folder)
    return [secret for secret in (*SECRETS, *map(str, more)) if secret in text]


def test_a_results_folder_and_its_report_hold_no_reason_path_or_stranger(released):
    shutil.copytree(released / "study" / "sub-left77", released / "study" / "sub-left77 copy")
    correct(Study(released / "study"), "ana1", "void", run="ses-01_task-practice_run-01", reason="migraine", by="PI")
    out = released / "new"
    run("modeling", "fit", released / "study", "--out", out / "results", "--models", "FFM,FSM")
    run("modeling", "compare", out / "results")
    page = modeling.write_report(out / "results", out / "report", intervals="none").read_text("utf-8")
    modeling.write_recovery(out / "recovery", fits=out / "results", study=released / "study", n_participants=2)
    assert leaks(out, released.parent) == []
    assert "Not analysed: 1 withdrew; 1 withdrew consent (data erased). Age: mean 31.0 years (SD 11.5)." in page
    assert not re.search(r'female|"43"|ana\d', (out / "report" / "report.json").read_text())


def test_people_left_out_on_request_are_only_counted(released):
    reading = load_trials(released / "study", exclude=["ana3"])
    results = modeling.fit_to_folder(reading, released / "new", models="FSM")
    assert "1 participant is left out (excluded on request)." in results.record["set_aside"]
    page = modeling.write_report(results, released / "new", intervals="none").read_text("utf-8")
    assert leaks(released / "new", "ana3", '"43"') == []
    assert "analysed 2" in page and "Age:" not in page  # the two ages would follow from their mean and SD


def test_released_results_open_whole_and_their_report_does_not_leak(released):
    before = snapshot(released / "results")
    assert leaks(released / "results") != []
    results = modeling.load_results(released / "results")
    stored = pd.read_csv(released / "results" / "fits.csv").select_dtypes("number")
    pd.testing.assert_frame_equal(
        results.fits[stored.columns.drop(["error", "set_sizes"])],
        stored.drop(columns=["error", "set_sizes"]),
        check_dtype=False,
    )
    now = modeling.fit(load_trials(released / "study").trials, "FFM,FSM")
    for column in ("nll", "aicc", "n_displays", "nll_guessing"):
        assert results.fits[column].tolist() == pytest.approx(now[column].tolist(), rel=0.02)
    page = modeling.write_report(released / "results", released / "new", intervals="none").read_text("utf-8")
    assert "We enrolled 5 participants and analysed 3. Not analysed: 1 withdrew;" in page
    gemm.report(released / "rat-results", released / "new" / "rats", n_networks=1)
    assert leaks(released / "new") == []
    assert snapshot(released / "results") == before
    assert set(study_status(released / "study")["status"]) == {"finished", "withdrawn"}


def test_released_results_of_misread_trials_open_with_a_warning(released):
    page = modeling.write_report(released / "misread-results", released / "new", intervals="none").read_text("utf-8")
    for fact in ("wheel of 360 degrees, fit again", "only a flag, fit again", "rt_ms was in seconds", "=1+1"):
        assert fact in html.unescape(page)


def test_a_report_replaces_a_released_one_and_leaves_the_users_files(released):
    (mine := released / "report" / "figures" / "figure1.pdf").write_text("mine")
    modeling.write_report(released / "results", released / "report", models="FFM", intervals="none")
    assert mine.read_text() == "mine"
    assert not (released / "report" / "figures" / "pxp.png").exists()
    assert len(list((released / "report" / EARLIER).glob("*/figures/pxp.png"))) == 1


def test_stored_trials_are_no_formulas(tmp_path):
    path = saved(tmp_path, plain(participant="=1+1").assign(booth="@A"))
    results = modeling.fit_to_folder(load_trials(path), tmp_path / "out", models="FSM")
    assert pd.read_csv(tmp_path / "out" / "fitted_trials.csv.gz").loc[0, ["participant", "booth"]].tolist() == [
        "'=1+1",
        "'@A",
    ]
    pd.testing.assert_frame_equal(modeling.load_results(tmp_path / "out").trials, results.trials, check_dtype=False)


def with_results_inside(released):
    root = released / "study"
    for name in ("results", "report"):
        shutil.move(released / name, root / "analysis" / name)
    for models in ("FSM", "FFM"):
        modeling.fit_to_folder(load_trials(root), root / "analysis" / "results", models=models)
    return Study(root)


def test_an_erasure_clears_results_inside_the_study_and_nothing_else(released):
    study = with_results_inside(released)
    analysis = study.root / "analysis"
    modeling.fit_to_folder(load_trials(study.root, exclude=["ana2"]), analysis / "without", models="FSM")
    for name in ("results/.unfinished/job.json", "report/.partial-x/tables/a.csv", "../.partial-list"):
        (analysis / name).parent.mkdir(parents=True, exist_ok=True)
        (analysis / name).write_text("ana2")
    (analysis / "report" / "figures" / "mine.txt").write_text("mine")
    kept = snapshot(analysis / "without")
    said = erase(study, "ana2", **WHY)
    for holds_the_id_alone in (study.erasures, study.root / ".locks"):
        shutil.rmtree(holds_the_id_alone)
    assert "ana2" not in all_text(study.root)
    assert "Deleted the results" in said and "NOT FINISHED" not in said
    assert [name.name for name in snapshot(analysis) if name.parts[0] != "without"] == ["mine.txt"]
    assert snapshot(analysis / "without") == kept


def test_an_erasure_spares_what_is_not_theirs_and_names_what_is_not_ours(tmp_path):
    study = make_study(tmp_path / "study", threshold={"trials": 160})
    visit(study, "1"), visit(study, "2")
    for name, exclude in (("all", []), ("without", ["2"])):
        modeling.fit_to_folder(load_trials(study.root, exclude=exclude), study.root / name, models="FSM")
    kept = snapshot(study.root / "without")
    shutil.copy(study.root / "all" / "fits.csv", study.root / "all" / "fits_old.csv")
    shutil.copytree(study.root / "sub-2", study.root / "sub-2 copy")
    left = re.findall(r"NOT FINISHED: (.*) seems", erase(study, "2", **WHY))
    assert [Path(path).name for path in left] == ["sub-2 copy", "fits_old.csv"]
    assert all(Path(path).exists() for path in left) and snapshot(study.root / "without") == kept


def test_an_erasure_that_arrives_by_a_merge_clears_results_too(released):
    other = Study(shutil.copytree(released / "study", released / "other"))
    study = with_results_inside(released)
    erase(other, "ana2", **WHY)
    merge(other, study)
    assert snapshot(study.root / "analysis") == {}


def test_an_erasure_says_when_it_did_not_finish(released):
    study, unlink = with_results_inside(released), Path.unlink

    def locked(path, **options):
        if path.name == "fits.csv":
            raise PermissionError(13, "Permission denied", str(path))
        unlink(path, **options)

    with mock.patch.object(Path, "unlink", locked), pytest.raises(InputError, match=r"NOT FINISHED.*fits\.csv"):
        erase(study, "ana2", **WHY)
    assert "erasure of ana2 is unfinished" in run("experiment", "status", study.root)
    erase(study, "ana2", **WHY)
    assert snapshot(study.root / "analysis") == {}


def test_an_erasure_says_when_a_backup_was_out_of_reach(tmp_path):
    (drive := tmp_path / "drive").mkdir()
    visit(study := make_study(tmp_path / "study", study={"backup_folder": str(drive)}), "1")
    back_up(study)
    drive.rename(tmp_path / "unplugged")
    assert "NOT FINISHED: a backup may still hold 1" in erase(study, "1", **WHY)
    (tmp_path / "unplugged").rename(drive)
    assert "NOT FINISHED" not in erase(study, "1", **WHY)
    assert not list(drive.glob("*/sub-1"))


def test_an_erasure_says_when_a_former_backup_could_not_be_cleared(tmp_path):
    (drive := tmp_path / "drive").mkdir()
    visit(study := make_study(tmp_path / "study", study={"backup_folder": str(drive)}), "1")
    with Study(back_up(study)).lock("1"):
        study.settings_file.write_text(study.settings_file.read_text("utf-8").replace(str(drive), ""), "utf-8")
        assert "NOT FINISHED: a backup may still hold 1" in erase(study, "1", **WHY)
    assert "NOT FINISHED" not in erase(study, "1", **WHY)
    assert not list(drive.glob("*/sub-1"))


def test_two_copies_of_a_study_are_refused(released):
    other = shutil.copytree(released / "study", released / "booth B")
    erase(Study(other), "ana1", **WHY)
    said = run("modeling", "fit", released / "study", other, "--out", released / "new", succeeds=False)
    assert "copies of one study" in said and "wm-experiment merge" in said
    assert len(load_trials([released / "study", released / "study" / ".." / "study"]).trials) == 360


def test_one_id_in_two_studies_or_in_a_study_and_a_file(released, tmp_path):
    visit(other := make_study(tmp_path / "other", study={"seed": 5}), "ANA1")
    for source in (other.root, saved(tmp_path, plain(participant="gone88"))):
        with pytest.raises(InputError, match="is in both"):
            load_trials([released / "study", source])
    assert len(load_trials([released / "study", saved(tmp_path, plain())]).trials) == 420


def test_reversed_keys_are_blamed_on_their_run_with_its_correction(tmp_path):
    study = make_study(tmp_path / "study", threshold={"trials": 160}, main={"trials": 400, "block_trials": 100})
    visit(study, "1", StandIn(study.settings(), escape_at=370))
    reversed_run = visit(study, "1").person.runs_in(Part("main", "ellipse"))[1]
    table = pd.read_csv(reversed_run.path, sep="\t", dtype=str, keep_default_na=False)
    table.assign(response=table["response"].map({"0": "1", "1": "0"})).to_csv(reversed_run.path, sep="\t", index=False)
    with pytest.raises(InputError, match="Do not edit the data") as refusal:
        load_trials(study.root, accept="edited-run")  # the edit above stands for reversed keys
    assert re.findall(r"wm-experiment correct .* 1 void --run (\S+)", str(refusal.value)) == [reversed_run.name]
    correct(study, "1", "void", run=reversed_run.name, **WHY)
    assert len(load_trials(study.root, include_unfinished=True).trials) == 800 - len(table)
