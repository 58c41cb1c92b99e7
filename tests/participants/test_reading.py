import re
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from participants import InputError, Subset, cell_text, limits, load_trials, read_trials, write_trials
from tests.helpers import plain, saved

PLAIN = plain(participant="Zoë 07")


def test_the_papers_data(shared):
    with pytest.warns(UserWarning, match="S11.*900 trials.*count once"):
        trials = read_trials(shared / "yoo2021")
    sizes = trials.groupby(["participant", "condition"]).size()
    assert len(sizes) == 26
    assert (sizes == 2000).all()
    assert trials.query("participant == 'S14' and condition == 'ellipse'")["n_high"].nunique() == 5
    matlab = read_trials(list((shared / "yoo2021").rglob("*.mat")))
    # The MAT files are in another order, and in whole degrees.
    keys = ["participant", "condition", "n_high", "response"]
    csv, mat = (
        table.assign(size=np.abs((table["change_deg"] + 90) % 180 - 90)).sort_values([*keys, "size"], ignore_index=True)
        for table in (trials, matlab)
    )
    pd.testing.assert_frame_equal(csv[keys], mat[keys])
    assert (csv["size"] - mat["size"]).abs().max() < 1.01


def test_like_rows_are_real_trials(shared):
    assert len(read_trials(shared / "keshvari2013_orientation.csv")) == 18_000


@given(
    style=st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (",", ",")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    order=st.permutations(list(PLAIN.columns)),
    shout=st.booleans(),
    title=st.booleans(),
)
def test_a_file_reads_alike_however_it_is_saved(tmp_path_factory, style, encoding, newline, order, shout, title):
    folder, table = tmp_path_factory.mktemp("é x"), PLAIN[order].assign(remark="fine; really")
    if shout:
        table = table.assign(condition=" LINE ").rename(columns=lambda name: f" {name.upper().replace('_', ' ')} ")
    lines = table.to_csv(index=False, sep=style[0], decimal=style[1]).splitlines()
    lines = ["Pilot, March", ""] * title + lines[:9] + ["", style[0] * 4] + lines[9:]
    (folder / "odd.csv").write_bytes(newline.join(lines).encode(encoding))
    pd.testing.assert_frame_equal(
        read_trials(folder / "odd.csv"), read_trials(saved(folder, PLAIN.assign(remark="fine; really")))
    )


@given(st.text(st.characters(codec="utf-8", categories=("L", "N", "P", "S")), min_size=1, max_size=12))
def test_any_id_survives_writing_and_reading(tmp_path_factory, name):
    path, name = tmp_path_factory.mktemp("ids") / "trials.csv", cell_text.tidy(name)
    write_trials(PLAIN.assign(participant=name), path)
    assert not re.search(r'^"?[=+@-]', path.read_text("utf-8"), re.MULTILINE)
    assert set(read_trials(path)["participant"]) == {name}


@pytest.mark.parametrize("name", ["trials.xlsx", "trials.xlsm"])
def test_a_workbook(tmp_path, name):
    plain().to_excel(tmp_path / name, index=False, startrow=2, startcol=1, engine="openpyxl")
    pd.testing.assert_frame_equal(read_trials(tmp_path), read_trials(saved(tmp_path, plain())))


