"""Every format gives the same trials, and no content makes a parser raise anything but InputError."""

import contextlib
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from participants import InputError, load_trials
from participants.formats.delimited import parse_delimited
from participants.formats.eprime import parse_eprime_log
from participants.formats.json_records import parse_json
from participants.formats.query import TableQuery
from tests.format_writers import WRITERS
from tests.helpers import plain, saved

TRIALS = plain(40, "p1", reliabilities=1).filter(["participant", "set_size", "target", "change_deg", "response"])
QUERY = TableQuery(("target", "response"))


@settings(max_examples=6)
@given(
    ids=st.lists(st.sampled_from(["007", "Zoë", "S-1", "1.5", "a&b", "Ærø"]), min_size=1, max_size=3, unique=True),
    row_count=st.integers(8, 60),
    seed=st.integers(0, 1000),
)
def test_load_trials_same_in_every_format(tmp_path_factory, ids, row_count, seed):
    directory = tmp_path_factory.mktemp("formats")
    rng = np.random.default_rng(seed)
    target = rng.integers(0, 3, row_count) * (np.arange(row_count) % 2)
    columns = {"participant": rng.choice(ids, row_count), "set_size": rng.integers(2, 9, row_count), "target": target}
    table = pd.DataFrame(columns).assign(
        change_deg=rng.uniform(-89, 89, row_count).round(2) * (target > 0) + 0.0,
        response=np.where(np.arange(row_count) == 5, np.nan, (target > 0) ^ (rng.random(row_count) < 0.2)),
        rt_ms=rng.integers(300, 2000, row_count),
        delay=rng.choice([0.5, 1.25], row_count),
    )
    expected = table.dropna().sort_values("participant", kind="stable", ignore_index=True)
    for name, write in WRITERS.items():
        trials = load_trials(directory / name, **write(table, directory / name)).trials
        pd.testing.assert_frame_equal(trials[list(table)], expected, check_dtype=False, check_exact=True, obj=name)


def join_fragments(*fragments):
    return st.lists(st.sampled_from(fragments) | st.text(max_size=2), max_size=40).map("".join)


@pytest.mark.parametrize(
    ("parse", "start", "texts"),
    [
        (parse_eprime_log, "", join_fragments("\nLevel: ", "1", "2", "3", "²", "\ntarget: ", "\nResponse:", ":", "\n")),
        (
            parse_json,
            '[{"target":1,"response":',
            join_fragments(*'{}[],:"1\n', '"trials"', '"target"', "null", "1e999"),
        ),
        (parse_delimited, "target,response\n", join_fragments(*',;" \t\n1', "target", "response")),
    ],
)
@settings(max_examples=300)
@given(data=st.data())
def test_parsers_raise_only_input_error(parse, start, texts, data):
    text = start + data.draw(texts).replace("\r", "").replace("\0", "")  # as `read_table` passes it on
    with contextlib.suppress(InputError):
        table = parse(Path("fuzz"), text, QUERY)
        assert {len(cells) for cells in table.cells.values()} == {len(table)}


def test_load_trials_joined_with_other_columns(tmp_path):
    first, second = TRIALS[:20], TRIALS[20:].assign(block=2).iloc[:, ::-1]
    (tmp_path / "joined.csv").write_text(first.to_csv(index=False) + second.to_csv(index=False))
    trials = load_trials(tmp_path).trials
    assert trials["target"].tolist() == TRIALS["target"].tolist()
    assert trials["block"].fillna(0).tolist() == [0] * 20 + [2] * 20


def test_load_trials_long_cells_and_line_breaks(tmp_path):
    table = TRIALS.assign(stimulus="<p>a,b,c,d,e,f,g,h</p>\n<p>,,,,,,,,</p>", gaze="1," * 100_000)
    assert len(load_trials(saved(tmp_path, table)).trials) == 40


