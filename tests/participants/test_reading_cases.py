"""The reference cases under reading/, each read by options alone."""

import json

import pandas as pd
import pytest

import modeling
from participants import InputError, load_trials
from tests.helpers import all_text, run

JSPSYCH = {"columns": {"participant": "subject", "target": "change", "rt_ms": "rt"}, "where": "task == 'test'"}
KEYS = {"response": {"j": 1, "k": 0}}
PLAIN = (4, 125, 160, 19, 160)


@pytest.fixture
def reading(cases):
    return cases / "reading"


def count_outcomes(trials):
    """Return the numbers of participants, hits, change trials, false alarms and other trials."""
    change, same = (trials.loc[(trials["target"] > 0) == is_change, "response"] for is_change in (True, False))
    return trials["participant"].nunique(), change.sum(), len(change), same.sum(), len(same)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("accuracy_only.csv", {"columns": {"correct": "correct"}}, (6, 764, 900, 207, 900)),
        ("jspsych_space_bar.csv", JSPSYCH | {"codes": {"response": {" ": 1, "k": 0}}}, (1, 39, 53, 9, 55)),
        ("jspsych_space_bar.csv", JSPSYCH | {"codes": {"response": {"space": 1, "k": 0}}}, (1, 39, 53, 9, 55)),
        ("jspsych_multiline.csv", JSPSYCH | {"codes": KEYS}, (1, 46, 59, 15, 61)),
        ("counterbalanced_keys.csv", {"derive": "response = key == key_for_change"}, PLAIN),
        ("item_lists.csv", {"derive": ["set_size = len(first)", "target = first != second"]}, (3, 109, 180, 25, 180)),
        ("headerless", {"header": "participant,set_size,probed,target,response,rt_ms"}, PLAIN),
        ("headerless", {"header": "participant,set_size,,target,response,"}, PLAIN),
        ("matlab", {"columns": {"participant": "id"}}, PLAIN),
        ("trials.parquet", {}, PLAIN),
        ("jatos.txt", {}, PLAIN),
        ("bracketed_cells.csv", {"codes": {"response": {"j": 1, "f": 0}}}, PLAIN),
        (
            "two_rows_per_trial.json",
            {"derive": ["set_size = previous(set_size)", "target = previous(target)"], "where": "screen == 'answer'"},
            PLAIN,
        ),
    ],
)
def test_load_trials_outcomes(reading, name, options, expected):
    assert count_outcomes(load_trials(reading / name, **options).trials) == expected


@pytest.mark.parametrize(
    ("name", "trial_count"),
    [
        ("fixed_list.csv", 240),
        ("easy_hard.csv", 240),
        ("constant_stimuli.csv", 112),
        ("counts_two_sessions", 1600),
        ("session2.csv", 3660),
    ],
)
def test_load_trials_valid_design(reading, name, trial_count):
    trials = load_trials(reading / name).trials
    assert len(trials) == trial_count
    assert modeling.fit(trials[trials["participant"] == trials["participant"][0]], "sdt")["nll"].notna().all()


def test_load_trials_joined_exports(reading):
    trials = load_trials(reading / "jspsych_joined.csv", codes=KEYS, **JSPSYCH).trials
    assert [count_outcomes(rows)[1:3] for _, rows in trials.groupby("participant")] == [(56, 67), (50, 64)]


def test_load_trials_space_bar(reading):
    path = reading / "jspsych_space_bar.csv"
    for codes in ({"k": 0}, {"k": 0, "": 1}):
        with pytest.raises(InputError, match="may be the space bar"):
            load_trials(path, codes={"response": codes}, **JSPSYCH)
    options = ["--column", "participant=subject", "--column", "target=change", "--code", "response: =1,k=0"]
    assert "12 trials with no response" in run("modeling", "check", path, "--models", "sdt", *options)


def test_load_trials_nested_eprime(reading):
    columns = {"participant": "Subject", "set_size": "SetSize", "target": "Change", "response": "Probe.RESP"}
    trials = load_trials(reading / "eprime_nested.txt", columns=columns, codes=KEYS, derive="n = len(Colour)").trials
    assert len(trials) == 120
    assert (trials["n"] == trials["set_size"]).all()


def test_fit_accuracy(reading):
    path = reading / "accuracy_only.csv"
    with pytest.raises(InputError, match=r"(?s)looks like accuracy.*--column correct=.*--accept accuracy"):
        load_trials(path, columns={"response": "correct"})
    assert modeling.fit(load_trials(path).trials, "slots")["capacity"].median() == pytest.approx(2.92, abs=0.01)


@pytest.mark.parametrize(
    ("name", "column", "expected"), [("one_id_two_people", "sex", 4), ("ids_restart.csv", "group", 12)]
)
def test_load_trials_shared_id(reading, name, column, expected):
    with pytest.raises(InputError, match=r"(?s)two people may have one id.*--accept shared-id"):
        load_trials(reading / name)
    trials = load_trials(reading / name, derive=f"participant = participant + '_' + {column}").trials
    assert trials["participant"].nunique() == expected


def test_population_missing_code(reading, tmp_path):
    path = reading / "age_code.csv"
    modeling.fit_to_folder(load_trials(path), tmp_path, models="sdt")
    with pytest.raises(InputError, match=r"age is -999 for 15.*--missing -999"):
        modeling.write_population(tmp_path, effects="d_prime ~ age")
    with pytest.raises(InputError, match="age is empty"):
        modeling.write_population(tmp_path, effects="d_prime ~ age", missing=[-999])
    ages = load_trials(path, missing=[-999]).trials.groupby("participant")["age"].first()
    assert ages.index[ages.isna()].tolist() == ["15"]
    summary = modeling.write_population(tmp_path, effects="d_prime ~ age_true").tables["population"]
    assert summary.query("term == 'age_true'")["estimate"].item() == pytest.approx(-0.012, abs=0.001)


def test_fit_ordinary_labels(reading, tmp_path):
    results = modeling.fit_to_folder(load_trials(reading / "ordinary_labels.csv"), tmp_path, models="sdt")
    assert {"group", "age_bin", "cue_name", "load"} <= set(results.trials)


def test_load_trials_stray_cell(reading):
    with pytest.raises(InputError, match="cell CP1048576"):
        load_trials(reading / "stray_cell.xlsx")


def test_fit_covariates(reading, tmp_path):
    directory = reading / "covariate_table"
    run(
        "modeling",
        "fit",
        directory,
        "--covariates",
        directory / "participants.csv",
        "--models",
        "sdt",
        "--out",
        tmp_path,
    )
    assert pd.read_csv(tmp_path / "fits.csv")["group"].tolist() == ["old", "old", "young", "young"]
    assert set(json.loads((tmp_path / "run.json").read_text())["inputs"]) == {"trials.csv", "participants.csv"}
    assert str(directory) not in all_text(tmp_path)