def with_cell(table, column, value):
    table = table.astype({column: object})
    table.loc[3, column] = value
    return table


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: with_cell(t, "target", "two"), r"row 5, column target: 'two' is not a number"),
        (lambda t: with_cell(t, "target", 5), "row 5, column target.*more than the number of items"),
        (lambda t: with_cell(t, "condition", "lien"), "row 5, column condition.*a slip for line"),
        (lambda t: with_cell(t, "ecc2", 0.7), "row 5, column ecc2.*one to 6 levels"),
        (lambda t: with_cell(t, "ecc2", ""), "row 5, column set_size"),
        (lambda t: with_cell(t, "change_deg", "1,234"), "row 5, column change_deg.*ambiguous"),
        (lambda t: with_cell(t, "participant", "7"), "differ only in"),
        (lambda t: t.assign(change_deg=np.radians(t["change_deg"])), "looks like radians"),
        (lambda t: t.assign(response=t["response"] + 1), "coded 1/2"),
        (lambda t: t.assign(response=t["target"] == 0), "look inverted"),
        (lambda t: t.assign(target=t["target"] - 1), "count from 1"),
        (lambda t: t.assign(target=(t["target"] - 1).clip(0)), "change with no target"),
        (lambda t: t.drop(columns="response"), "no column response"),
        (lambda t: t.filter(regex="^(?!ecc)").assign(set_size=13), "from 1 to 12"),
        (lambda t: t.head(0), "no rows"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, spoil, message):
    saved(tmp_path, spoil(plain()))
    with pytest.raises(InputError, match=f"trials.csv.*{message}"):
        read_trials(tmp_path)


def test_missed_responses_are_counted(tmp_path):
    reading = load_trials(saved(tmp_path, with_cell(plain(), "response", "")))
    assert len(reading.trials) == 59
    assert reading.set_aside == ["007 (line): 1 trial with no response is left out."]


def test_a_folder_with_other_files(tmp_path):
    path = saved(tmp_path, plain())
    shutil.copy(path, tmp_path / "copy of trials.csv")
    (tmp_path / "ages.csv").write_text("participant,age\n007,31\n")
    (tmp_path / "notes.txt").write_text("Booth 2 is cold.")
    (tmp_path / "~$trials.xlsx").write_bytes(b"\0")
    with pytest.warns(UserWarning, match=r"ages\.csv is passed over"):
        assert len(read_trials([tmp_path, path])) == 60
    (tmp_path / "damaged.csv").write_bytes(bytes(500))
    with pytest.raises(InputError, match=r"damaged\.csv"):
        read_trials(tmp_path)


@pytest.mark.parametrize("suffix", [".xls", ".xlsb", ".ods", ".numbers"])
def test_a_workbook_that_cannot_be_read_is_not_passed_over(tmp_path, suffix):
    saved(tmp_path, plain())
    (tmp_path / f"008{suffix}").write_bytes(b"PK")
    with pytest.raises(InputError, match=rf"008\{suffix}.*Save it as"):
        read_trials(tmp_path)


def test_a_copied_run_is_dropped_only_if_its_times_repeat(tmp_path):
    first = plain(300)
    timed = first.assign(rt_ms=np.random.default_rng(0).integers(400, 1500, 300))
    assert len(load_trials(saved(tmp_path, pd.concat([timed, timed[200:]]))).trials) == 300
    with pytest.raises(InputError, match="--accept copies"):
        load_trials(saved(tmp_path, pd.concat([first, first[200:]])))
    assert len(load_trials(tmp_path, accept="copies").trials) == 400
    second = first.assign(response=np.where(first.index % 100 == 50, 1 - first["response"], first["response"]))
    assert len(read_trials(saved(tmp_path, pd.concat([first, second])))) == 600


def test_simulated_and_real_trials_are_never_pooled(tmp_path):
    saved(tmp_path, plain())
    saved(tmp_path, plain(participant="sim").assign(simulated=1), "sim.csv")
    with pytest.raises(InputError, match="never pooled"):
        read_trials(tmp_path)


def test_too_many_rows_are_refused(tmp_path):
    (tmp_path / "huge.csv").write_text("target,response\n" + "0\n" * limits.MAX_ROWS)
    with pytest.raises(InputError, match="the limit"):
        read_trials(tmp_path)


def test_subsets(tmp_path):
    trials = read_trials(saved(tmp_path, plain().assign(rt_ms=np.arange(60) * 10, visit=np.arange(60) // 20 + 1)))
    assert Subset(half=2, visits=[2], max_rt_ms=350).of(trials)["rt_ms"].tolist() == [300, 310, 320, 330, 340, 350]
    with pytest.raises(InputError, match="booth"):
        Subset(booths=["A"]).of(trials)
