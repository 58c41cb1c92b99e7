"""Files that could be misread in silence, and ordinary ones that must not be refused."""

import io
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

import modeling
from participants import InputError, load_trials, read_trials
from tests.helpers import plain, run, saved


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("quotes", [{19: '"ok'}, {19: '"ok', 20: 'ok"'}, {19: '"', 30: '"'}, {19: '"a', 38: '"b'}])
@pytest.mark.parametrize("place", [0, 3, None])
def test_a_stray_quote_is_named(tmp_path, separator, quotes, place):
    table = plain(40)
    table.insert(table.shape[1] if place is None else place, "typed", [f"<{row}>" for row in range(40)])
    text = re.sub(r"<(\d+)>", lambda row: quotes.get(int(row[1]), "ok"), table.to_csv(index=False, sep=separator))
    (tmp_path / "trials.csv").write_text(text, newline="")
    with pytest.raises(InputError, match="row 21: a quote"):
        read_trials(tmp_path)


def test_a_stray_quote_in_a_long_file_or_in_its_title(tmp_path):
    text = plain(5000).assign(typed="ok").to_csv(index=False)
    for spoilt, row in ((text.replace(",ok", ',"ok', 1), 2), (f'"Pilot\n{text}', 1)):
        (tmp_path / "trials.csv").write_text(spoilt, newline="")
        with pytest.raises(InputError, match=f"row {row}: a quote"):
            read_trials(tmp_path)


def test_a_cell_may_hold_lines_of_prose(tmp_path):
    assert len(read_trials(saved(tmp_path, plain().assign(typed='Well, "yes", I think.\n\nOr no, then.')))) == 60


def test_a_flag_for_a_target(tmp_path):
    path = saved(tmp_path, plain(200).assign(target=lambda t: t["target"].clip(upper=1)))
    with pytest.raises(InputError, match=r"looks like a flag.*--set target_first=1"):
        read_trials(path)
    trials = read_trials(path, constants={"target_first": 1})
    assert (trials["target_high"] == ((trials["target"] == 1) & (trials["ecc1"] == 0.9))).all()
    assert modeling.fit(trials, "FSM")["nll"].notna().all()


def test_a_flag_does_no_harm_where_the_items_are_alike(tmp_path):
    table = plain(200, reliabilities=1)
    fits = [
        modeling.fit(read_trials(saved(tmp_path, t)), "FSM") for t in (table, table.assign(target=table["target"] > 0))
    ]
    pd.testing.assert_frame_equal(*fits)


@pytest.mark.parametrize("seed", range(5))
def test_a_wheel_needs_its_period_and_then_fits_as_half_the_angle_does(tmp_path, seed):
    table = plain(300, seed=seed)
    path = saved(tmp_path, table.assign(change_deg=2 * table["change_deg"]))
    with pytest.raises(InputError, match="--set period_deg=360"):
        read_trials(path)
    wheel = read_trials(path, constants={"period_deg": 360})
    assert modeling.fit(wheel, "FSM")["nll"][0] == pytest.approx(modeling.fit(table, "FSM")["nll"][0])
    assert modeling.plots.plot_change_curve(wheel).get_xticks()[-1] == 180


def test_orientations_up_to_180_are_told_from_a_wheel_by_their_responses(tmp_path):
    table = plain(1000)
    trials = read_trials(saved(tmp_path, table.assign(change_deg=table["change_deg"] % 180)))
    assert set(trials["period_deg"]) == {180}
    assert modeling.fit(trials[:40], "FSM")["nll"][0] == pytest.approx(modeling.fit(table[:40], "FSM")["nll"][0])


@pytest.mark.parametrize(
    ("table", "constants", "message"),
    [
        (plain().assign(period_deg=90), {}, "is not 180 .orientation. or 360"),
        (plain().assign(period_deg=[180, 360] * 30), {}, "two periods"),
        (plain().assign(period_deg=180), {"period_deg": 360}, "is not the 360 that was set"),
        (plain(), {"period": 360}, "Is it period_deg"),
    ],
)
def test_a_period_that_cannot_be(tmp_path, table, constants, message):
    with pytest.raises(InputError, match=message):
        read_trials(saved(tmp_path, table), constants=constants)


def test_seconds_under_rt_ms_even_in_one_file_of_several(tmp_path):
    saved(tmp_path, plain(300).assign(rt_ms=800), "a.csv")
    saved(tmp_path, plain(seed=1).assign(rt_ms=0.7), "b.csv")
    with pytest.raises(InputError, match=r"b\.csv.*rt_ms looks like seconds"):
        read_trials(tmp_path)
    saved(tmp_path, plain(seed=1).assign(rt_s=0.7), "b.csv")
    assert set(read_trials(tmp_path)["rt_ms"]) == {700, 800}


