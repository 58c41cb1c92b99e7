"""Files as other programs save them, read by options alone."""

import json

import numpy as np
import pandas as pd
import pytest

import modeling
from modeling import gemm
from participants import InputError, Recipe, Subset, load_trials, read_trials
from tests.helpers import all_text, plain, run, saved

TRIALS = plain(80, reliabilities=1).filter(["participant", "set_size", "target", "change_deg", "response"])
SHOWN = ["set_size", "target", "change_deg", "response"]
KEYS = {"response": {"j": 1, "k": 0}}


def assert_read(path, expected=TRIALS, **options):
    trials = load_trials(path, **options).trials
    assert trials[["participant", *SHOWN]].to_numpy().tolist() == expected[["participant", *SHOWN]].to_numpy().tolist()
    return trials


def theirs(**names):
    return TRIALS.assign(response=TRIALS["response"].map({1: "j", 0: "k"})).rename(columns=names)


def test_psychopy(tmp_path):
    main = theirs(response="key_resp.keys", change_deg="ori_change", set_size="setSize").drop(columns="participant")
    main = main.assign(**{"trials.thisN": range(80), "key_resp.rt": np.linspace(0.4, 1.3, 80)})
    main.loc[5, "key_resp.keys"], main.loc[6, "key_resp.keys"] = "None", main.loc[6, "key_resp.keys"].upper()
    practice = main.head(4).drop(columns="trials.thisN").assign(**{"key_resp.rt": 2.0})
    table = pd.concat([pd.DataFrame({"intro.keys": ["space"]}), practice, main]).assign(date="2026-03-01_10h15.02.123")
    (tmp_path / "007_wm_2026-03-01.csv").write_text(table.to_csv(index=False).replace("\n", ",\n"), "utf-8-sig")
    columns = {"response": "key_resp.keys", "change_deg": "ori_change", "set_size": "setSize", "rt_s": "key_resp.rt"}
    trials = assert_read(
        tmp_path,
        TRIALS.drop(index=5),
        columns=columns,
        codes=KEYS,
        where="trials.thisN >= 0",
        file_name="{participant}_*",
    )
    assert trials["rt_ms"].iloc[0] == 400


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_jspsych(tmp_path, suffix):
    rows = [{"task": "welcome", "stimulus": '<p class="a">Hi,\nthere</p>', "response": "j", "rt": 900}]
    for row in theirs(participant="subject", target="change").to_dict("records"):
        rows += [
            {"task": "fixation", "response": None, "rt": None},
            row | {"task": "test", "change": row["change"] > 0},
        ]
    path = tmp_path / f"data.{suffix}"
    path.write_text(
        json.dumps(rows) if suffix == "json" else pd.DataFrame(rows).to_csv(index=False, quoting=1, na_rep="null")
    )
    flagged = TRIALS.assign(target=1 * (TRIALS["target"] > 0))
    assert_read(
        tmp_path, flagged, columns={"participant": "subject", "target": "change"}, codes=KEYS, where="task == 'TEST'"
    )


EPRIME = {"columns": {"participant": "Subject", "response": "Probe.RESP"}, "codes": KEYS}


def test_an_export_from_e_dataaid(tmp_path):
    table = theirs(participant="Subject", response="Probe.RESP").assign(**{"Running[Block]": "Main"})
    text = pd.concat([table.head(3).assign(**{"Running[Block]": "Practice"}), table]).to_csv(index=False, sep="\t")
    (tmp_path / "all.txt").write_text("C:\\wm\\all.emrg3\n" + text, "utf-16")
    assert_read(tmp_path, where="`Running[Block]` != 'practice'", **EPRIME)


def test_an_e_prime_log(tmp_path):
    def frame(level, values):
        lines = [
            f"Level: {level}",
            "*** LogFrame Start ***",
            *(f"{k}: {v}" for k, v in values.items()),
            "*** LogFrame End ***",
        ]
        return ["\t" * (level - 1) + line for line in lines]

    lines = [
        "*** Header Start ***",
        "LevelName: Session",
        "Subject: 007",
        "SessionTime: 10:15:00",
        "*** Header End ***",
    ]
    rows = theirs(response="Probe.RESP").drop(columns="participant").assign(Procedure="TrialProc").to_dict("records")
    for name, own in (("Practice", rows[:3]), ("Main", rows[:40]), ("Main", rows[40:])):
        lines += [line for row in own for line in frame(3, row)] + frame(2, {"Procedure": name})
    (tmp_path / "wm-7-1.txt").write_text("\r\n".join(lines + frame(1, {"Subject": "007"})), "utf-16")
    assert_read(tmp_path, where="Procedure.level2 == 'main'", **EPRIME)


