"""Each named check stops the reading, changes nothing, and can be overruled."""

import html
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import modeling
from modeling import gemm
from participants import InputError, Recipe, accept_checks, load_trials, write_trials
from participants.validation.checks import CHECKS
from tests.conftest import ROOT
from tests.helpers import make_study, plain, run, saved, visit
from tests.valid_designs import DESIGNS, write_design

TRIALS = plain(200)
IS_CHANGE = TRIALS["target"] > 0
IS_FIRST_HALF = TRIALS.index < 100
SUSPECTS = {
    "accuracy": TRIALS.assign(response=TRIALS.index % 7 > 0),
    "bipolar": TRIALS.assign(confidence=1 + 3 * TRIALS["response"] + TRIALS.index % 3),
    "change-as-condition": TRIALS.assign(condition=np.where(IS_CHANGE, "different", "same")),
    "condition-typo": TRIALS.assign(condition=np.where(TRIALS.index == 3, "colur", "colour")),
    "copies": pd.concat([TRIALS, TRIALS]),
    "inverted": TRIALS.assign(response=~IS_CHANGE),
    "line-condition": TRIALS.assign(condition="short lines"),
    "missing-code": TRIALS.assign(confidence=np.resize([1, 2, 3, 4, 9], 200)),
    "open-quote": TRIALS.assign(remark=np.where(TRIALS.index == 3, "a\n" + "1," * TRIALS.shape[1] + "b", "a")),
    "period": TRIALS.assign(change_deg=2 * TRIALS["change_deg"]),
    "radians": TRIALS.assign(change_deg=np.radians(TRIALS["change_deg"])),
    "rare-level": TRIALS.assign(ecc1=TRIALS["ecc1"].mask(TRIALS.index == 3, 0.7)),
    "shared-id": TRIALS.assign(age=np.where(IS_FIRST_HALF, 20, 61)),
    "similar-ids": TRIALS.assign(participant=np.where(IS_FIRST_HALF, "007", "7")),
    "space-key": TRIALS.assign(response=np.where(TRIALS.index == 3, " ", "0")),
    "target-flag": TRIALS.assign(target=1 * IS_CHANGE),
    "time-unit": TRIALS.assign(rt_s=700),
    "totals-row": pd.DataFrame(
        {"participant": "Total", "set_size": 4, "target": [0, 1], "n_trials": 100, "n_yes": [20, 80]}
    ),
}
TESTED_SINGLY = {"constant-response", "edited-run", "incomplete-file", "mixed-settings"}


def test_checks_all_tested_and_documented():
    assert set(SUSPECTS) | TESTED_SINGLY == set(CHECKS)
    page = (ROOT / "docs" / "checks.md").read_text("utf-8")
    assert set(re.findall(r"^\| `([a-z-]+)` \|", page, re.MULTILINE)) == set(CHECKS)


@pytest.mark.parametrize("name", SUSPECTS)
def test_load_trials_accept(tmp_path, name):
    path = saved(tmp_path, SUSPECTS[name])
    with pytest.raises(InputError, match=rf"add --accept {name}\.$"):
        load_trials(path, accept=[other for other in CHECKS if other != name])
    reading = load_trials(path, accept=name)
    assert len(reading.trials) == {"copies": 400, "space-key": 199}.get(name, 200)
    modeling.fit_to_folder(reading, tmp_path / "results", models="sdt")
    results = modeling.load_results(tmp_path / "results")
    assert results.record["accept"] == [name]
    assert modeling.fit(results.trials, "sdt")["nll"].tolist() == pytest.approx(
        results.fits["nll"].tolist(), nan_ok=True
    )


def test_accept_recorded_in_recipe_and_methods(tmp_path):
    path = saved(tmp_path, SUSPECTS["radians"])
    assert "--accept radians" in run("modeling", "fit", path, "--out", tmp_path / "r", succeeds=False)
    run("modeling", "check", path, "--models", "sdt", "--accept", "radians", "--save", tmp_path / "lab.toml")
    run("modeling", "fit", path, "--models", "sdt", "--recipe", tmp_path / "lab.toml", "--out", tmp_path / "r")
    assert json.loads((tmp_path / "r" / "run.json").read_text())["accept"] == ["radians"]
    page = modeling.write_report(tmp_path / "r", tmp_path / "report", intervals="none").read_text("utf-8")
    methods = html.unescape(page).rpartition("Methods, to paste")[2]
    assert "The check for changes in radians was turned off (--accept radians)." in methods


def test_accept_checks_on_frame(tmp_path):
    with pytest.raises(InputError, match=r'accept_checks\(trials, "radians"\)'):
        modeling.fit(SUSPECTS["radians"], "sdt")
    accepted = accept_checks(SUSPECTS["radians"], "radians")
    assert modeling.fit(accepted[:100], "sdt")["n_trials"].item() == 100
    with pytest.raises(InputError, match="radians"):  # what was accepted of some trials is not of others
        modeling.fit(pd.concat([accepted, SUSPECTS["radians"].assign(participant="p2")]), "sdt")
    write_trials(accepted, tmp_path / "trials.csv")
    with pytest.raises(InputError, match="radians"):
        load_trials(tmp_path)


