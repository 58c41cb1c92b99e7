"""A separate table of participants, codes for missing values in it, and what is stored of such columns."""

import json

import numpy as np
import pandas as pd
import pytest

import modeling
from participants import InputError, Recipe, load_trials
from participants.other_columns import withheld
from tests.helpers import all_text, make_study, plain, run, saved, visit

IDS = ["001", "002", "003", "004"]
TRIALS = pd.concat([plain(80, name, seed).assign(trial=range(1, 81)) for seed, name in enumerate(IDS)])
PARTICIPANTS = pd.DataFrame({"participant": IDS, "group": ["old", "old", "young", "young"], "age": [70.5, 64, 22, 31]})


def get_first_values(trials, column):
    return trials.groupby("participant")[column].first().tolist()


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (PARTICIPANTS[::-1], {"sep": ";", "decimal": ","}),
        (PARTICIPANTS.assign(participant=[1, 2, 3, 4]), {}),
        (PARTICIPANTS.assign(participant_id="sub-" + PARTICIPANTS["participant"]).drop(columns="participant"), {}),
        (pd.concat([PARTICIPANTS, PARTICIPANTS[:1], PARTICIPANTS[:1].assign(participant="009")]), {}),
    ],
)
def test_load_trials_covariates(tmp_path, table, options):
    saved(tmp_path, TRIALS)
    path = saved(tmp_path, table, "participants.csv", **options)
    reading = load_trials(tmp_path, covariates=path, derive="decade = age // 10", where="age > 25")
    assert get_first_values(reading.trials, "age") == [70.5, 64, 31]
    assert get_first_values(reading.trials, "decade") == [7, 6, 3]
    assert reading.other_tables == []


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (PARTICIPANTS[:3], "no row for 004"),
        (pd.concat([PARTICIPANTS, PARTICIPANTS[:1].assign(age=20)]), "row 6.*second row"),
        (PARTICIPANTS.assign(set_size=6), "column set_size: '4' is not the '6'"),
        (PARTICIPANTS.rename(columns={"participant": "code"}), "no header row with the columns participant"),
    ],
)
def test_load_trials_bad_covariates(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        load_trials(saved(tmp_path, TRIALS), covariates=saved(tmp_path, table, "participants.csv"))


def test_load_trials_missing_code_only_where_no_value(tmp_path):
    table = TRIALS.merge(PARTICIPANTS.assign(age=[70, 99, 22, 31], patient=[0, 0, 1, 1], site=[1, 2, 9, 2]))
    reading = load_trials(saved(tmp_path, table), missing=[0, 9, 99], derive="is_old = age > 60")
    assert np.isnan(reading.trials[["age", "is_old"]]).sum().tolist() == [80, 80]
    assert reading.trials[["trial", "patient", "site"]].notna().all(axis=None)
    assert "--missing empties age on 80 of 320 trials." in reading.set_aside


def test_recipe_moves_with_its_covariates(tmp_path):
    (tmp_path / "lab").mkdir()
    options = {"derive": ["x = age * 2"], "header": ["a", "", "b"], "accept": ["copies"], "table": "main"}
    Recipe(covariates=tmp_path / "lab" / "people.csv", **options).save(tmp_path / "lab" / "lab.toml")
    moved = (tmp_path / "lab").rename(tmp_path / "moved")
    assert Recipe.of(moved / "lab.toml") == Recipe(covariates=moved / "people.csv", **options)


def test_population_covariates_without_refit(tmp_path):
    out = tmp_path / "results"
    modeling.fit_to_folder(load_trials(saved(tmp_path, TRIALS)), out, models="sdt")
    path = saved(tmp_path, PARTICIPANTS.assign(email="secret@lab.example"), "participants.csv")
    run("modeling", "population", out, "--covariates", path, "--effect", "d_prime ~ group")
    assert "group[young vs old]" in set(pd.read_csv(out / "population.csv")["term"])
    assert list(json.loads((out / "population.json").read_text())["covariates"]) == ["participants.csv"]
    assert "secret" not in all_text(out)


def test_load_trials_study_with_covariates(tmp_path):
    study = make_study(tmp_path / "study")
    visit(study, "001")
    options = {"include_unfinished": True, "covariates": saved(tmp_path, PARTICIPANTS)}
    trials = load_trials(study.root, derive="late = trial > 20", where="group == 'old'", **options).trials
    assert set(trials["age"]) == {70.5}
    assert (trials["late"] == (trials["trial"] > 20)).all()
    with pytest.raises(InputError, match="response is one of a study's own columns"):
        load_trials(study.root, derive="response = 1 - response", **options)


def test_fit_masks_private_derivation(tmp_path):
    path = saved(tmp_path, TRIALS.assign(comment="Secret remark"))
    reading = load_trials(path, derive=["flagged = comment == 'Secret remark'", "late = trial > 40"])
    record = modeling.fit_to_folder(reading, tmp_path / "r", models="sdt").record
    assert record["derive"] == ["flagged = a function of comment", "late = trial > 40"]
    assert "Secret" not in all_text(tmp_path / "r")


@pytest.mark.parametrize(
    ("name", "values", "is_withheld"),
    [
        ("cohort", ["Older Adults", "Older Adults", "Young Adults", "Young Adults"], False),
        ("cohort", ["Parkinson's", "Parkinson's", "control", "control"], False),
        ("age_bin", ["(18,30]", "(18,30]", "[60, Inf)", "[60, Inf)"], False),
        ("cohort", ["Ann Lee", "Bo Chan", "Cy Diaz", "Ann Lee"], True),
        ("person", ["Ann Lee"] * 4, True),
        ("therapist", ["Dr Ann Lee", "Dr Ann Lee", "Dr Bo Chan", "Dr Bo Chan"], True),
        ("called", ["Ann", "Bo", "Cy", np.nan], True),
        ("since", ["02.01.1990", "02.01.1990", "03.04.1991", "03.04.1991"], True),
        ("run_by", ["Ann Lee", "Ann Lee", "Bo Chan", "Bo Chan"], True),
        ("first_name", ["Ann", "Ann", "Bo", "Bo"], True),
        ("when", ["1/2/2020", "1/2/2020", "3/2/2020", "3/2/2020"], True),
        ("answer", ["yes, lithium", "yes, lithium", "no", "no"], True),
    ],
)
def test_withheld(name, values, is_withheld):
    trials = TRIALS.merge(pd.DataFrame({"participant": IDS, name: values}))
    assert withheld(trials) == ([name] if is_withheld else [])


def test_population_word_among_numbers(tmp_path):
    trials = pd.concat([TRIALS, plain(80, "005", 5)])
    path = saved(tmp_path, pd.DataFrame({"participant": [*IDS, "005"], "age": [70, 64, "#DIV/0!", 31, 25]}))
    with pytest.raises(InputError, match="age is '#DIV/0!' for 003, and otherwise a number"):
        modeling.population(trials, "sdt", "d_prime ~ age", covariates=path)


def test_load_trials_missing_code_however_files_are_split(tmp_path):
    table = TRIALS.merge(PARTICIPANTS.assign(age=[70, 999, 22, 65]))
    (tmp_path / "split").mkdir()
    for participant_id, rows in table.groupby("participant"):
        saved(tmp_path / "split", rows, f"{participant_id}.csv")
    for path in (saved(tmp_path, table), tmp_path / "split"):
        centred = load_trials(path, missing=[999], derive="centred = age - 40").trials
        assert get_first_values(centred, "centred") == pytest.approx([30, np.nan, -18, 25], nan_ok=True)
        assert set(load_trials(path, missing=[999], where="age > 60").trials["participant"]) == {"001", "004"}
        assert "002" not in set(load_trials(path, missing=[999], where="age != 999").trials["participant"])


def test_recipe_adds_typed_codes():
    recipe = Recipe.of(Recipe(codes={"response": {"j": 1}}, missing=[99]), codes={"response": {"k": 0}}, missing=[-1])
    assert recipe == Recipe(codes={"response": {"j": 1, "k": 0}}, missing=[99, -1])