def test_load_trials_direction_marks(tmp_path):
    ids = np.resize(["p1", "\u200ep1\u200f", "\u202ap1\u202c"], 40)
    table = TRIALS.assign(participant=ids, set_size="\u200e4")
    assert set(load_trials(saved(tmp_path, table)).trials["participant"]) == {"p1"}


def test_load_trials_empty_files(tmp_path):
    saved(tmp_path, TRIALS)
    for name, content in {
        "a.csv": b"",
        "b.csv": b"\xef\xbb\xbf\r\n",
        "c.csv": b"participant,target,response\n",
    }.items():
        (tmp_path / name).write_bytes(content)
    for paths in (tmp_path, list(tmp_path.iterdir())):
        reading = load_trials(paths)
        assert len(reading.trials) == 40
        assert reading.set_aside[0].startswith("3 files with no rows are passed over")


def test_load_trials_truncated_json(tmp_path):
    text = TRIALS.to_json(orient="records")
    for end in (-1, -20):
        (tmp_path / "data.txt").write_text(text[:end])
        with pytest.raises(InputError, match="damaged JSON"):
            load_trials(tmp_path)


def test_load_trials_json_beside_csv(tmp_path):
    saved(tmp_path, TRIALS)
    TRIALS.to_json(tmp_path / "trials.json", orient="records")
    (tmp_path / "settings.json").write_text(json.dumps({"set_size": 4}))
    assert len(load_trials(tmp_path).trials) == 40
    TRIALS.assign(participant="p2").to_json(tmp_path / "trials.json", orient="records")
    assert len(load_trials(tmp_path).trials) == 80


def test_load_trials_header_of_wrong_width(tmp_path):
    saved(tmp_path, TRIALS, "p1.dat", header=False)
    with pytest.raises(InputError, match="name its 5 columns with --header"):
        load_trials(tmp_path)
    saved(tmp_path, TRIALS.assign(participant="p2", extra=1), "p2.dat", header=False)
    with pytest.raises(InputError, match=r"p2\.dat: its first row has 6 cells, and --header names 5"):
        load_trials(tmp_path, header=list(TRIALS))


def test_load_trials_one_of_several_tables(tmp_path):
    matrix = TRIALS.drop(columns="participant").to_numpy(float)
    savemat(tmp_path / "s.mat", {"participant": "p1", "practice": matrix[:5], "main": matrix})
    with pytest.raises(InputError, match=r"'practice' and 'main' both hold data.*--table"):
        load_trials(tmp_path, header=list(TRIALS)[1:])
    assert len(load_trials(tmp_path, header=list(TRIALS)[1:], table="main").trials) == 40


@pytest.mark.parametrize(("name", "module"), [("table.parquet", "pyarrow.parquet"), ("frame.rds", "rdata")])
def test_load_trials_without_extra(tmp_path, monkeypatch, name, module):
    WRITERS[name](TRIALS, tmp_path / name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"pip install {module.partition('.')[0]}"):
        load_trials(tmp_path)


