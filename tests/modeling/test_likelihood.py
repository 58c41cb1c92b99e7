from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import modeling
from modeling import MODEL_NAMES, Design, Model
from modeling.inference.fitting import nll_of
from modeling.observers.design import blank_trials
from modeling.observers.parameters import PARAMETERS
from participants import InputError, load_trials
from tests.draws import draw_case, excess_over_tolerance

CONDITIONS = ("ellipse", "line")
VALUES = {
    "j_high": 25,
    "j_low": 6,
    "j_line": 12,
    "tau": 15,
    "j_assumed": 4,
    "j_assumed_line": 9,
    "sigma_d": 0.3,
    "criterion": 0.4,
    "lapse": 0.05,
}


def trials_of(condition, sizes=(4,), n=300):
    return blank_trials(Design(condition, sizes), n, np.random.default_rng(0))


@pytest.mark.parametrize(("name", "condition"), list(product(MODEL_NAMES, CONDITIONS)))
def test_the_likelihood_agrees_with_the_simulator(name, condition):
    for set_size, seed in ((1, 1), (4, 0), (8, 3)):
        assert excess_over_tolerance(name, *draw_case(name, Design(condition, (set_size,)), seed), 6000) <= 0


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_and_does_so_where_set_size_varies(name):
    kinds = trials_of("line", (2, 5, 12)).query("target > 0").groupby("set_size").head(2)
    assert excess_over_tolerance(name, VALUES | {"j_high": 90, "j_line": 60, "alpha": 0.9}, kinds, 4000) <= 0


def test_the_best_known_fits_score_as_tabled(shared):
    data = dict(list(load_trials(shared / "yoo2021").trials.groupby(["participant", "condition"])))
    rows = pd.read_csv(shared / "yoo2021_best_known_fits.csv").to_dict("records")
    gaps = np.abs(
        [modeling.log_likelihood(r["model"], r, data[r["participant"], r["condition"]]) + r["nll"] for r in rows]
    )
    assert (gaps < 0.2).sum() >= 360
    assert gaps.max() < 0.5


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_predictions_are_probabilities_over_the_whole_bounds(name):
    rng = np.random.default_rng(1)
    for condition, sizes in product(CONDITIONS, [(1,), (4,), (2, 12)]):
        trials = trials_of(condition, sizes, 40)
        for _ in range(15):
            corner = {key: rng.choice([*own.bounds, VALUES.get(key, 1)]) for key, own in PARAMETERS.items()}
            p = modeling.predict(name, corner, trials)
            assert ((p > 0) & (p < 1)).all(), corner


def test_parameter_counts_are_the_papers():
    counts = {c: [len(Model.named(name).parameters(Design(c))) for name in MODEL_NAMES] for c in CONDITIONS}
    assert counts == {
        "ellipse": [6, 6, 7, 7, 6, 6, 7, 6, 5, 6, 6, 5, 6, 5],
        "line": [7, 7, 9, 8, 7, 7, 9, 7, 6, 8, 7, 6, 8, 6],
    }


@pytest.mark.parametrize(("condition", "size"), list(product(CONDITIONS, (1, 4))))
def test_models_count_as_one_just_when_they_predict_alike(condition, size):
    trials, design = trials_of(condition, (size,)), Design(condition, (size,))
    curves = {Model.named(name): modeling.predict(name, VALUES, trials) for name in MODEL_NAMES}
    for first, second in product(curves, curves):
        assert (np.abs(curves[first] - curves[second]).max() < 1e-3) == (
            first.canonical(design) == second.canonical(design)
        )


def test_fixed_precision_is_the_limit_of_variable_precision():
    trials = trials_of("line")
    assert modeling.predict("VVO", VALUES | {"tau": 0}, trials) == pytest.approx(
        modeling.predict("FFO", VALUES, trials), abs=1e-3
    )


def test_a_hand_made_table_and_a_single_trial():
    table = pd.DataFrame(
        {"participant": "a", "condition": "ellipse", "set_size": 2, "target": [1, 1, 0], "change_deg": [30, 150, 0]}
    )
    p = modeling.predict("VVO", VALUES, table)
    assert p[0] == pytest.approx(p[1])
    assert p[0] > p[2]
    trials = trials_of("line")
    assert modeling.predict("VVO", VALUES, trials[7:8])[0] == pytest.approx(
        modeling.predict("VVO", VALUES, trials)[7], abs=1e-3
    )


def test_bad_parameters_are_named():
    with pytest.raises(InputError, match="needs j_line"):
        modeling.predict("VVO", VALUES | {"j_line": np.nan}, trials_of("line"))
    with pytest.raises(InputError, match="lapse is 2"):
        modeling.predict("VVO", VALUES | {"lapse": 2}, trials_of("line"))


def test_edits_to_a_table_are_not_ignored():
    trials = trials_of("line")
    all_high = trials.assign(ecc1=0.9, ecc2=0.9, ecc3=0.9, ecc4=0.9)
    assert modeling.predict("VVO", VALUES, all_high) == pytest.approx(
        modeling.predict("VVO", VALUES | {"j_low": 25}, trials), abs=1e-3
    )
    assert modeling.predict("VVO", VALUES, trials.assign(condition="Line")) == pytest.approx(
        modeling.predict("VVO", VALUES, trials)
    )


def test_a_change_to_an_item_of_no_precision_goes_unseen():
    """Its evidence is a thousand times narrower than its neighbours', which the grid must still resolve."""
    params = {"j_high": 0.5, "j_low": 0.001, "sigma_d": 0.001, "criterion": 0.0005, "lapse": 0}
    items = {"ecc1": 0.9, "ecc2": 0.6, "ecc3": 0.6, "ecc4": 0.6}
    trials = pd.DataFrame(
        {"participant": "a", "condition": "ellipse", "target": [0, 4], "change_deg": [0, 80], **items}
    )
    unchanged, changed = modeling.predict("FFO", params, trials)
    assert changed == pytest.approx(unchanged, abs=0.001)


@pytest.mark.parametrize("name", ["VVO", "FFO", "VSM", "gemm", "gaussian"])
def test_a_likelihood_is_pure_and_agrees_with_the_predictions(name):
    model, rng = Model.named(name), np.random.default_rng(0)
    data = model.task.drawn(model.task.designs_in(None)[-1], 800, rng)
    values = model.plausible(data, rng, {})
    data = replace(data, response=model.simulate(values, data, rng))
    points = np.array([list(values.values())] * 2) * [[1], [0.9]]
    before, likelihood = points.copy(), model.likelihood(data)
    nll = likelihood.nll(points)
    assert (points == before).all() and (likelihood.nll(points[::-1]) == nll[::-1]).all()
    assert nll[0] == pytest.approx(nll_of(model, values, data), abs=0.01)
    assert abs(nll[1] - nll[0]) > 0.01