def test_recipe_unknown_check():
    with pytest.raises(InputError, match="Is it radians"):
        Recipe(accept=["radian"])


def test_load_results_earlier_version_fails_new_check(tmp_path):
    modeling.fit_to_folder(
        load_trials(saved(tmp_path, SUSPECTS["accuracy"]), accept="accuracy"), tmp_path / "r", models="sdt"
    )
    record = json.loads((tmp_path / "r" / "run.json").read_text())
    del record["accept"]
    (tmp_path / "r" / "run.json").write_text(json.dumps(record))
    trials_path = tmp_path / "r" / "fitted_trials.csv.gz"
    pd.read_csv(trials_path, dtype=str).drop(columns="accepted_checks").to_csv(trials_path, index=False)
    results = modeling.load_results(tmp_path / "r")
    assert "fail the check for accuracy given as the response" in results.record["warnings"][0]
    assert len(modeling.goodness_of_fit(results.fits, results.trials)) == 1


@pytest.mark.parametrize("design", DESIGNS, ids=": ".join)
def test_load_trials_valid_design(tmp_path, design):
    trial_count = write_design(tmp_path, design, seed=4 * (DESIGNS.index(design) % 3) + 1)
    assert len(load_trials(tmp_path).trials) == trial_count


@pytest.mark.parametrize(
    "columns",
    [
        {"age": np.where(IS_FIRST_HALF, 20, 21)},
        {"group": np.resize(["near", "far"], 200)},
        {"response": np.where(IS_CHANGE, TRIALS.index % 20 > 0, TRIALS.index % 5 > 1)},  # a liberal criterion
        {"date": np.where(IS_FIRST_HALF, "Monday", "Friday")},
        {"condition": "rare changes", "response": TRIALS["response"] & (TRIALS.index % 3 == 0)},
    ],
)
def test_load_trials_not_questioned(tmp_path, columns):
    assert len(load_trials(saved(tmp_path, TRIALS.assign(**columns))).trials) == 200


def test_load_trials_equal_files(tmp_path):
    path = saved(tmp_path, TRIALS, "day1.csv")
    for name in ("day1 (1).csv", "day1 (2).csv", "backup.csv"):
        shutil.copy(path, tmp_path / name)
    assert len(load_trials(tmp_path).trials) == 200
    shutil.copy(path, tmp_path / "day2.csv")
    with pytest.raises(InputError, match="--accept copies"):
        load_trials([path, tmp_path / "day2.csv"])


def test_load_trials_counterbalanced_advice(tmp_path):
    saved(tmp_path, SUSPECTS["inverted"], "a.csv")
    with pytest.raises(InputError, match="--code response:0=1,1=0"):
        load_trials(tmp_path)
    saved(tmp_path, TRIALS.assign(participant="p2"), "b.csv")
    with pytest.raises(InputError, match="--derive") as error:
        load_trials(tmp_path)
    assert "--code" not in str(error.value)


def test_load_trials_accuracy_with_timeouts(tmp_path):
    table = TRIALS.drop(columns="response").assign(acc=TRIALS["response"] == IS_CHANGE, rt_ms=700.0)
    table.loc[:2, ["acc", "rt_ms"]] = [[False, np.nan], [False, 0], [False, np.nan]]
    trials = load_trials(saved(tmp_path, table), columns={"correct": "acc"}).trials
    assert trials["response"].tolist() == TRIALS["response"][3:].tolist()


def test_read_data_shares_the_loader(tmp_path):
    table = pd.DataFrame(
        {"rat": "D", "distractor_age": [1, 1, 2], "target_age": [2, 3, 4], "n": 50, "right": [9, 8, 7]}
    )
    table.to_parquet(tmp_path / "counts.parquet")
    (tmp_path / "empty.csv").touch()
    options = {"columns": {"subject": "rat", "n_trials": "n"}, "derive": "n_errors = n - right"}
    with pytest.raises(InputError, match="--accept inverted"):
        gemm.read_data(tmp_path, **options)
    reading = gemm.read_data(tmp_path, accept="inverted", **options)
    assert reading.trials["outcome"].value_counts().to_dict() == {"error": 126, "correct": 24}
    gemm.fit_to_folder(reading, tmp_path / "r", models="gemm")
    assert "--accept inverted" in gemm.report(tmp_path / "r", tmp_path / "report").read_text("utf-8")


