"""A second copy never doubles the trials, and separate sessions are never taken for one."""

import numpy as np
import pandas as pd
import pytest

import modeling
from modeling import gemm
from participants import InputError, load_trials
from tests.helpers import plain, saved


def timed(table, seed=0):
    return table.assign(rt_ms=np.random.default_rng(seed).lognormal(6.5, 0.3, len(table)).round())


def two_displays(n, seed, participant="a"):
    rng, target = np.random.default_rng(seed), np.resize([0, 1], n)
    table = {"participant": participant, "condition": "line", "set_size": 4, "target": target}
    return pd.DataFrame(table | {"change_deg": 90 * target, "response": target ^ (rng.random(n) < 0.2)})


COPIES = {
    "sorted": lambda t: t.sort_values(["target", "change_deg", "response"]),
    "cleaned": lambda t: t[np.arange(len(t)) % 25 > 0],
    "cleaned a little": lambda t: t.drop([50, 60, 150]),
    "corrected": lambda t: t.assign(response=t["response"] ^ (t.index == 7) * (t["change_deg"].nunique() > 2))[::-1],
    "scored": lambda t: t.assign(correct=t["response"] == (t["target"] > 0)),
    "rounded": lambda t: t.assign(change_deg=np.floor(10 * t["change_deg"] + 0.5) / 10),
    "fewer columns": lambda t: t.drop(columns="rt_ms", errors="ignore").assign(change_deg=t["change_deg"].abs()),
    "with other people": lambda t: pd.concat([t[::-1], plain(participant="other", seed=9)]),
}


def read_once(folder, n):
    try:
        trials = load_trials(folder).trials
    except InputError as error:
        assert "first." in str(error) and "second." in str(error)
    else:
        assert len(trials) == n


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("table", [plain(200), timed(plain(200)), two_displays(600, 0)], ids=["plain", "timed", "few"])
def test_a_second_copy(tmp_path, table, copy):
    saved(tmp_path, table, "first.csv")
    saved(tmp_path, COPIES[copy](table), "second.csv")
    read_once(tmp_path, len(table))


def test_a_copy_in_a_workbook(tmp_path):
    table = plain(200).assign(change_deg=lambda t: t["change_deg"] / 1.1)
    saved(tmp_path, table, "first.csv")
    table.to_excel(tmp_path / "second.xlsx", index=False, float_format="%.12g")
    read_once(tmp_path, 200)


def test_copies_that_overlap_in_part(tmp_path):
    table = plain(400)
    saved(tmp_path, table[:300], "first.csv")
    saved(tmp_path, table[200:].assign(checked=1), "second.csv")
    read_once(tmp_path, 400)
    saved(tmp_path, table[150:].sort_values("change_deg"), "second.csv")
    read_once(tmp_path, 400)
    saved(tmp_path, timed(table)[:300], "first.csv")
    saved(tmp_path, timed(table)[200:].sort_values("rt_ms"), "second.csv")
    read_once(tmp_path, 400)


@pytest.mark.parametrize("table", [plain(200), timed(two_displays(200, 0))])
def test_a_copy_sorted_into_the_same_file(tmp_path, table):
    for copies in (2, 3):
        with pytest.raises(InputError, match=r"trials of .* twice"):
            load_trials(saved(tmp_path, pd.concat([table] * copies).sort_index()))


def test_times_show_a_cleaned_copy_in_the_same_file_and_a_copy_under_another_id(tmp_path):
    table = timed(plain(200))
    with pytest.raises(InputError, match=r"trials of .* twice"):
        load_trials(saved(tmp_path, pd.concat([table, table.query("rt_ms < 900").round(1).sort_values("rt_ms")])))
    with pytest.raises(InputError, match="has the very trials of"):
        load_trials([saved(tmp_path, table), saved(tmp_path, table.assign(participant="S1"), "anonymous.csv")])


def test_a_frame_joined_to_itself_is_not_fitted(rat):
    for fit, table in ((modeling.fit, plain(200)), (gemm.fit, gemm.trials_of_log(rat["log"]))):
        with pytest.raises(InputError, match="would count twice"):
            fit(pd.concat([table, table]))


def test_many_sessions_of_two_displays_are_all_kept(tmp_path):
    for person in range(10):
        for block in range(12):
            table = two_displays(40 + 10 * (block % 3), [person, block], f"p{person}")
            saved(tmp_path, table, f"{person}-{block}.csv")
    assert len(load_trials(tmp_path).trials) == 10 * 12 * 50


def test_a_list_of_displays_shown_again_is_kept_with_times_locked_to_frames(tmp_path):
    table, rng = plain(2000), np.random.default_rng(0)
    for day in range(2):
        again = timed(table, day).assign(response=table["response"] ^ (rng.random(2000) < 0.02))
        saved(tmp_path, again.assign(rt_ms=again["rt_ms"] // 33 * 33), f"{day}.csv")
    assert len(load_trials(tmp_path).trials) == 4000


@pytest.fixture(scope="module")
def rat():
    log = gemm.simulate(n_epochs=8)
    choices = gemm.trials_of_log(log).query("outcome != 'invalid'")
    ages = choices[["subject", "distractor_age", "target_age", "bet", "simulated"]].assign(
        correct=choices["outcome"] == "correct"
    )
    groups = ages.groupby(["subject", "distractor_age", "target_age", "simulated"])["correct"]
    counts = pd.DataFrame({"n_trials": groups.size(), "n_errors": groups.size() - groups.sum()}).reset_index()
    return {"log": log, "ages": ages, "counts": counts}


@pytest.mark.parametrize("first", ["log", "ages", "counts"])
@pytest.mark.parametrize("second", ["ages", "counts"])
def test_a_second_copy_of_a_rats_choices(tmp_path, rat, first, second):
    copy = rat[second].sort_values("target_age").assign(checked="yes")
    with pytest.raises(InputError, match=r"first\.csv and .*second\.csv hold the same trials"):
        gemm.read_data([saved(tmp_path, rat[first], "first.csv"), saved(tmp_path, copy, "second.csv")])


@pytest.mark.parametrize("layout", ["ages", "counts"])
def test_a_rats_table_pasted_twice_but_not_its_two_halves(tmp_path, rat, layout):
    table = rat[layout]
    with pytest.raises(InputError, match="twice"):
        gemm.read_data(saved(tmp_path, pd.concat([table, table])))
    halves = [saved(tmp_path, table[start::2], f"{start}.csv") for start in range(2)]
    assert len(gemm.read_data(halves).trials) == len(rat["ages"])