@pytest.mark.parametrize("name", ["table.parquet", "frame.rds", "matrix.mat", "sheet.xlsx", "sheet.ods"])
def test_load_trials_truncated_binary_file(tmp_path, name):
    path = tmp_path / name
    options = WRITERS[name](TRIALS, path)
    content = path.read_bytes()
    for length in (3, 131, len(content) // 2):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="not a readable"):
            load_trials(path, **options)


def test_load_trials_r_table_with_trailing_spaces(tmp_path):
    WRITERS["r_table.txt"](TRIALS, tmp_path / "a.txt")
    (tmp_path / "a.txt").write_text((tmp_path / "a.txt").read_text().replace("\n", "  \n") + " \n")
    assert load_trials(tmp_path).trials["target"].tolist() == TRIALS["target"].tolist()


def test_load_trials_unreadable_file_among_its_kind(tmp_path):
    TRIALS.to_json(tmp_path / "a.json", orient="records")
    (tmp_path / "b.json").write_text("// booth 2\n" + TRIALS.assign(participant="p2").to_json(orient="records"))
    with pytest.raises(InputError, match=r"b\.json: not JSON"):
        load_trials(tmp_path)


def test_load_trials_space_key_beside_quoted_list(tmp_path):
    table = TRIALS.assign(response=TRIALS["response"].map({1: " ", 0: "k"}), colours='["red", "blue"]')
    trials = load_trials(saved(tmp_path, table), codes={"response": {"space": 1, "k": 0}}).trials
    assert trials["response"].tolist() == TRIALS["response"].tolist()


def test_load_trials_joined_with_other_spelling(tmp_path):
    path = tmp_path / "joined.csv"
    first = TRIALS[:20].to_csv(index=False)
    path.write_text(first + TRIALS[20:].iloc[:, ::-1].rename(columns=str.upper).to_csv(index=False))
    assert load_trials(path).trials["target"].tolist() == TRIALS["target"].tolist()
    path.write_text(first + TRIALS[20:].rename(columns={"response": "resp"}).to_csv(index=False), newline="")
    with pytest.raises(InputError, match="the header in row 22 has no column response"):
        load_trials(path)


def test_load_trials_header_under_comment_with_names(tmp_path):
    numbers = TRIALS.drop(columns="participant")
    np.savetxt(tmp_path / "p1.txt", numbers, header=" ".join(numbers))
    trials = load_trials(tmp_path, header=list(numbers), file_name="{participant}").trials
    assert trials["change_deg"].tolist() == TRIALS["change_deg"].tolist()


def test_load_trials_json_of_participants(tmp_path):
    records = TRIALS.drop(columns="participant").to_dict("records")
    (tmp_path / "a.json").write_text(json.dumps([{"participant": name, "trials": records} for name in "ab"]))
    assert load_trials(tmp_path).trials["participant"].value_counts().tolist() == [40, 40]


def test_load_trials_matlab_workspace(tmp_path):
    vectors = {name: TRIALS[name].to_numpy() for name in ("set_size", "target", "change_deg")}
    variables = vectors | {"key": "".join(TRIALS["response"].map({1: "j", 0: "k"})), "p": {"id": "p1"}, "probed": 2}
    variables["rel"] = np.resize([1, 2, 2], (4, 40))  # items by trials
    options = {"columns": {"participant": "p.id"}, "derive": "response = key == 'j'"}
    savemat(tmp_path / "a.mat", variables)
    trials = load_trials(tmp_path, **options).trials
    assert trials["response"].tolist() == TRIALS["response"].tolist()
    assert "rel4" in trials
    assert "probed" not in trials  # left over from a loop
    savemat(tmp_path / "a.mat", variables | {"change_deg": vectors["change_deg"][:-1]})
    with pytest.raises(InputError, match="change_deg does not have one value a trial"):
        load_trials(tmp_path, **options)


def test_load_trials_matrix_of_other_width(tmp_path):
    numbers = TRIALS.drop(columns="participant")
    savemat(tmp_path / "p1.mat", {"results": numbers.to_numpy(float)})
    savemat(tmp_path / "p2.mat", {"results": numbers.assign(extra=1).to_numpy(float)})
    with pytest.raises(InputError, match=r"(?s)p2\.mat.*5 columns.*--accept incomplete-file"):
        load_trials(tmp_path, header=list(numbers), file_name="{participant}")


def test_load_trials_unquoted_row_names_with_commas(tmp_path):
    TRIALS.to_csv(tmp_path / "a.csv", index_label=False)
    assert load_trials(tmp_path).trials["target"].tolist() == TRIALS["target"].tolist()
    rows = [f"{index},p1,4,1,1,0,5" for index in range(1, 30)]  # 0,5 is one number
    (tmp_path / "a.csv").write_text("\n".join(["trial,participant,set_size,target,response,rt_s", *rows]))
    with pytest.raises(InputError, match="7 cells, where the header has 6"):
        load_trials(tmp_path)