@pytest.mark.parametrize(("separator", "first"), [(",", '"",'), (";", '"";'), (" ", ""), ("\t", "")])
def test_r(tmp_path, separator, first):
    rows = [
        separator.join(
            [
                f'"{n + 1}"',
                '"007"',
                str(size),
                str(target),
                str(change).replace(".", ",."[separator != ";"]),
                ("FALSE", "TRUE")[said],
            ]
        )
        for n, (_, size, target, change, said) in enumerate(TRIALS.itertuples(index=False))
    ]
    (tmp_path / "d.txt").write_text("\n".join([first + separator.join(f'"{name}"' for name in TRIALS), *rows, ""]))
    assert_read(tmp_path / "d.txt")


def test_a_change_or_a_target_that_is_drawn_on_every_trial(tmp_path):
    flagged = TRIALS.assign(target=1 * (TRIALS["target"] > 0))
    assert_read(saved(tmp_path, flagged.replace({"change_deg": {0: 33}})), flagged)
    assert_read(saved(tmp_path, TRIALS.replace({"target": {0: 2}})))
    only_change = TRIALS.drop(columns="target").rename(columns={"change_deg": "delta"})
    assert_read(saved(tmp_path, only_change), flagged, columns={"target": "delta", "change_deg": "delta"})
    some = {"columns": {"target": "delta", "change_deg": "delta"}, "where": "delta < 50"}
    assert_read(saved(tmp_path, only_change), flagged.query("change_deg < 50"), **some)


@pytest.mark.parametrize("layout", ["outcomes", "n_yes", "row_count"])
def test_counts_fit_as_their_trials_do(tmp_path, layout):
    trials = plain(900, reliabilities=1, set_sizes=[2, 4]).filter(["participant", *SHOWN])
    trials = trials.assign(target=1 * (trials["target"] > 0), change_deg=40 * (trials["target"] > 0))
    cells = trials.groupby(["participant", *SHOWN[:3]])["response"].agg(n_trials="size", n_yes="sum").reset_index()
    changed, same = cells[cells["target"] == 1], cells[cells["target"] == 0]
    table = {
        "n_yes": cells,
        "row_count": trials.value_counts().rename("row_count").reset_index(),
        "outcomes": changed[["participant", "set_size", "change_deg"]].assign(
            hits=changed["n_yes"],
            misses=changed["n_trials"] - changed["n_yes"],
            false_alarms=same["n_yes"].to_numpy(),
            correct_rejections=(same["n_trials"] - same["n_yes"]).to_numpy(),
        ),
    }[layout]
    counted = read_trials(saved(tmp_path, table))
    first, second = (modeling.fit(own, "FSM").iloc[0] for own in (counted, trials))
    assert (first["trials_hash"], first["nll"]) == (second["trials_hash"], pytest.approx(second["nll"]))
    with pytest.raises(InputError, match="no halves"):
        Subset(half=1).of(counted)