def test_one_inverted_file_among_good_ones_is_the_one_named(tmp_path):
    for day in range(4):
        table = plain(300, seed=day)
        saved(tmp_path, table.assign(response=table["response"] ^ (day == 2)), f"day{day}.csv")
    with pytest.raises(InputError, match=r"^[^,]*day2\.csv, column response.*inverted"):
        read_trials(tmp_path)


def ratings_file(folder, scale, codes):
    ratings = np.r_[np.resize(scale, 300), np.resize(codes, 30 * bool(codes))]
    return saved(folder, pd.DataFrame({"ease": 1, "correct": np.resize([0, 1], len(ratings)), "rating": ratings}))


@pytest.mark.parametrize(
    ("scale", "codes"),
    [
        (range(1, 5), [9]),
        (range(1, 5), [-1]),
        (range(1, 8), [9]),
        (range(1, 5), [8, 9]),
        (range(1, 5), [-9, 9]),
        ([1, 2], [9]),
        (range(101), [-999]),
        (range(101), [999]),
        (range(101), [-1, -9]),
        ([*range(0, 100, 3), 100], [255]),
        (range(50, 101, 10), [0]),
        (np.random.default_rng(0).random(300), [-1]),
        (np.random.default_rng(0).uniform(0, 100, 300), [999]),
    ],
)
def test_a_code_for_no_rating_is_asked_about(tmp_path, scale, codes):
    names = (ratings_file(tmp_path, scale, codes), "ease", "correct", "rating")
    with pytest.raises(InputError, match=r"row 302.*may be a code for no rating"):
        modeling.read_confidence(*names)
    assert modeling.read_confidence(*names, missing=codes)["confidence"].count() == 300
    assert modeling.read_confidence(*names, missing=[])["confidence"].count() == 330


@pytest.mark.parametrize(
    "scale",
    [
        range(4),
        range(-3, 4),
        [-1, 0, 1],
        [-2, -1, 1, 2],
        [1, 2, 4],
        [1, 2, 5, 10],
        [5, 10, 15, 30],
        [1, 2, 10],
        [1, 3, 4, 5, 6, 7],
        range(0, 101, 25),
        range(101),
    ],
)
def test_an_ordinary_scale_is_not(tmp_path, scale):
    ratings = modeling.read_confidence(ratings_file(tmp_path, scale, []), "ease", "correct", "rating")["confidence"]
    assert set(ratings) == set(scale)


def test_a_code_among_the_ratings_of_trials(tmp_path):
    path = saved(tmp_path, plain().assign(confidence=np.resize([1, 2, 3, 4, 9], 60)))
    with pytest.raises(InputError, match="may be a code"):
        read_trials(path)
    assert read_trials(path, missing=[9])["confidence"].count() == 48


def test_ratings_in_a_mat_file(tmp_path):
    savemat(tmp_path / "ratings.mat", {"confidence": [1, 2]})
    with pytest.raises(InputError, match=r"no column discriminability, correct\. It has confidence"):
        modeling.write_signatures(tmp_path / "ratings.mat", tmp_path / "out")


def test_rounding_residue_is_no_change_and_no_level(tmp_path):
    table = plain()
    doubled = np.radians(2 * table[["change_deg"]].to_numpy()) * (table[["target"]].to_numpy() == np.arange(1, 5))
    data = {"Delta": doubled + 5e-17, "rel": table.filter(like="ecc").to_numpy(), "resp": table["response"].to_numpy()}
    savemat(mat := tmp_path / "007_Line_simple.mat", {"data": data})
    csv = saved(tmp_path, table.assign(change_deg=table["change_deg"] + 1e-14, ecc1=table["ecc1"] + 1e-16 * 3))
    for path in (mat, csv):
        pd.testing.assert_frame_equal(read_trials(path)[table.columns], table, check_dtype=False)
        assert read_trials(path)["n_high"].tolist() == (table.filter(like="ecc") > 0.8).sum(axis=1).tolist()


def test_rows_that_are_not_trials(tmp_path):
    pages = pd.DataFrame({"participant": "007", "response": ["space", None], "set_size": [None, 4]})
    reading = load_trials(saved(tmp_path, pd.concat([pages[:1], plain(), pages[1:]])))
    pd.testing.assert_frame_equal(reading.trials, read_trials(saved(tmp_path, plain(), "clean.csv")))
    assert reading.set_aside[0].startswith("2 rows that hold no trial are left out, from row 2 of")
    with pytest.raises(InputError, match="row 2, column"):  # an answer shows that something was asked
        read_trials(saved(tmp_path, pd.concat([pages[:1].assign(response=1), plain()])))


