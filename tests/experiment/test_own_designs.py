"""A lab's own conditions and factors, from the settings to the fits."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import modeling
from experiment.tasks.change import autopilot
from modeling.checks.planning import designs_of
from modeling.report.methods import procedure
from participants import InputError, load_trials, read_settings, read_trials
from participants.study.enrolment import enrol
from participants.study.person import load_person
from stimuli import Settings
from stimuli.change.schedule import cells_of_block
from stimuli.schedule import Part, balanced_orders
from tests.helpers import Crash, ModelStandIn, StandIn, bids_errors, make_study, run, visit

ONE = {"conditions": ["ellipse"]}
FIXED = {"method": "fixed"}


def main_trials(study, participant="1"):
    runs = [own for own in load_person(study, participant).runs if own.part.task == "main"]
    return pd.concat((pd.read_csv(own.path, sep="\t") for own in runs), ignore_index=True)


@pytest.mark.long
def test_two_delays_three_reliabilities_and_a_single_probe_give_back_the_autopilots_delay_effect(tmp_path):
    study = make_study(
        tmp_path / "study",
        study=ONE,
        design={"probe": "single"},
        timing={"delay_ms": [500, 4000]},
        stimuli={"reliabilities": 3},
        threshold=FIXED,
        main={"trials": 1500, "block_trials": 150},
    )
    for name in "1234":
        visit(study, name, ModelStandIn(study.settings()), autopilot=True)
    assert bids_errors(study.root) == []
    trials = read_trials(study.root)
    assert (set(trials["ecc1"]), trials["delay_ms"].value_counts().tolist()) == ({0.65, 0.775, 0.9}, [3000, 3000])
    run("modeling", "fit", study.root, "--out", tmp_path / "fits", "--models", "VVO", "--vary", "j_* ~ log(delay_ms)")
    slopes = modeling.read_fits(tmp_path / "fits").filter(like=":log(delay_ms)")
    print("median slope:", slopes.stack().median())
    assert slopes.shape == (4, 3)
    assert slopes.stack().median() == pytest.approx(autopilot.DELAY_POWER, abs=0.15)


@pytest.mark.parametrize("n", range(1, 9))
def test_orders_balance_places_and_neighbours(n):
    orders = balanced_orders(n)
    places, pairs = Counter(own for order in orders for own in enumerate(order)), Counter()
    for order in orders:
        pairs.update(pairwise(order))
    assert (len(places), len(set(places.values()))) == (n * n, 1)
    assert (len(pairs), len(set(pairs.values()))) == (n * (n - 1), min(n - 1, 1))


def test_factors_are_balanced_and_blocked_ones_hold_through_a_block():
    settings = Settings(
        design={"blocked": ["delay_ms"], "probe": ["whole", "single"], "reliability_of": "display"},
        timing={"delay_ms": [500, 1000, 2000]},
        stimuli={"set_sizes": [2, 4]},
        main={"trials": 1200, "block_trials": 67},
    )
    part = Part("main", "line")
    blocks = [cells_of_block(settings, part, "a", 0, block) for block in range(len(part.blocks(settings)))]
    assert [place for block in blocks for place in block] == list(range(1, 1201))
    assert list(Counter(cell for block in blocks for cell in block.values()).values()) == [50] * 24
    delays = [{cell.delay_ms for cell in block.values()} for block in blocks]
    assert all(len(own) == 1 for own in delays)
    assert len({tuple(map(min, delays[start : start + 3])) for start in range(0, 18, 3)}) == 6
    assert all(np.ptp(list(Counter(block.values()).values())) <= 1 for block in blocks)
    assert blocks[0] != cells_of_block(settings, part, "b", 0, 0)


def test_conditions_keys_and_blocks_are_counterbalanced_across_people(tmp_path):
    study = make_study(
        tmp_path,
        study={"conditions": ["a", "b", "c"]},
        condition={name: {} for name in "abc"},
        design={"change_rate": [0.3, 0.7], "blocked": ["change_rate"]},
        keys={"counterbalance": True},
    )
    people = [enrol(study, str(number)) for number in range(1, 25)]
    assert len({(tuple(person.order), person.keys_swapped, person.rotation) for person in people}) == 24
    assert len({person.order[0] for person in people[:3]}) == 3
    assert sum(person.keys_swapped for person in people[:6]) == sum(person.rotation for person in people[:6]) == 3


def test_named_conditions_share_a_threshold_and_reach_the_fits_and_the_methods(tmp_path):
    study = make_study(
        tmp_path / "study",
        study={"conditions": ["short", "long", "lines"]},
        condition={"short": {"delay_ms": 500}, "long": {"delay_ms": 3000}, "lines": {"second_display": "line"}},
        main={"trials": 80, "block_trials": 40},
    )
    with pytest.raises(Crash):
        visit(study, "1", StandIn(study.settings(), crash_at=70), first_condition="long")
    person = visit(study, "1").person
    assert [str(own.part) for own in person.runs if own.part.task == "threshold"] == [
        "short threshold",
        "lines threshold",
    ]
    assert person.low_eccentricity("long") == person.low_eccentricity("short")
    fits = modeling.fit_to_folder(load_trials(study.root), tmp_path / "fits", models="FFM").fits
    assert fits.set_index("condition")["second_display"].to_dict() == {
        "short": "same",
        "long": "same",
        "lines": "fixed",
    }
    page = modeling.write_report(tmp_path / "fits", tmp_path / "report", intervals="none").read_text("utf-8")
    assert "the delay 500.0 ms (SD 0.0) or 1000.0 ms (SD 0.0) or 3000.0 ms (SD 0.0) and the second" in page
    assert "In the Long condition, the delay was 3000 ms." in page
    assert "varying" not in page


def test_a_blocks_trials_are_as_its_page_says(tmp_path):
    study = make_study(
        tmp_path,
        study=ONE,
        design={
            "change_rate": [0.2, 0.8],
            "probe": ["whole", "single"],
            "blocked": ["change_rate", "probe", "reliability"],
        },
        threshold=FIXED,
        main={"trials": 800, "block_trials": 100},
    )
    visit(study, "1", seen := ModelStandIn(study.settings()), autopilot=True)
    trials, pages = main_trials(study), [page for page in seen.pages if page.startswith("A shape turns")]
    assert len(pages) == 8
    for page, (_, block) in zip(pages, trials.groupby("block"), strict=True):
        assert (block["target"] > 0).mean() == pytest.approx(0.2 if "20%" in page else 0.8, abs=0.13)
        assert set(block["probed"].notna()) == {"only one shape" in page}
        assert block.filter(regex=r"^ecc\d").stack().nunique() == 1
    probed = trials.query("probed > 0")
    assert (probed["target"].isin([0]) | (probed["target"] == probed["probed"])).all()
    assert set(probed.query("target == 0")["probed"]) == {1, 2, 3, 4}
    (described,) = load_trials(study.root).studies
    assert "a change was 0.2 or 0.8, varying between blocks; the probe was single or whole" in procedure(described)
    assert not any(cue for *_, cue in seen.shown)
    assert len(modeling.fit(read_trials(study.root), "FFM", by=["probe", "change_rate"])) == 4


def test_instructions_follow_the_design(tmp_path):
    def said(name, **sections):
        study = make_study(tmp_path / name, study=ONE, threshold=FIXED, **sections)
        visit(study, "1", seen := StandIn(study.settings()))
        return "\n".join(seen.pages), [(trial.cell.change_rate, cue) for _, trial, _, cue in seen.shown]

    claims = ("about 50%", "about 30%", "chance that", "only one shape. No", "Sometimes", "number of shapes", "timing")
    for name, (sections, true) in enumerate(
        [
            ({}, [0]),
            ({"design": {"change_rate": 0.3, "probe": "single"}, "practice": {"trials": 0}}, [1, 3]),
            ({"design": {"probe": ["whole", "single"]}, "stimuli": {"set_sizes": [2, 4]}}, [0, 4, 5]),
            ({"design": {"change_rate": [0.3, 0.6]}, "timing": {"first_display_ms": [100, 500]}}, [0, 2, 6]),
        ]
    ):
        text, cues = said(str(name), **sections)
        assert [number for number, claim in enumerate(claims) if claim in text] == true
    assert set(cues) == {(0.5, ""), (0.3, "30%"), (0.6, "60%")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[study]\nconditions = ['elipse']", r"needs a table \[condition.elipse\]"),
        ("[condition.long]\ndelay_ms = 3000", "not in study.conditions"),
        ("[study]\nconditions = ['a']\n[condition.a]\ndelay = 5", r"Did you mean condition\.a\.delay_ms"),
        ("[study]\nconditions = ['a']\n[condition.a]\ndelay_ms = [500, 1]", r"condition\.a\.delay_ms is '1'"),
        ("[study]\nconditions = ['../a']", "cannot name a condition"),
        ("[condition.line]\nsecond_display = 'ellipse'", "another name"),
        ("[design]\nblocked = 'delay_ms'", "only one value"),
        ("[conditions.a]", r"Did you mean \[condition.NAME\]"),
        ("[stimuli]\nset_sizes = true", "cannot be true or false"),
        ("[stimuli]\nset_sizes = 12", "radius_deg to 8.1"),
        ("[stimuli]\nreliabilities = 3\n[threshold]\nfixed_eccentricity = [0.5, 0.6]", "needs threshold.method"),
        ("[design]\nblocked = ['delay']", "design.blocked is 'delay'.*delay_ms"),
        ("[design]\nchange_rate = 50", "design.change_rate is '50'"),
        ("[timing]\ndelay_ms = []", "from 1 to 12 values"),
        ("[timing]\ndelay_ms = [500, 900]\n[main]\ntrials = 1", "2 kinds of trial"),
        ("[stimuli]\nreliabilities = 7", "less than or equal to 6"),
        ("[threshold]\nmethod = 'fixed'\nfixed_eccentricity = [0.5, 0.6]", "one fewer than"),
        ("[study]\ntask = 'nback'", "no task 'nback'"),
        ("[study]\ntask = 'recency'\n[threshold]\ntrials = 50", "no setting threshold in this task"),
    ],
)
def test_an_impossible_design_is_named(tmp_path, text, message):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_settings(tmp_path)


def test_a_conditions_own_setting_cannot_change_under_way(tmp_path):
    study = make_study(tmp_path, study={"conditions": ["a"]}, condition={"a": {"instructions": "One."}})
    visit(study, "1", StandIn(study.settings(), escape_at=1))
    text = study.settings_file.read_text().replace("One.", "Two.")
    study.settings_file.write_text(text.replace("[condition.a]", "[condition.a]\ndelay_ms = 300"))
    with pytest.raises(InputError, match=r"condition\.a\.delay_ms is not set for them and 300"):
        visit(study, "1")
    study.settings_file.write_text(text)
    assert visit(study, "1").person.status == "finished"


def test_a_table_that_only_one_side_has_is_a_difference():
    plain, probed, worded = (
        Settings(condition=own) for own in ({}, {"line": {"probe": "single"}}, {"line": {"instructions": "Look."}})
    )
    assert list(plain.differences(probed)) == list(probed.differences(plain)) == ["condition.line.probe"]
    assert plain.differences(worded) == {}


def test_the_task_is_not_said_to_stay_the_same_when_the_probe_changes(tmp_path):
    study = make_study(tmp_path, threshold=FIXED, condition={"line": {"probe": "single"}})
    visit(study, "1", seen := StandIn(study.settings()))
    assert "stays the same" not in "".join(seen.pages)


@pytest.mark.long
def test_plan_ranks_studies_by_power_for_each_hour(tmp_path):
    designs = {"slow": {"timing": {"delay_ms": 6000}}, "quick": {}, "alike": {"design": {"reliability_of": "display"}}}
    roots = [make_study(tmp_path / name, study=ONE, **sections).root for name, sections in designs.items()]
    assert [designs_of(read_settings(root))[0].shared_reliability for root in roots] == [False, False, True]
    options = {"truth": "FFM", "models": "FFM,FSM", "participants": [8, 12], "trials": [1000], "simulations": 24}
    page = modeling.write_plan(tmp_path / "plan", roots, **options)
    ranked = page.tables["ranking"].set_index("study")
    assert list(ranked.index).index("quick") < list(ranked.index).index("slow")
    assert ranked.loc["quick", "power"] == ranked.loc["slow", "power"] >= 0.8
    assert "each hour is with quick" in page.findings[0]
    assert any("delays or display times differ" in line for line in page.findings)
    hopeless = modeling.write_plan(tmp_path / "none", roots[1:], **options | {"participants": [2], "trials": [50]})
    assert hopeless.findings[0].startswith("No study reaches 80%")
    assert not any("delays" in line for line in hopeless.findings)
