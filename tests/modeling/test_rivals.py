"""Slots, item limits, signal detection, the power of precision, and overlays."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import modeling
from modeling import Design, Model
from modeling.core.catalogue import chosen_models
from modeling.observers.data import ChangeData
from participants import InputError, load_trials, read_trials
from tests.draws import RIVALS, draw_rival_case, excess_over_tolerance, rival_designs
from tests.helpers import all_text, run, saved

SIZES = {"conditions": "a", "set_sizes": [2, 4, 6], "reliabilities": 1}


def study(model, n=1, trials=900, params=None, seed=0, **design):
    return modeling.simulate_study(model, n_participants=n, n_trials=trials, params=params, seed=seed, **SIZES | design)


@pytest.mark.parametrize("name", RIVALS)
def test_a_rival_agrees_with_its_simulator_and_its_likelihood(name):
    model = Model.named(name)
    for seed, design in enumerate(rival_designs(name)):
        values, kinds = draw_rival_case(name, design, seed)
        assert excess_over_tolerance(name, values, kinds, 4000) <= 0, design
        data = ChangeData.drawn(design, 300, rng := np.random.default_rng(seed))
        trials = modeling.simulate(name, values, data.table, rng)
        pooled = model.likelihood(ChangeData.split(trials)[0]).nll(np.array([list(values.values())]))
        assert -modeling.log_likelihood(name, values, trials) == pytest.approx(pooled[0], abs=0.01)


def test_the_noiseless_models_give_the_rates_worked_out_by_hand():
    trials = pd.DataFrame({"participant": "p", "set_size": [2, 2, 8, 8], "target": [1, 0, 1, 0]})
    slots = {"capacity": 4, "attention": 0.9, "guess": 0.5}
    assert modeling.predict("slots", slots, trials) == pytest.approx([0.95, 0.05, 0.725, 0.5])
    assert modeling.predict("slots", slots, trials.assign(probed=1)) == pytest.approx([0.95, 0.05, 0.725, 0.275])
    assert modeling.predict("item_limit", {"k": 4, "epsilon": 0.1, "guess": 0.2}, trials) == pytest.approx(
        [0.9, 0.2, 0.55, 0.2]
    )
    sdt = modeling.predict("sdt", {"d_prime": 8, "alpha": 1, "criterion": 0.5}, trials)
    assert sdt == pytest.approx([0.9332, 0.0062, 0.5, 0.1587], abs=1e-4)


@pytest.mark.parametrize("name", ["VVO+K", "FFO+K", "VPO", "VPM", "FPO", "FPM+K", "FFO+K+bias+pull", "slots+bias"])
def test_a_special_case_is_one(name):
    model, design = Model.named(name), Design("a", (2, 5), 1)
    data = ChangeData.drawn(design, 40, rng := np.random.default_rng(0))
    trials = data.table.assign(response=rng.integers(2, size=40))
    assert model.special_cases(design)
    for case in model.special_cases(design):
        values = case.plausible(data, rng, {})
        as_general = modeling.predict(model, model.imitating(case, values, design), trials)
        assert as_general == pytest.approx(modeling.predict(case, values, trials), abs=0.002), case


def test_a_power_of_one_precision_is_only_another_constant():
    flat = Design("a", (4,), 1)
    assert (Model.named("FPO").canonical(flat).name, Model.named("VPO").canonical(flat).name) == ("FSO", "VPO")
    assert "gamma" not in Model.named("FPO").parameters(flat)


def test_every_whole_limit_is_tried():
    trials, _ = study("FFO+K", params={"k": 3, "lapse": 0.01})
    fits = modeling.fit(trials, "FFO,FFO+K,slots_averaging,item_limit").set_index("model")
    assert (fits.loc["FFO+K", "k"], fits.loc["FFO+K", "n_params"]) == (3, fits.loc["FFO", "n_params"] + 1)
    for name, most in (("FFO+K", 6), ("slots_averaging", 12), ("item_limit", 6)):
        each = [modeling.fit(trials, name, fixed={"k": k})["nll"].item() for k in range(1, most + 1)]
        assert fits.loc[name, "nll"] == pytest.approx(min(each), abs=0.01)
        if name == "FFO+K":
            ends = modeling.profile_intervals(fits.loc[[name]].reset_index(), trials).set_index("parameter").loc["k"]
            inside = np.flatnonzero(np.array(each) < min(each) + 1.92) + 1
            assert (ends["low"], ends["high"]) == (inside[0], inside[-1])
    with pytest.raises(InputError, match="whole number"):
        modeling.fit(trials, "FFO+K", fixed={"k": 2.5})


def test_your_own_parameter_can_be_whole():
    @modeling.model(modeling.Parameter("held", 0, 9, whole=True), modeling.Parameter("guess", 0, 1))
    def whole_slots(params, trials):
        assert params["held"] % 1 == 0
        seen = np.minimum(1, params["held"] / trials["set_size"]) * (trials["target"] > 0)
        return 0.01 + 0.98 * (seen + (1 - seen) * params["guess"])

    assert modeling.fit(study(whole_slots, params={"held": 3})[0], whole_slots)["held"].item() == 3


def test_a_limit_is_searched_in_a_joint_fit():
    trials, _ = study(
        "FSM+K", conditions=["a", "b"], params={"k": 3, "j_high": 30, "alpha": 0, "lapse": 0.01, "criterion": 0.9}
    )
    fit = modeling.fit(trials, "FSM+K", joint=True, vary="sigma_d ~ C(condition)").iloc[0]
    held = [
        modeling.fit(trials, "FSM+K", joint=True, vary="sigma_d ~ C(condition)", fixed={"k": k})["nll"].item()
        for k in (2, 3, 4)
    ]
    assert (fit["k"], fit["nll"]) == (3, pytest.approx(min(held), abs=0.1))


def test_slots_finds_an_optimum_on_the_jump_at_a_set_size():
    trials, _ = study("slots", trials=3000, params={"capacity": 4, "attention": 0.9, "guess": 0.5})
    grid = np.array(list(product(np.arange(1, 121) / 20, np.linspace(0.7, 1, 31), np.linspace(0.3, 0.7, 21))))
    assert (
        modeling.fit(trials, "slots")["nll"].item()
        <= Model.named("slots").likelihood(ChangeData.split(trials)[0]).nll(grid).min()
    )


def test_slots_on_rouders_data(shared):
    columns = {"participant": "sub", "set_size": "N", "target": "ischange", "response": "resp"}
    trials = load_trials(shared / "rouder2008.csv", columns=columns, constants={"probed": 1}).trials
    fits = modeling.fit(trials, "slots", vary="guess ~ C(prch)", runner=modeling.Runner(1))
    theirs = pd.read_csv(shared / "rouder2008_slot_fits.csv", index_col=0).loc[fits["participant"].astype(int)]
    assert fits["nll"].to_numpy() == pytest.approx(theirs["nll"].to_numpy(), abs=0.05)
    # Below the smallest set size, only the product of capacity and attention counts.
    known = (theirs["capacity"] > 2.01).to_numpy()
    assert fits.loc[known, ["capacity", "attention"]].to_numpy() == pytest.approx(
        theirs.loc[known, ["capacity", "attention"]].to_numpy(), abs=0.05
    )


def test_the_pull_is_towards_the_simulated_response_before():
    trials, truth = study("sdt+pull", trials=6000, params={"pull": 0.3})
    fit = modeling.fit(trials, "sdt+pull").iloc[0]
    assert fit["pull"] == pytest.approx(0.3, abs=0.04)
    assert modeling.fit(trials.sample(frac=1, random_state=0), "sdt+pull")["pull"].item() == pytest.approx(0, abs=0.04)
    with pytest.raises(InputError, match="needs the responses"):
        modeling.predict("sdt+pull", truth.iloc[0], trials.drop(columns="response"))


def test_the_pull_crosses_conditions_that_take_turns(tmp_path):
    trials, _ = study("sdt+pull", trials=6000, params={"pull": 0.3})
    mixed = trials.assign(condition=np.random.default_rng(0).choice(["a", "b"], len(trials)))
    for table in (mixed, read_trials(saved(tmp_path, mixed))):
        assert modeling.fit(table, "sdt+pull")["pull"].to_numpy() == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize(
    ("design", "more"),
    [
        (Design("line"), ""),
        (Design("a", (2, 4), 1), "slots item_limit slots_averaging slots_resources sdt VVO+K VSM+K FFO+K FSM+K"),
        (Design("a", (2, 4), 2), "slots item_limit sdt VVO+K VSM+K FFO+K FSM+K"),
        (Design("a", period_deg=None), "slots item_limit sdt sdt_fixed variable_precision"),
    ],
)
def test_the_default_takes_in_the_rivals_that_apply(design, more):
    assert [model.name for model in chosen_models(None, [design])] == [*modeling.MODEL_NAMES, *more.split()]


def test_sets_and_suffixes():
    assert [model.name for model in chosen_models("vvo+PULL+k, power+bias")][-2:] == ["FPM+bias", "VVO+K+pull"]
    for name, message in (("slots+K", "cannot take"), ("VVO+x", "There is no .x"), ("gemm+bias", "change detection")):
        with pytest.raises(InputError, match=message):
            chosen_models(name)
    said = run("modeling", "models")
    assert all(word in said for word in ("slots_averaging", "j_chunk", "Keshvari", "gemm", "+pull"))


@pytest.mark.long
def test_an_item_limit_wins_just_where_there_is_one(cases):
    slots = modeling.fit(read_trials(cases / "slot_observers.csv").query("participant < 'P06'"))
    assert "Item limit is" in modeling.compare(slots).findings[0]
    unlimited = modeling.fit(study("VVO", n=4, trials=500)[0])
    assert "Item limit is" not in modeling.compare(unlimited).findings[0]


def test_a_limit_on_one_side_alone_is_no_use_of_uncertainty():
    trials, _ = study("FSM+K", n=2, params={"k": 2})
    assert modeling.compare_uncertainty_use(modeling.fit(trials, "FFO,FSM,FFO+K"))["using"].item() == "FFO"


def test_cowans_and_pashlers_k():
    trials = pd.DataFrame(
        {"participant": "p", "set_size": 4, "target": [1] * 10 + [0] * 10, "response": [1] * 8 + [0] * 10 + [1] * 2}
    )
    table = modeling.capacity(pd.concat([trials, trials.assign(probed=1)]))
    assert dict(zip(table["formula"], table["k"], strict=True)) == pytest.approx({"Cowan": 2.4, "Pashler": 3})


@pytest.mark.parametrize(("truth", "cautioned"), [("FFO", True), ("slots", False)])
def test_a_winner_that_misses_the_data_is_said_to_first(tmp_path, truth, cautioned):
    modeling.fit_to_folder(load_trials(saved(tmp_path, study(truth, n=5)[0])), tmp_path / "r", models="slots")
    said = run("modeling", "compare", tmp_path / "r")
    assert ("\nEven the leading model, slots, misses the data of 5 of 5" in said) == cautioned
    assert ("Even the leading" in said) == cautioned
    if cautioned:
        modeling.write_report(tmp_path / "r", tmp_path / "report")
        assert all(words in all_text(tmp_path / "report") for words in ("Even the leading", "Pashler"))