def test_no_change_trials_that_were_left_empty_are_not_dropped(tmp_path):
    table = plain().astype(object)
    table.loc[table["target"] == 0, ["target", "change_deg", "response"]] = None
    with pytest.raises(InputError, match="column target: an empty cell"):
        read_trials(saved(tmp_path, table))


def test_one_sitting_in_radians_but_not_one_of_small_changes(tmp_path):
    saved(tmp_path, plain(200), "a.csv")
    other = plain(100, seed=1)
    saved(tmp_path, other.assign(change_deg=5 * np.sign(other["change_deg"])), "b.csv")
    assert len(read_trials(tmp_path)) == 300
    saved(tmp_path, other.assign(change_deg=np.radians(other["change_deg"])), "b.csv")
    with pytest.raises(InputError, match=r"b\.csv.*radians"):
        read_trials(tmp_path)


def test_a_mat_file_of_version_7_3(tmp_path):
    saved(tmp_path, plain())
    (other := tmp_path / "gamma_table.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400))
    reading = load_trials(tmp_path)
    assert (len(reading.trials), len(reading.other_tables)) == (60, 1)
    other.rename(tmp_path / "S02_Line_simple.mat")
    with pytest.raises(InputError, match=r"version 7\.3.*-v7"):
        read_trials(tmp_path)


def rewritten(folder, table, *replacements):
    table.to_excel(original := io.BytesIO(), index=False, engine="openpyxl")
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(path := folder / "trials.xlsx", "w") as target:
        for name in source.namelist():
            text = source.read(name).decode()
            for old, new in replacements:
                text = text.replace(old, new)
            target.writestr(name, text)
    return path


STRICT = [
    ("http://schemas.openxmlformats.org/spreadsheetml/2006/main", "http://purl.oclc.org/ooxml/spreadsheetml/main"),
    (
        "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
        "http://purl.oclc.org/ooxml/officeDocument/relationships",
    ),
]


@pytest.mark.parametrize("replacements", [STRICT, [('<family val="2"', '<family val="34"')]], ids=["strict", "styles"])
def test_workbooks_of_other_programs(tmp_path, replacements):
    path = rewritten(tmp_path, plain(), *replacements)
    assert replacements[0][1] in zipfile.ZipFile(path).read("xl/styles.xml").decode()
    pd.testing.assert_frame_equal(read_trials(tmp_path), read_trials(saved(tmp_path, plain())))


def test_a_workbook_keeps_leading_zeros_and_an_error_is_no_value(tmp_path):
    workbook = openpyxl.load_workbook(path := rewritten(tmp_path, plain(participant=7)))
    for cell in workbook.active["A"]:
        cell.number_format = "000"
    workbook.save(path)
    assert set(read_trials(path)["participant"]) == {"007"}
    workbook.active.cell(5, list(plain().columns).index("response") + 1, "#VALUE!")
    workbook.save(path)
    assert load_trials(path).set_aside == ["007 (line): 1 trial with no response is left out."]


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_bytes_that_are_not_text(tmp_path, mark):
    (tmp_path / "notes.txt").write_bytes(b"\x81\x8d in another script")
    path = saved(tmp_path, plain())
    assert len(read_trials(tmp_path)) == 60
    path.write_bytes(mark + path.read_bytes().replace(b"\n007", b"\nZo\x81", 1))
    with pytest.raises(InputError, match=r"trials\.csv, line 2: not text"):
        read_trials(tmp_path)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("stray_quote.csv", "row 21"),
        ("saved_twice", r"trials_scored\.csv.*trials\.csv"),
        ("target_as_flag.csv", "looks like a flag"),
        ("colour_wheel.csv", "period is needed"),
        ("rt_in_seconds.csv", "rt_ms looks like seconds"),
    ],
)
def test_the_reference_cases_that_are_refused(cases, name, message):
    with pytest.raises(InputError, match=message):
        read_trials(cases / name)


def test_the_reference_cases_that_are_read(cases, tmp_path):
    assert len(read_trials(cases / "S01_Ellipse_simple.mat")) == 200
    reading = load_trials(cases / "instruction_row.csv")
    assert (len(reading.trials), len(reading.set_aside)) == (40, 1)
    run("modeling", "fit", cases / "colour_wheel.csv", "--out", tmp_path, "--models", "FFO", "--set", "period_deg=360")
    assert modeling.load_results(tmp_path).fits["nll"][0] == pytest.approx(32.51, abs=0.01)
    assert "may be a code" in run(
        "modeling", "signatures", cases / "missing_code.csv", "--out", tmp_path, succeeds=False
    )