def test_rouders_file_says_what_it_needs_and_is_then_read(shared, tmp_path):
    said = run("modeling", "check", shared / "rouder2008.csv", succeeds=False)
    assert "sub, blk, trl, prch, N, ischange, resp, RT" in said
    options = [word for line in said.splitlines() if line.startswith("  --column") for word in line.split()[:2]]
    said = run(
        "modeling", "check", shared / "rouder2008.csv", *options, "--set", "probed=1", "--save", tmp_path / "lab.toml"
    )
    assert "all-or-none changes; set sizes 2, 5, 8; one reliability; a single probe" in said
    assert "pooled over prch (3 values)" in said
    trials, file = (
        load_trials(shared / "rouder2008.csv", recipe=tmp_path / "lab.toml").trials,
        pd.read_csv(shared / "rouder2008.csv"),
    )
    assert (
        trials.groupby(trials["participant"].astype(int))["response"].sum().tolist()
        == file.groupby("sub")["resp"].sum().tolist()
    )


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("block != 'Practice'", lambda t: t["block"] != "practice"),
        ("block > 1 | block == ''", lambda t: t["block"].isin(["2", ""])),
        ("block in (1, 'practice') and not target", lambda t: t["block"].isin(["1", "practice"]) & (t["target"] == 0)),
        (
            "10 < abs(Change_Deg) <= 80 & target % 2 == 1 || target == 0",
            lambda t: (t["change_deg"].abs().between(10, 80) & (t["target"] % 2 == 1)) | (t["target"] == 0),
        ),
        ("block\xa0==\xa0'practice'", lambda t: t["block"] == "practice"),
        ("block == “practice”", lambda t: t["block"] == "practice"),
    ],
)
def test_where(tmp_path, where, expected):
    table = TRIALS.assign(block=np.resize(["practice", "1", "2", ""], 80))
    assert_read(saved(tmp_path, table), table[expected(table)], where=where)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "open('made', 'w')"}, "cannot be used"),
        ({"where": "__import__('os').mkdir('made')"}, "cannot be used"),
        ({"where": "target.tofile('made')"}, "cannot be used"),
        ({"where": "9**9**9 > target"}, "cannot be used"),
        ({"where": "[x for x in target]"}, "no column"),
        ({"where": "target = 1"}, "out of place"),
        ({"where": "block != practice"}, "no column practice.*quotes"),
        ({"where": "block > 1"}, "holds text"),
        ({"where": "target > 99"}, "No row meets"),
        ({"columns": {"response": "key"}}, "no column key. It has participant"),
        ({"columns": {"change_dg": "block"}}, "Is it change_deg"),
        ({"columns": {"response": "block"}}, "column block .as response.*--code response:main="),
        ({"columns": {"condition": "target"}}, "those with a change and those without"),
        ({"file_name": "sub-{participant}"}, "does not fit the pattern"),
        ({"constants": {"probed": 5}}, "column probed: '5' is not an item"),
        ({"constants": {"probed": 2}}, "is not the probed item"),
    ],
)
def test_options_that_cannot_be_meant(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        load_trials(saved(tmp_path, TRIALS.assign(block="main")), **options)
    assert not (tmp_path / "made").exists()


def test_a_recipe_survives_its_file(tmp_path):
    recipe = Recipe(
        {"response": "a.b"},
        "{participant}_*",
        {"period_deg": 360},
        {"response": {",": 1, '"': 0}},
        "a != 'b'",
        [],
        ["c"],
    )
    recipe.save(tmp_path / "lab.toml")
    assert Recipe.of(tmp_path / "lab.toml") == recipe
    (tmp_path / "late.toml").write_text('[columns]\nresponse = "key"\nwhere = "block > 1"')
    with pytest.raises(InputError, match="where must stand above"):
        Recipe.of(tmp_path / "late.toml")


def test_only_columns_that_plainly_split_trials_are_called_pooled(tmp_path):
    extra = {
        "delay": np.resize([1, 2], 80),
        "trial": range(80),
        "age": 30,
        "key": TRIALS["response"].map({0: "k", 1: "j"}),
    }
    table = TRIALS.assign(
        **extra, correct=TRIALS["response"] == (TRIALS["target"] > 0), delay_ms=1000 * extra["delay"], file="x"
    )
    reading = load_trials(saved(tmp_path, table))
    assert reading.splitting == {"delay": 2}
    assert reading.pooling_notes(["delay"]) == []
    assert reading.trials["file"].eq("x").all()
    assert set(load_trials(saved(tmp_path, TRIALS.assign(cue=["None", "1"] * 40))).trials["cue"]) == {"None", "1"}


def test_other_columns_reach_the_results_unless_they_look_personal(tmp_path):
    people = [
        plain(60, f"p{n}", n).assign(
            group="ab"[n % 2],
            age=20 + n,
            contact=f"x{n}@lab.example",
            who=f"Secret{n}",
            image="C:/Secret/a.png",
            number=447700900000 + n,
        )
        for n in range(4)
    ]
    path, out = saved(tmp_path, pd.concat([*people, people[0].assign(participant="Secretly")])), tmp_path / "r"
    said = run("modeling", "fit", path, "--out", out, "--models", "FSM", "--where", "participant != 'Secretly'")
    assert "not stored: contact, who, image, number" in said
    assert modeling.load_results(out).fits[["group", "age"]].to_numpy().tolist() == [
        ["a", 20],
        ["b", 21],
        ["a", 22],
        ["b", 23],
    ]
    assert not [secret for secret in ("Secret", "lab.example", "4477009") if secret in all_text(out)]


def test_signatures_of_two_tasks(cases, tmp_path):
    pooled = modeling.write_signatures(cases / "two_tasks.csv", tmp_path / "pooled")
    assert "add --by task" in pooled.findings[-1]
    apart = modeling.write_signatures(cases / "two_tasks.csv", tmp_path / "apart", by="task")
    points = pd.read_csv(tmp_path / "apart" / "tables" / "signatures.csv").query("signature == 'calibration'")
    assert points.groupby("task")["y"].unique().map(list).to_dict() == {"easy": [0.9], "hard": [0.6]}
    assert "pooled" not in " ".join(apart.findings)


def test_a_rats_log_keeps_its_ages_under_where_and_by(tmp_path):
    log = gemm.simulate(n_epochs=4).rename(columns={"subject": "rat"}).drop(columns="trial", errors="ignore")
    path = saved(tmp_path, log.assign(light=np.resize(["on", "off"], len(log))))
    whole, part = (
        gemm.read_data(path, columns={"subject": "rat"}, where=where).trials for where in ("", "light == 'on'")
    )
    assert 0 < len(part) < len(whole)
    assert part["target_age"].tolist() == whole.set_index("row").loc[part["row"], "target_age"].tolist()
    run(
        "modeling",
        "gemm",
        "fit",
        path,
        "--out",
        tmp_path / "r",
        "--column",
        "subject=rat",
        "--by",
        "light",
        "--models",
        "gemm",
    )
    assert len(gemm.load_results(tmp_path / "r" / "light=on").trials) == len(part)