def test_fit_mixed_settings(tmp_path):
    study = make_study(tmp_path / "study", timing={"second_display_ms": 500})
    for participant_id, duration in (("a", 500), ("b", 100)):
        path = study.root / "settings.toml"
        path.write_text(
            re.sub(r"second_display_ms = \d+", f"second_display_ms = {duration}", path.read_text("utf-8")), "utf-8"
        )
        visit(study, participant_id)
    options = {"include_unfinished": True}
    with pytest.raises(InputError, match=r"(?s)second_display_ms is 500 for a and 100 for b.*--accept mixed-settings"):
        load_trials(study.root, **options)
    trials = load_trials(study.root, accept="mixed-settings", **options).trials
    assert trials.groupby("participant")["second_display_ms"].first().tolist() == [500, 100]
    assert set(load_trials(study.root, where="second_display_ms < 200", **options).trials["participant"]) == {"b"}
    arguments = ["--include-unfinished", "--models", "sdt", "--by", "second_display_ms", "--out", tmp_path / "r"]
    run("modeling", "fit", study.root, *arguments)
    fits = modeling.load_results(tmp_path / "r").fits
    assert fits.groupby("participant")["second_display_ms"].first().tolist() == [500, 100]


def test_load_trials_edited_run(tmp_path):
    study = make_study(tmp_path / "study")
    visit(study, "a")
    visit(study, "b")
    expected = load_trials(study.root, include_unfinished=True).trials
    path = next(study.root.glob("sub-a/*/beh/*task-main*.tsv"))
    table = pd.read_csv(path, sep="\t")
    table.to_csv(path, sep="\t", index=False, encoding="utf-16", lineterminator="\r\n")  # saved again, unchanged
    pd.testing.assert_frame_equal(load_trials(study.root, include_unfinished=True).trials, expected)
    table.loc[0, "response"] = 1 - table.loc[0, "response"]
    table.to_csv(path, sep="\t", index=False)
    with pytest.raises(InputError, match=rf"(?s){path.name} was edited.*--accept edited-run"):
        load_trials(study.root, include_unfinished=True)
    edited = load_trials(study.root, include_unfinished=True, accept="edited-run").trials
    assert (edited["response"] != expected["response"]).sum() == 1
    assert set(load_trials(study.root, include_unfinished=True, exclude="a").trials["participant"]) == {"b"}


def test_load_trials_constant_response(tmp_path):
    path = saved(tmp_path, TRIALS.assign(response=TRIALS["response"].map({1: "Left", 0: "Right"})))
    with pytest.raises(InputError, match=r"(?s)every response is 0.*--accept constant-response"):
        load_trials(path, derive="response = response == 'ArrowLeft'")
    assert len(load_trials(path, derive="response = response == 'ArrowLeft'", accept="constant-response").trials) == 200


def test_load_trials_incomplete_file(tmp_path):
    saved(tmp_path, TRIALS.rename(columns={"response": "key"}), "finished.csv")
    (tmp_path / "config.json").write_text('{"set_size": 4, "delta": 30}')
    saved(tmp_path, pd.DataFrame({"participant": ["007"], "set_size": 4, "correct": 0.8}), "summary.csv")
    options = {"columns": {"response": "key"}, "constants": {"period_deg": 180}}
    assert len(load_trials(tmp_path, **options).trials) == 200
    saved(tmp_path, TRIALS[:5].drop(columns="response").assign(participant="p2"), "dropout.csv")
    with pytest.raises(InputError, match=r"(?s)dropout\.csv: no column key.*--accept incomplete-file"):
        load_trials(tmp_path, **options)
    reading = load_trials(tmp_path, accept="incomplete-file", **options)
    assert len(reading.trials) == 200
    assert any("dropout.csv is passed over" in note for note in reading.set_aside)


def test_load_trials_accuracy_by_name(tmp_path):
    with pytest.raises(InputError, match="by its name it looks like accuracy"):
        load_trials(
            saved(tmp_path, TRIALS.rename(columns={"response": "Probe.ACC"})), columns={"response": "Probe.ACC"}
        )


def test_load_trials_accuracy_beside_another_response(tmp_path):
    path = saved(tmp_path, TRIALS.assign(acc=TRIALS["response"] == IS_CHANGE, response=TRIALS.index % 2))
    with pytest.raises(InputError, match="disagrees with correct"):
        load_trials(path, columns={"correct": "acc"})
    trials = load_trials(path, columns={"correct": "acc", "response": ""}).trials
    assert trials["response"].tolist() == TRIALS["response"].tolist()


def test_load_trials_radians_advice_with_one_column(tmp_path):
    table = TRIALS[["participant", "set_size", "response"]].assign(delta=np.radians(TRIALS["change_deg"]))
    columns = {"target": "delta", "change_deg": "delta"}
    trials = load_trials(saved(tmp_path, table), columns=columns, derive="change_deg = change_deg * 57.29578").trials
    assert trials["change_deg"].tolist() == pytest.approx(TRIALS["change_deg"].tolist())


def test_load_trials_shared_id_advice_is_not_personal(tmp_path):
    with pytest.raises(InputError, match="--file-name") as error:
        load_trials(saved(tmp_path, TRIALS.assign(dob=np.where(IS_FIRST_HALF, "1990-01-02", "1970-03-04"))))
    assert "+ dob" not in str(error.value)
